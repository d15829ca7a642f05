// Per-object metric series. They are written straight from the caches, in batches: prom-client would keep a second copy
// of them all, and block the event loop while it built the page.
import type { Writable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { KubeObject } from '../../api/objects.ts';

export type Labels = Readonly<Record<string, string>>;
export type Sample = readonly [labels: Labels, value: number, suffix?: string];

export interface Family {
  readonly name: string;
  /** A counter whose name lacks `_total` is `untyped`, which is what `promtool check metrics` accepts. */
  readonly type: 'gauge' | 'counter' | 'histogram' | 'untyped';
  readonly help: string;
  samples(): Iterable<Sample>;
}

/** A gauge with the labels `namespace` and `name`, and those of `samplesOf`. */
export function gaugeOf<Item extends KubeObject>(
  items: () => Iterable<Item>,
  name: string,
  help: string,
  samplesOf: (item: Item) => readonly Sample[],
): Family {
  return {
    name,
    type: 'gauge',
    help,
    *samples() {
      for (const item of items()) {
        const identity = { namespace: item.metadata.namespace ?? '', name: item.metadata.name };
        for (const [labels, value] of samplesOrNone(item, samplesOf)) yield [{ ...identity, ...labels }, value];
      }
    },
  };
}

/** One malformed object must not fail the scrape for the others. */
function samplesOrNone<Item>(item: Item, samplesOf: (item: Item) => readonly Sample[]): readonly Sample[] {
  try {
    return samplesOf(item);
  } catch {
    return [];
  }
}

/** One sample for each phase: 1 for the present one, 0 for the others. */
export function oneOf(phases: readonly string[], present: string | undefined, labels: Labels = {}): Sample[] {
  return phases.map((phase) => [{ ...labels, phase }, Number(phase === present)]);
}

const SLICE_LENGTH = 64 * 1024;
const escape = (text: string): string =>
  /[\\"\n]/.test(text) ? text.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n') : text;

/** Stops early if the reader leaves, as a probe does after the first bytes. */
export async function writeFamilies(output: Writable, families: Iterable<Family>): Promise<void> {
  let text = '';
  for (const family of families) {
    let heading = `# HELP ${family.name} ${family.help}\n# TYPE ${family.name} ${family.type}\n`;
    for (const [labels, value, suffix = ''] of family.samples()) {
      const pairs = Object.entries(labels).map(([name, label]) => `${name}="${escape(String(label))}"`);
      text += `${heading}${family.name}${suffix}${pairs.length === 0 ? '' : `{${pairs.join(',')}}`} ${value}\n`;
      heading = '';
      if (text.length < SLICE_LENGTH) continue;
      await writeSlice(output, text);
      if (output.destroyed) return;
      text = '';
    }
  }
  output.end(text);
}

async function writeSlice(output: Writable, text: string): Promise<void> {
  await new Promise<void>((resolve) => {
    const done = (): void => {
      output.off('close', done);
      resolve();
    };
    output.on('close', done).write(text, done);
  });
  await nextTurn();
}
