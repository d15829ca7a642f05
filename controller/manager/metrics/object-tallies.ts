// Counters and histograms that belong to one object, and go when it goes.
import type { KubeObject } from '../../api/objects.ts';
import { keyOf, splitKey, type Store } from '../../kube/store.ts';
import type { Family, Labels, Sample } from './exposition.ts';

const BUCKETS = [0.01, 0.15, 0.25, 0.5, 1];

export class ObjectTallies<Item extends KubeObject> {
  readonly families: Family[] = [];

  constructor(private readonly store: Store<Item>) {}

  /** Returns the function that adds one, for an object's key and the values of the other labels. */
  counter(name: string, help: string, labelNames: readonly string[] = []): (key: string, ...values: string[]) => void {
    const counts = this.perObject<Record<string, number>>();
    this.families.push({
      name,
      type: name.endsWith('_total') ? 'counter' : 'untyped',
      help,
      *samples() {
        for (const [key, byLabels] of counts) {
          for (const [joined, count] of Object.entries(byLabels)) {
            const values = joined.split('\n').slice(1);
            yield [
              { ...splitKey(key), ...Object.fromEntries(labelNames.map((label, at) => [label, values[at] ?? ''])) },
              count,
            ];
          }
        }
      },
    });
    return (key, ...values) => {
      if (this.store.get(key) === undefined) return;
      const byLabels = counts.get(key) ?? {};
      const joined = `\n${values.join('\n')}`;
      byLabels[joined] = (byLabels[joined] ?? 0) + 1;
      counts.set(key, byLabels);
    };
  }

  /** Returns the function that records a time. */
  histogram(name: string, help: string): (key: string, seconds: number) => void {
    /** The buckets' counts, then the count of all, then the sum. */
    const tallies = this.perObject<number[]>();
    const bounds = [...BUCKETS, Infinity];
    this.families.push({
      name,
      type: 'histogram',
      help,
      *samples(): Iterable<Sample> {
        for (const [key, live] of tallies) {
          const [labels, tally]: [Labels, number[]] = [splitKey(key), [...live]];
          for (const [at, bound] of bounds.entries())
            yield [{ ...labels, le: bound === Infinity ? '+Inf' : String(bound) }, tally[at] ?? 0, '_bucket'];
          yield [labels, tally[bounds.length] ?? 0, '_sum'];
          yield [labels, tally[BUCKETS.length] ?? 0, '_count'];
        }
      },
    });
    return (key, seconds) => {
      if (this.store.get(key) === undefined) return;
      const tally = tallies.get(key) ?? [];
      bounds.forEach((bound, at) => (tally[at] = (tally[at] ?? 0) + Number(seconds <= bound)));
      tally[bounds.length] = (tally[bounds.length] ?? 0) + seconds;
      tallies.set(key, tally);
    };
  }

  private perObject<Value>(): Map<string, Value> {
    const values = new Map<string, Value>();
    this.store.onChange((before, after) => before !== undefined && after === undefined && values.delete(keyOf(before)));
    return values;
  }
}
