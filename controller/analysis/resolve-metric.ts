// Fills a run's arguments into its metrics.
import type { Argument, Metric } from '../api/types.ts';
import { escaperFor } from './escaping.ts';
import { ARGUMENT_PREFIX, fillTags, mapStrings } from './substitute.ts';

/** Stands in for a Secret's value wherever nothing is measured, so that plans and lint never see one. */
export const SECRET_STAND_IN = 'temp-for-secret';
/** A long value that is used in many places must not multiply without bound. */
const MOST_ADDED_CHARACTERS = 4 * 1024 * 1024;

export type ArgumentValues = ReadonlyMap<string, string>;

export class UnresolvedArgument extends Error {}

/** A Secret wins over a value. Throws `UnresolvedArgument`. */
export function argumentValues(args: readonly Argument[] = [], secrets?: ArgumentValues): ArgumentValues {
  return new Map(
    args.map(({ name, value, valueFrom }) => {
      const resolved = valueFrom?.secretKeyRef === undefined ? value : (secrets?.get(name) ?? SECRET_STAND_IN);
      if (resolved === undefined) throw new UnresolvedArgument(`argument "${name}" was not supplied`);
      return [name, resolved];
    }),
  );
}

/** Throws `UnresolvedArgument`. */
export function resolveMetric(metric: Metric, values: ArgumentValues, escapesQueries = true): Metric {
  let added = 0;
  return mapStrings(metric, (text, path) => {
    if (!text.includes('{{')) return text;
    const escape = escaperFor(text, path.join('.'), escapesQueries);
    return fillTags(text, ({ name, start }, before) => {
      const value = name.startsWith(ARGUMENT_PREFIX) ? values.get(name.slice(ARGUMENT_PREFIX.length)) : undefined;
      if (value === undefined) throw new UnresolvedArgument(`failed to resolve {{${name}}}`);
      added += value.length;
      if (added > MOST_ADDED_CHARACTERS) throw new UnresolvedArgument('the arguments add more than 4 MiB to a metric');
      return escape(value, start, before);
    });
  });
}
