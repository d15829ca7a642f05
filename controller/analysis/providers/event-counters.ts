// Where a comparison gets its counts. To add a source, add its name to `SOURCE_NAMES` and its counter here.
import { withinBudget } from '../../api/budget.ts';
import type { SourceName } from '../compare/settings.ts';
import { prometheus, readingOf } from './prometheus.ts';
import type { ProviderContext } from './provider.ts';

export interface EventCounter {
  /** A window's length, as the query language writes it. */
  formatWindow(seconds: number): string;
  /** One count for each series, in the window that ends at `until`. */
  count(connection: object, query: string, until: number, context: ProviderContext): Promise<number[]>;
}

export const EVENT_COUNTERS: Readonly<Record<SourceName, EventCounter>> = {
  prometheus: {
    formatWindow: (seconds) => `${seconds}s`,
    async count(connection, query, until, context) {
      const config = { ...connection, query, rangeQuery: undefined };
      const reading = await prometheus.start(config, { ...context, asOf: until });
      if (reading.kind !== 'reply') return [];
      const read = (): number[] => [readingOf(reading.reply).result as number | number[]].flat();
      return withinBudget(read, (why) => {
        throw new Error(`reading the reply ${why}: put sum() around the query`);
      });
    },
  },
};
