// Arguments whose values would change what a metric means without making it invalid.
import { jsonEqual } from '../api/json.ts';
import type { AnalysisRunSpec, Metric } from '../api/types.ts';
import { LIMIT_FIELDS, parseWholeNumber } from './limits.ts';
import { argumentValues, resolveMetrics, SECRET_STAND_IN, UnresolvedArgument } from './resolve-metric.ts';
import type { RunMetric } from './run-rules.ts';
import { findTags } from './substitute.ts';

function faultOf(written: Metric, metric: Metric): string | undefined {
  const from = (field: keyof Metric): string => {
    const text = written[field];
    return typeof text === 'string' ? [...new Set(findTags(text).map(({ name }) => name))].join(' and ') : '';
  };
  for (const field of ['successCondition', 'failureCondition'] as const) {
    if (from(field) === '' || metric[field]?.trim()) continue;
    return `${from(field)} has no value, which leaves the ${field} of metric '${metric.name}' empty: give it a condition`;
  }
  for (const field of LIMIT_FIELDS) {
    const value = metric[field] ?? 0;
    if (from(field) === '' || parseWholeNumber(value) !== undefined || String(value).includes(SECRET_STAND_IN))
      continue;
    return `${from(field)} makes the ${field} of metric '${metric.name}' ${JSON.stringify(value)}: write a whole number`;
  }
  return undefined;
}

/** The first such argument, by name. Arguments that do not resolve at all are for `checkRun` to report. */
export function argumentFault({ metrics, args }: AnalysisRunSpec): string | undefined {
  try {
    const written = metrics.map((metric) => ({ ...metric, provider: {} }));
    const resolved = resolveMetrics(written, argumentValues(args));
    return written.map((metric, index) => faultOf(metric, resolved[index] ?? metric)).find(Boolean);
  } catch (error) {
    if (error instanceof UnresolvedArgument) return undefined;
    throw error;
  }
}

/** The metrics in which an argument had to be escaped. */
export function escapedMetrics(spec: AnalysisRunSpec, resolved: readonly RunMetric[]): string[] {
  const verbatim = resolveMetrics(spec.metrics, argumentValues(spec.args), false);
  return resolved.filter(({ metric, index }) => !jsonEqual(metric, verbatim[index])).map(({ metric }) => metric.name);
}
