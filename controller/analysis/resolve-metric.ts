// Fills a run's arguments into its metrics.
import { BUDGET, spend } from '../api/budget.ts';
import type { PathSegment } from '../api/problem.ts';
import type { Argument, Metric } from '../api/types.ts';
import { escaperFor } from './escaping.ts';
import { ARGUMENT_PREFIX, fillTags, mapStrings } from './substitute.ts';

/** Stands in for a Secret's value wherever nothing is measured, so that plans and lint never see one. */
export const SECRET_STAND_IN = 'temp-for-secret';
export const TOO_MUCH_ADDED = `the arguments add more than the budget of ${BUDGET.addedCharacters / 2 ** 20} MiB to the metrics`;

export type ArgumentValues = ReadonlyMap<string, string>;

export class UnresolvedArgument extends Error {}

/** A Secret wins over a value. Throws `UnresolvedArgument`. */
export function argumentValues(args: readonly Argument[] = [], secrets?: ArgumentValues): ArgumentValues {
  spend(args.length);
  return new Map(
    args.map(({ name, value, valueFrom }) => {
      const resolved = valueFrom?.secretKeyRef === undefined ? value : (secrets?.get(name) ?? SECRET_STAND_IN);
      if (resolved === undefined) throw new UnresolvedArgument(`argument "${name}" was not supplied`);
      return [name, resolved];
    }),
  );
}

/** Throws `UnresolvedArgument`. */
export function resolveMetrics(metrics: readonly Metric[], values: ArgumentValues, escapesQueries = true): Metric[] {
  // A long value that is used in many places must not multiply without bound.
  let added = 0;
  const fill = (text: string, path: readonly PathSegment[]): string => {
    if (!text.includes('{{')) return text;
    spend(text.length / 2);
    const escape = escaperFor(text, path.join('.'), escapesQueries);
    return fillTags(text, ({ name, start }, before) => {
      const value = name.startsWith(ARGUMENT_PREFIX) ? values.get(name.slice(ARGUMENT_PREFIX.length)) : undefined;
      if (value === undefined) throw new UnresolvedArgument(`failed to resolve {{${name}}}`);
      const escaped = escape(value, start, before);
      spend(4);
      added += escaped.length;
      if (added > BUDGET.addedCharacters) throw new UnresolvedArgument(TOO_MUCH_ADDED);
      return escaped;
    });
  };
  return metrics.map((metric) => mapStrings(metric, fill));
}

/** Throws `UnresolvedArgument`. */
export function resolveMetric(metric: Metric, values: ArgumentValues, escapesQueries = true): Metric {
  return resolveMetrics([metric], values, escapesQueries)[0] ?? metric;
}
