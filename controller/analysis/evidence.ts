// What a run has shown so far, for whatever waits on it. It reads only status, so it holds for any controller's runs.
import { DATA_DEADLINE } from '../api/keys.ts';
import type { StringMap } from '../api/objects.ts';
import { earliest } from '../api/plan.ts';
import { parseDuration, parseTime } from '../api/time.ts';
import type { AnalysisRun, Metric, MetricResult } from '../api/types.ts';
import { dueAt, unfinishedMeasurement } from './metric-result.ts';
import { isFinal } from './phase.ts';
import { checkRun } from './run-rules.ts';

const DEFAULT_DEADLINE_SECONDS = 600;
/** How late a measurement may be. It leaves room for a provider's default timeout, and for a change of leader. */
const OVERDUE_MS = 120_000;

export function deadlineAnnotation(seconds = DEFAULT_DEADLINE_SECONDS): StringMap {
  return seconds === DEFAULT_DEADLINE_SECONDS ? {} : { [DATA_DEADLINE]: String(seconds) };
}

/** How long a metric may go without data. */
export function dataDeadlineSeconds({ metadata }: AnalysisRun): number {
  const written = metadata.annotations?.[DATA_DEADLINE] ?? '';
  return /^\d{1,10}$/.test(written) ? Number(written) : DEFAULT_DEADLINE_SECONDS;
}

function gatingMetrics({ spec, status }: AnalysisRun): { metric: Metric; result?: MetricResult }[] {
  const checked = checkRun(spec);
  const metrics = checked.ok ? checked.metrics.filter(({ dryRun }) => !dryRun).map((it) => it.metric) : spec.metrics;
  return metrics
    .map((metric) => ({ metric, result: status?.metricResults?.find(({ name }) => name === metric.name) }))
    .filter(({ result }) => result?.dryRun !== true);
}

/** Says which metrics have had no successful measurement. Undefined if all have. */
export function missingEvidence(run: AnalysisRun): string | undefined {
  // A run that came to its own end has a result for each metric, unless a person has set its phase.
  const ranToItsEnd = isFinal(run.status?.phase) && run.spec.terminate !== true;
  const unproven = gatingMetrics(run).filter(({ result }) => (result ? !result.successful : !ranToItsEnd));
  const names = unproven.map(({ metric }) => `"${metric.name}"`).join(', ');
  return unproven.length === 0 ? undefined : `no measurement of metric ${names} was successful`;
}

function timeoutMsOf({ provider: { web, prometheus, newRelic, datadog } }: Metric): number {
  const seconds = web?.timeoutSeconds ?? prometheus?.timeout ?? newRelic?.timeout ?? 0;
  return parseDuration(datadog?.requestTimeout ?? '') ?? 1000 * Math.max(seconds, 0);
}

/** The message of a run for as long as a measurement is due that the controller has not been able to take. */
export const HELD_BACK = "A measurement is waiting for the controller: see the run's events";

/** Such a run may be about to find a fault, so nothing may count on its silence. */
export function isHeldBack({ status }: AnalysisRun): boolean {
  return status?.message === HELD_BACK && !isFinal(status.phase);
}

/** When the run counts as having stopped, unless it stores another measurement first. */
export function overdueAt(run: AnalysisRun): number | undefined {
  const startedAt = parseTime(run.status?.startedAt ?? run.metadata.creationTimestamp);
  if (startedAt === undefined || isFinal(run.status?.phase)) return undefined;
  // Work that is under way, such as a Job, is stored only when it ends.
  const idle = gatingMetrics(run).filter(({ result }) => !isFinal(result?.phase) && !unfinishedMeasurement(result));
  return earliest(
    ...idle.map(({ metric, result }) => dueAt(metric, result, startedAt) + timeoutMsOf(metric) + OVERDUE_MS),
  );
}
