// Clean-up for an AnalysisRun: dropping old measurements, cancelling work, and deleting the run when its TTL ends.
import { answerTo } from '../api/plan.ts';
import { goPluginOf } from '../api/plugins.ts';
import { parseTime } from '../api/time.ts';
import type { AnalysisRun, Measurement, Metric, MetricResult } from '../api/types.ts';
import { finishedCount, METRIC_TERMINATED, unfinishedMeasurement } from './metric-result.ts';
import type { RunPass } from './plan-metric.ts';
import type { ReleaseQuestion } from './questions.ts';
import type { MetricState } from './run-outcome.ts';
import { bytesPerMetric, countThatFit, shortened } from './stored-size.ts';

/** At most this many extra measurements are kept because their Jobs could not be deleted. */
const MOST_AWAITING_CLEAN_UP = 10;
/** Cancellations are not recorded, so a controller that starts within this time of a run's end repeats them. */
export const CANCEL_WINDOW_MS = 3_600_000;

/** Whether a measurement may go on outside the controller, until it is cancelled. */
export function startsWork(metric: Metric): boolean {
  return (metric.provider.job ?? metric.provider.kayenta ?? goPluginOf(metric)) !== undefined;
}

function releaseQuestion(
  action: ReleaseQuestion['action'],
  { index, metric }: MetricState,
  { run, settings }: RunPass,
  sequence: number,
  measurement: Measurement | undefined,
): ReleaseQuestion {
  const key = `${run.metadata.uid ?? ''}/${metric.name}/${sequence}/${action}`;
  return {
    kind: 'release',
    key,
    action,
    run,
    metricIndex: index,
    sequence,
    noData: settings.noData,
    settings,
    measurement,
  };
}

/**
 * Drops the oldest measurements. One that created a Job stays until the Job is deleted, as it is the Job's only record.
 */
export function retain(state: MetricState, pass: RunPass): { result?: MetricResult; questions: ReleaseQuestion[] } {
  const { result, metric, retention } = state;
  if (result === undefined) return { questions: [] };
  const all = result.measurements ?? [];
  const bytes = bytesPerMetric(pass.run);
  const excess = all.length - countThatFit(result, retention, bytes);
  if (excess === 0) return { result: shortened(result, bytes), questions: [] };

  const firstSequence = finishedCount(result) + (unfinishedMeasurement(result) === undefined ? 1 : 2) - all.length;
  const toClean = (metric.provider.job ?? goPluginOf(metric)) === undefined ? [] : all.slice(0, excess);
  const questions = toClean.map((old, index) => releaseQuestion('cleanUp', state, pass, firstSequence + index, old));
  const waiting = questions.findIndex((question) => answerTo(pass.previous, question)?.ok !== true);
  const dropped = waiting < 0 ? excess : Math.max(waiting, excess - MOST_AWAITING_CLEAN_UP);
  return { result: shortened({ ...result, measurements: all.slice(dropped) }, bytes), questions };
}

/**
 * Stops the provider's work after a run ended early. The result is already stored, so a slow provider delays no abort.
 */
export function cancellation(state: MetricState, pass: RunPass): ReleaseQuestion[] {
  const { metric, result } = state;
  if (!startsWork(metric)) return [];
  const last = result?.measurements?.at(-1);
  if (last?.message === METRIC_TERMINATED) return [releaseQuestion('cancel', state, pass, finishedCount(result), last)];
  // The next Job may have been created a moment before the end, and never recorded.
  const mayHaveStarted = metric.provider.job !== undefined && (result?.phase ?? 'Successful') === 'Successful';
  return mayHaveStarted ? [releaseQuestion('cancel', state, pass, finishedCount(result) + 1, undefined)] : [];
}

/** When a finished run is deleted, if ever. */
export function expiresAt({ spec, status }: AnalysisRun): number | undefined {
  const { secondsAfterCompletion, secondsAfterFailure, secondsAfterSuccess } = spec.ttlStrategy ?? {};
  const byPhase =
    status?.phase === 'Successful' ? secondsAfterSuccess : status?.phase === 'Failed' ? secondsAfterFailure : undefined;
  const seconds = byPhase ?? secondsAfterCompletion;
  const completedAt = parseTime(status?.completedAt);
  // `completedAt` is rounded down to the second, so add one to be sure that the whole TTL has passed.
  return seconds === undefined || completedAt === undefined ? undefined : completedAt + (seconds + 1) * 1000;
}
