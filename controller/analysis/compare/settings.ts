// Reads what a user wrote for a comparison.
import { isJsonObject } from '../../api/json.ts';
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import { parseDuration } from '../../api/time.ts';
import type { Metric } from '../../api/types.ts';
import { refusal } from '../../validation/rule.ts';
import { didYouMean, showValue } from '../../validation/suggest.ts';
import { COMPARE_PLUGIN, isComparison } from './metric.ts';
import type { Criteria } from './sequential-test.ts';

export const SOURCE_NAMES = ['prometheus'] as const;
export type SourceName = (typeof SOURCE_NAMES)[number];
export const QUERY_FIELDS = ['badQuery', 'totalQuery'] as const;
export const SETTINGS_PATH: Path = ['provider', 'plugin', COMPARE_PLUGIN];
/** A wealth at most doubles in a window, so it stays a finite number. */
const MOST_WINDOWS = 1000;
const PLACEHOLDER = /\$(?:(hash|window)\b|\{(hash|window)\})/g;

export interface Comparison extends Criteria, Readonly<Record<(typeof QUERY_FIELDS)[number], string>> {
  readonly source: SourceName;
  /** The source's own fields, such as its address. */
  readonly connection: object;
  readonly windowMs: number;
  readonly mostWindows: number;
}

const NUMBERS = {
  toleratedRatio: { usual: 1.5, fits: (it) => it > 1 && it <= 100, hint: 'write a number above 1, such as 1.5' },
  negligibleRate: { usual: 0.001, fits: (it) => it >= 0 && it < 1, hint: 'write a share, such as 0.001 or 0.1%' },
  minSamples: { usual: 500, fits: (it) => Number.isInteger(it) && it > 0, hint: 'write a whole number above 0' },
  confidence: { usual: 0.95, fits: (it) => it >= 0.8 && it < 1, hint: 'write 0.8 or more and below 1, or 95%' },
} satisfies Record<string, { usual: number; fits: (value: number) => boolean; hint: string }>;
const FIELDS: readonly string[] = [...SOURCE_NAMES, ...QUERY_FIELDS, ...Object.keys(NUMBERS)];

/** A number may be text, since an argument is. A share may be a percentage. NaN if it is neither. */
export function parseNumber(written: unknown, isShare: boolean): number {
  if (typeof written !== 'string') return typeof written === 'number' ? written : NaN;
  const [, digits, percent] = /^([\d.e-]+) ?(%)?$/i.exec(written.trim()) ?? [];
  return percent === undefined ? Number(digits) : isShare ? Number(digits) / 100 : NaN;
}

export function fillQuery(query: string, values: Readonly<Record<'hash' | 'window', string>>): string {
  return query.replace(PLACEHOLDER, (_, bare?: 'hash' | 'window', braced?: 'hash') => values[bare ?? braced ?? 'hash']);
}

/**
 * For a metric whose arguments are filled in. The comparison is of use only if there are no problems, whose paths are
 * relative to the metric. The comparisons among `allMetrics` of the run share the risk of a wrong verdict.
 */
export function readComparison(
  metric: Metric,
  allMetrics: readonly Metric[] = [metric],
): { comparison: Comparison; problems: Problem[] } {
  const entry: unknown = metric.provider.plugin?.[COMPARE_PLUGIN];
  const written = isJsonObject(entry) ? entry : {};
  const problems: Problem[] = [];
  const refuse = (path: Path, found: unknown, hint: string): void => {
    if (found == null) problems.push(refusal('MissingField', path, 'is required for a comparison', hint));
    else problems.push(refusal('InvalidValue', path, `${showValue(found)} cannot be used`, hint));
  };
  const number = (field: keyof typeof NUMBERS): number => {
    const { usual, fits, hint } = NUMBERS[field];
    const value = parseNumber(written[field] ?? usual, usual < 1);
    if (!fits(value)) refuse([...SETTINGS_PATH, field], written[field], hint);
    return value;
  };
  const query = (field: (typeof QUERY_FIELDS)[number]): string => {
    const text = typeof written[field] === 'string' ? written[field] : '';
    const used = new Set([...text.matchAll(PLACEHOLDER)].map(([, bare, braced]) => bare ?? braced));
    const hint = 'write a query with $hash and $window, such as sum(increase(requests_total{hash="$hash"}[$window]))';
    if (used.size < 2) refuse([...SETTINGS_PATH, field], written[field], hint);
    return text;
  };

  for (const field of Object.keys(written).filter((it) => !FIELDS.includes(it))) {
    const hint = didYouMean(field, FIELDS) ?? `a comparison has ${FIELDS.join(', ')}`;
    problems.push(refusal('UnknownField', [...SETTINGS_PATH, field], 'unknown field', hint));
  }
  const source = SOURCE_NAMES.find((name) => name in written) ?? SOURCE_NAMES[0];
  const connection = written[source];
  if (!isJsonObject(connection)) refuse([...SETTINGS_PATH, source], connection, 'write {address: http://HOST:PORT}');
  const windowMs = parseDuration(metric.interval ?? '') ?? 0;
  if (windowMs < 1000) refuse(['interval'], metric.interval, 'write the length of a window, such as 1m');
  const mostWindows = Number(metric.count);
  if (!Number.isInteger(mostWindows) || mostWindows < 1 || mostWindows > MOST_WINDOWS) {
    refuse(['count'], metric.count, `write the most windows that it may take, such as 40, up to ${MOST_WINDOWS}`);
  }

  const comparison: Comparison = {
    source,
    connection: isJsonObject(connection) ? connection : {},
    badQuery: query('badQuery'),
    totalQuery: query('totalQuery'),
    toleratedRatio: number('toleratedRatio'),
    negligibleRate: number('negligibleRate'),
    minSamples: number('minSamples'),
    risk: (1 - number('confidence')) / Math.max(allMetrics.filter(isComparison).length, 1),
    windowMs,
    mostWindows,
  };
  return { comparison, problems };
}
