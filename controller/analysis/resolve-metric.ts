// Fills a run's arguments into its metrics.
import type { PathSegment } from '../api/problem.ts';
import type { Argument, Metric } from '../api/types.ts';
import { keepInLiteral } from '../languages/string-literal.ts';
import { ARGUMENT_PREFIX, fillTags, findTags, mapStrings } from './substitute.ts';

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
export function resolveMetric(metric: Metric, values: ArgumentValues): Metric {
  let added = 0;
  return mapStrings(metric, (text, path) => {
    if (!text.includes('{{')) return text;
    const quoting = quotingOf(text, path);
    const quotes = quoting === 'none' ? undefined : enclosingQuotes(text);
    return fillTags(text, ({ name, start }) => {
      const value = name.startsWith(ARGUMENT_PREFIX) ? values.get(name.slice(ARGUMENT_PREFIX.length)) : undefined;
      if (value === undefined) throw new UnresolvedArgument(`failed to resolve {{${name}}}`);
      added += value.length;
      if (added > MOST_ADDED_CHARACTERS) throw new UnresolvedArgument('the arguments add more than 4 MiB to a metric');
      const quote = quotes?.get(start);
      if (quote === undefined) return value;
      return quoting === 'json' ? JSON.stringify(value).slice(1, -1) : keepInLiteral(value, quote);
    });
  });
}

/**
 * Some fields are source code with string literals. An argument must be escaped so that it cannot close the literal.
 */
function quotingOf(text: string, path: readonly PathSegment[]): 'json' | 'expression' | 'none' {
  const field = path.join('.');
  if (/^((success|failure)Condition|provider\.prometheus\.rangeQuery\.(start|end))$/.test(field)) return 'expression';
  return field === 'provider.web.body' && /^\s*("|\{\s*"|\[)/.test(text) ? 'json' : 'none';
}

/** For each tag inside a string literal: the literal's quote character, keyed by the tag's position. */
function enclosingQuotes(text: string): Map<number, string> {
  const tagEnds = new Map(findTags(text).map(({ start, end }) => [start, end]));
  const quotes = new Map<number, string>();
  let open: string | undefined;
  for (let at = 0; at < text.length; at++) {
    const [character, tagEnd] = [text.charAt(at), tagEnds.get(at)];
    if (tagEnd !== undefined) {
      if (open !== undefined) quotes.set(at, open);
      at = tagEnd - 1;
    } else if (open === undefined) open = '"\'`'.includes(character) ? character : undefined;
    else if (character === '\\' && open !== '`' && !tagEnds.has(at + 1)) at++;
    else if (character === open) open = undefined;
  }
  return quotes;
}
