import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { HEAP_MB } from './past-limits.ts';
import type { ParserName } from './readers.ts';

export interface Refusal {
  readonly parser: ParserName;
  readonly name: string;
  /** Absent if the input was taken. */
  readonly message?: string;
  readonly ms: number;
}

/** Runs the cases in one child process with a small heap. If that dies, the list stops short of the case that killed it. */
export function refusalsUnderCap(parsers: readonly ParserName[]): Refusal[] {
  const script = fileURLToPath(new URL('refuse.ts', import.meta.url));
  const { stdout } = spawnSync(
    process.execPath,
    [`--max-old-space-size=${HEAP_MB}`, '--import=tsx', script, ...parsers],
    {
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'inherit'],
    },
  );
  return stdout.split('\n').flatMap((line) => (line === '' ? [] : [JSON.parse(line) as Refusal]));
}
