import { messageOf } from '../../controller/kube/errors.ts';
import type { OperationResult } from '../operations/operation.ts';
import { printable, printableLines } from './printable.ts';

export type Format = 'json' | 'yaml';

export function printLines(lines: readonly string[]): void {
  if (lines.length > 0) console.log(lines.join('\n'));
}

/** Remarks go to stderr, so that scripts read the same stdout as from Argo Rollouts. */
export function printNote(note: string): void {
  console.error(printable(note));
}

export function printOutcome({ message, notes = [] }: OperationResult): void {
  console.log(printable(message));
  notes.forEach(printNote);
}

/** `oneOfMany` starts a YAML document, so that a stream of them parses. */
export async function printData(value: unknown, format: Format, oneOfMany = false): Promise<void> {
  const json = JSON.stringify(value, undefined, 2);
  if (format === 'json') return console.log(printableLines(json));
  const { toYaml } = await import('../../controller/languages/yaml/write.ts');
  process.stdout.write(printableLines((oneOfMany ? '---\n' : '') + toYaml(JSON.parse(json))));
}

export function printWarning(error: unknown): void {
  printNote(`Warning: ${messageOf(error)}`);
}
