// One pass over one metric of a run.
import { answerTo, type PlannedEvent, type PreviousResults, warning } from '../api/plan.ts';
import { formatTime } from '../api/time.ts';
import type { AnalysisRun, Measurement, MetricResult } from '../api/types.ts';
import { isComparison } from './compare/metric.ts';
import type { NoDataPolicy } from './judge.ts';
import {
  assess,
  dueAt,
  finishedCount,
  METRIC_TERMINATED,
  record,
  unfinishedMeasurement,
  withMeasurement,
} from './metric-result.ts';
import { isFinal } from './phase.ts';
import type { MeasureAnswer, Measured, MeasureQuestion } from './questions.ts';
import { type MetricState, phaseEvent } from './run-outcome.ts';

export interface RunPass {
  /** Its status has `startedAt`. */
  readonly run: AnalysisRun;
  readonly startedAt: number;
  readonly previous: PreviousResults;
  readonly noData: NoDataPolicy;
  readonly now: number;
}

interface MetricStep extends MetricState {
  readonly events: readonly PlannedEvent[];
  /** Stays in the plan until its answer is stored in status, so that a failed write does not repeat the measurement. */
  readonly question?: MeasureQuestion;
  readonly notice?: PlannedEvent;
  readonly wakeAt?: number;
  /** Why the whole run must end. */
  readonly fatal?: string;
}

/** Requests the measurement that is due, and records its result once it has arrived. */
export function advance(state: MetricState, { run, startedAt, previous, noData, now }: RunPass): MetricStep {
  const { metric, index, result } = state;
  const idle = settle({ ...state, events: [] }, false);
  if (isFinal(idle.result?.phase)) return idle;
  const due = dueAt(metric, result, startedAt);
  if (now < due) return { ...idle, wakeAt: due };

  const measurement = unfinishedMeasurement(result);
  const sequence = finishedCount(result) + 1;
  const key = `${run.metadata.uid ?? ''}/${metric.name}/${sequence}/${measurement === undefined ? 'start' : 'poll'}`;
  const question: MeasureQuestion = { kind: 'measure', key, run, metricIndex: index, sequence, noData, measurement };
  const answer = answerTo<MeasureAnswer>(previous, question);
  if (answer === undefined) return { ...idle, question };
  if (!answer.ok) {
    const notice = warning('MeasurementDelayed', `Metric '${metric.name}' will be tried again: ${answer.message}`);
    return { ...idle, question, notice };
  }
  if (answer.value.kind === 'unresolvable') return { ...idle, question, fatal: answer.value.message };
  // A poll that finds the work still running is not worth a status write.
  if (measurement !== undefined && answer.value.pollAfterMs !== undefined) {
    return { ...idle, question: { ...question, refreshMs: answer.value.pollAfterMs } };
  }
  return settle({ ...takeIn(state, answer.value), question }, false);
}

function takeIn(state: MetricState, { measurement, metricMetadata, noData }: Measured): MetricStep {
  const { name } = state.metric;
  const before: MetricResult = state.result ?? {
    name,
    phase: 'Running',
    dryRun: state.dryRun || undefined,
    metadata: metricMetadata,
  };
  const { phase, message } = measurement;
  const previous = before.measurements?.findLast(({ finishedAt }) => finishedAt !== undefined);
  const isNews = message !== undefined && (message !== previous?.message || phase !== previous.phase);
  const reason = noData ? 'MeasurementNoData' : phase === 'Error' ? 'MeasurementError' : 'MeasurementWarning';
  const isRoutine = isComparison(state.metric) && phase !== 'Error';
  const events = isNews && !isRoutine ? [warning(reason, `Metric '${name}' measured ${phase}: ${message}`)] : [];
  return { ...state, result: record(before, measurement), events };
}

/** Ends the measurement in flight, and the metric with it. */
export function terminate(step: MetricStep, now: number): MetricStep {
  const { result, metric } = step;
  const running = unfinishedMeasurement(result);
  if (result === undefined || running === undefined) return settle(step, true);
  const { resumeAt, ...rest } = running;
  const cancelled: Measurement = {
    ...rest,
    phase: 'Inconclusive',
    message: METRIC_TERMINATED,
    finishedAt: formatTime(now),
  };
  // Only a cancelled Job counts against `inconclusiveLimit`, and nothing cancelled counts as a success.
  const store = metric.provider.job === undefined ? withMeasurement : record;
  return settle({ ...step, result: store(result, cancelled) }, true);
}

function settle(step: MetricStep, terminating: boolean): MetricStep {
  const { metric, result, dryRun } = step;
  if (result === undefined || isFinal(result.phase)) return step;
  const { phase, reason } = assess(metric, result, terminating);
  if (!isFinal(phase)) return step;
  const lastMessage = result.measurements?.at(-1)?.message;
  const detail = lastMessage === undefined ? '' : `: "Error Message: ${lastMessage}"`;
  const message = dryRun && reason !== undefined ? `Metric assessed ${phase} due to ${reason}${detail}` : lastMessage;
  const event = phaseEvent(phase, `Metric${phase}`, `Metric '${metric.name}' Completed. Result: ${phase}`);
  return { ...step, result: { ...result, phase, message }, events: [...step.events, event] };
}
