// One metric's entry in status: its counters, its phase and when it is measured next.
import { parseDuration, parseTime } from '../api/time.ts';
import type { Measurement, Metric, MetricResult } from '../api/types.ts';
import { isComparison } from './compare/metric.ts';
import { limitsOf, plannedCount } from './limits.ts';
import type { Phase } from './phase.ts';

const ERROR_RETRY_MS = 10_000;
/** Stored times have whole seconds, so a shorter interval would be no pause at all. */
const SHORTEST_INTERVAL_MS = 1000;

export const METRIC_TERMINATED = 'Metric Terminated';

/** In the metadata of a measurement that does not count. */
const HELD = 'outrider/held';
/** In a metric's metadata, from its first held measurement until one counts. */
const NO_DATA_SINCE = 'outrider/no-data-since';

export function isHeld(measurement: Measurement | undefined): boolean {
  return measurement?.metadata?.[HELD] !== undefined;
}

export function noDataSince(result: MetricResult | undefined): number | undefined {
  return parseTime(result?.metadata?.[NO_DATA_SINCE]);
}

/** Stores a measurement without counting it. It replaces a held one before it, so that real ones stay in the history. */
export function hold({ consecutiveError, ...result }: MetricResult, measurement: Measurement): MetricResult {
  const earlier = (result.measurements ?? []).filter((it) => !isHeld(it));
  return {
    ...result,
    metadata: { [NO_DATA_SINCE]: measurement.finishedAt ?? '', ...result.metadata },
    measurements: [...earlier, { ...measurement, metadata: { ...measurement.metadata, [HELD]: 'true' } }],
  };
}

function withData(result: MetricResult): MetricResult {
  if (noDataSince(result) === undefined) return result;
  const { [NO_DATA_SINCE]: since, ...metadata } = result.metadata ?? {};
  return { ...result, metadata };
}

export function unfinishedMeasurement(result: MetricResult | undefined): Measurement | undefined {
  const last = result?.measurements?.at(-1);
  return last?.finishedAt === undefined ? last : undefined;
}

/** How many measurements have finished, including those since dropped from status. */
export function finishedCount(result: MetricResult | undefined): number {
  return (result?.count ?? 0) + (result?.error ?? 0);
}

/** Replaces the unfinished measurement, or else appends. */
export function withMeasurement(result: MetricResult, measurement: Measurement): MetricResult {
  const earlier = (result.measurements ?? []).slice(0, unfinishedMeasurement(result) === undefined ? undefined : -1);
  return { ...result, measurements: [...earlier, measurement] };
}

/** As `withMeasurement`, and counts it if it has finished. */
export function record(before: MetricResult, measurement: Measurement): MetricResult {
  const result = withMeasurement(before, measurement);
  if (measurement.finishedAt === undefined) return result;
  const {
    consecutiveError = 0,
    consecutiveSuccess = 0,
    ...rest
  } = measurement.phase === 'Error' ? result : withData(result);
  const more = (counter: 'count' | 'successful' | 'failed' | 'inconclusive' | 'error'): Partial<MetricResult> => ({
    [counter]: (result[counter] ?? 0) + 1,
  });
  switch (measurement.phase) {
    case 'Successful':
      return { ...rest, ...more('count'), ...more('successful'), consecutiveSuccess: consecutiveSuccess + 1 };
    case 'Failed':
      return { ...rest, ...more('count'), ...more('failed') };
    case 'Inconclusive':
      return { ...rest, ...more('count'), ...more('inconclusive') };
    default:
      return { ...rest, ...more('error'), consecutiveError: consecutiveError + 1 };
  }
}

interface Assessment {
  readonly phase: Phase;
  /** Why a metric did not succeed. */
  readonly reason?: string;
}

/** A metric fails only when a limit is exceeded: `failureLimit: 2` tolerates two failures. */
export function assess(metric: Metric, result: MetricResult, terminating: boolean): Assessment {
  if (unfinishedMeasurement(result) !== undefined) return { phase: 'Running' };
  const { failureLimit, inconclusiveLimit, consecutiveErrorLimit, consecutiveSuccessLimit } = limitsOf(metric);
  const { count = 0, failed = 0, inconclusive = 0, consecutiveError = 0, consecutiveSuccess = 0 } = result;

  if (consecutiveError > consecutiveErrorLimit) {
    const reason = `consecutiveErrors (${consecutiveError}) > consecutiveErrorLimit (${consecutiveErrorLimit})`;
    return { phase: 'Error', reason };
  }
  if (inconclusive > inconclusiveLimit) {
    return {
      phase: 'Inconclusive',
      reason: `inconclusive (${inconclusive}) > inconclusiveLimit (${inconclusiveLimit})`,
    };
  }
  if (failureLimit >= 0 && failed > failureLimit) {
    return { phase: 'Failed', reason: `failed (${failed}) > failureLimit (${failureLimit})` };
  }
  if (consecutiveSuccessLimit > 0 && consecutiveSuccess >= consecutiveSuccessLimit) return { phase: 'Successful' };
  if (count < plannedCount(metric)) return { phase: terminating ? 'Successful' : 'Running' };
  if (consecutiveSuccessLimit === 0) return { phase: 'Successful' };
  const reason = `consecutiveSuccessLimit (${consecutiveSuccessLimit}) not reached in ${count} measurements`;
  return { phase: failureLimit >= 0 ? 'Inconclusive' : 'Failed', reason };
}

/**
 * When to start the next measurement or poll the unfinished one. It depends only on status, so it survives a restart.
 */
export function dueAt(metric: Metric, result: MetricResult | undefined, runStartedAt: number): number {
  const last = result?.measurements?.at(-1);
  // A comparison looks back over one interval, which must lie within the run.
  const firstWindowMs = isComparison(metric) ? (parseDuration(metric.interval ?? '') ?? 0) : 0;
  if (last === undefined) return runStartedAt + (parseDuration(metric.initialDelay ?? '') ?? 0) + firstWindowMs;
  const finishedAt = parseTime(last.finishedAt);
  if (finishedAt === undefined) return parseTime(last.resumeAt) ?? 0;
  if (last.phase === 'Error') return finishedAt + ERROR_RETRY_MS;
  const interval = parseDuration(metric.interval ?? '');
  const gap = isHeld(last) ? Math.min(interval ?? Infinity, ERROR_RETRY_MS) : (interval ?? 0);
  return finishedAt + Math.max(gap, SHORTEST_INTERVAL_MS);
}
