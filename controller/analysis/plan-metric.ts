// One pass over one metric of a run.
import { jsonEqual } from '../api/json.ts';
import { answerTo, type PlannedEvent, type PreviousResults, warning } from '../api/plan.ts';
import { goPluginOf } from '../api/plugins.ts';
import { waiver } from '../api/policy.ts';
import type { Settings } from '../api/settings.ts';
import { formatTime, parseTime } from '../api/time.ts';
import type { AnalysisRun, Measurement, MetricResult } from '../api/types.ts';
import { isComparison } from './compare/metric.ts';
import { dataDeadlineSeconds } from './evidence.ts';
import {
  assess,
  dueAt,
  finishedCount,
  hold,
  isHeld,
  METRIC_TERMINATED,
  noDataSince,
  record,
  unfinishedMeasurement,
  withMeasurement,
} from './metric-result.ts';
import { type FinalPhase, isFinal } from './phase.ts';
import type { MeasureAnswer, Measured, MeasureQuestion } from './questions.ts';
import { type MetricState, phaseEvent } from './run-outcome.ts';

export interface RunPass {
  /** Its status has `startedAt`. */
  readonly run: AnalysisRun;
  readonly startedAt: number;
  readonly previous: PreviousResults;
  readonly settings: Settings;
  readonly now: number;
  readonly isSlowed?: (metricIndex: number) => boolean;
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
export function advance(state: MetricState, pass: RunPass): MetricStep {
  const { run, startedAt, previous, settings, now } = pass;
  const { metric, index, result } = state;
  const idle = settle({ ...state, events: [] }, pass, false);
  if (isFinal(idle.result?.phase)) return idle;
  const due = dueAt(metric, result, startedAt);
  if (now < due) return { ...idle, wakeAt: due };

  const measurement = unfinishedMeasurement(result);
  const sequence = finishedCount(result) + 1;
  // A held measurement leaves the sequence as it is, and its answer must not be taken for that of the next.
  const start = isHeld(result?.measurements?.at(-1)) ? `again/${due}` : 'start';
  const key = `${run.metadata.uid ?? ''}/${metric.name}/${sequence}/${measurement === undefined ? start : 'poll'}`;
  const request = { run, metricIndex: index, sequence, noData: settings.noData, settings, measurement };
  const question: MeasureQuestion = { kind: 'measure', key, ...request };
  const answer = answerTo<MeasureAnswer>(previous, question);
  if (answer === undefined) return { ...idle, question };
  if (!answer.ok) {
    const notice = warning('MeasurementDelayed', `Metric '${metric.name}' will be tried again: ${answer.message}`);
    return { ...idle, question, notice };
  }
  if (answer.value.kind === 'unresolvable') return { ...idle, question, fatal: answer.value.message };
  // A poll that finds the work still running is not worth a status write. A plugin may keep its state in metadata.
  const hasMoved =
    goPluginOf(metric) !== undefined && !jsonEqual(measurement?.metadata, answer.value.measurement.metadata);
  if (measurement !== undefined && answer.value.pollAfterMs !== undefined && !hasMoved) {
    return { ...idle, question: { ...question, refreshMs: answer.value.pollAfterMs } };
  }
  return settle({ ...takeIn(state, answer.value), question }, pass, false);
}

function takeIn(state: MetricState, { measurement, metricMetadata, noData, held, waived }: Measured): MetricStep {
  const { name } = state.metric;
  const before: MetricResult = {
    name,
    phase: 'Running',
    dryRun: state.dryRun || undefined,
    metadata: metricMetadata,
    ...state.result,
  };
  const { phase, message } = measurement;
  const previous = before.measurements?.findLast(({ finishedAt }) => finishedAt !== undefined);
  const isNews = message !== undefined && (message !== previous?.message || phase !== previous.phase);
  const reason = noData ? 'MeasurementNoData' : phase === 'Error' ? 'MeasurementError' : 'MeasurementWarning';
  const isRoutine = isComparison(state.metric) && phase !== 'Error';
  const events = isNews && !isRoutine ? [warning(reason, `Metric '${name}' measured ${phase}: ${message}`)] : [];
  if ((isNews || previous === undefined) && waived !== undefined) events.push(waiver(waived));
  // The run waits for a dry run too, so holding one would delay the release.
  return { ...state, result: (held && !state.dryRun ? hold : record)(before, measurement), events };
}

/** Ends the measurement in flight, and the metric with it. */
export function terminate(step: MetricStep, pass: RunPass): MetricStep {
  const { result, metric } = step;
  const running = unfinishedMeasurement(result);
  if (result === undefined || running === undefined) return settle(step, pass, true);
  const { resumeAt, ...rest } = running;
  const cancelled: Measurement = {
    ...rest,
    phase: 'Inconclusive',
    message: METRIC_TERMINATED,
    finishedAt: formatTime(pass.now),
  };
  // Only a cancelled Job counts against `inconclusiveLimit`, and nothing cancelled counts as a success.
  const store = metric.provider.job === undefined ? withMeasurement : record;
  return settle({ ...step, result: store(result, cancelled) }, pass, true);
}

/** Why a metric that has passed no limit still ends Inconclusive. */
function lackOfEvidence(result: MetricResult, phase: string, { run, settings }: RunPass): string | undefined {
  if (phase === 'Successful')
    return settings.policy.needsEvidence && !result.successful ? 'no measurement was successful' : undefined;
  // Only a measurement can end the wait, so that time in which no controller ran does not.
  const last = result.measurements?.at(-1);
  const waited = (parseTime(last?.finishedAt) ?? 0) - (noDataSince(result) ?? Infinity);
  const seconds = dataDeadlineSeconds(run);
  return phase === 'Running' && isHeld(last) && waited >= seconds * 1000 ? `no data came in ${seconds} s` : undefined;
}

function end(step: MetricStep, result: MetricResult, phase: FinalPhase, message: string | undefined): MetricStep {
  const event = phaseEvent(phase, `Metric${phase}`, `Metric '${step.metric.name}' Completed. Result: ${phase}`);
  return { ...step, result: { ...result, phase, message }, events: [...step.events, event] };
}

function settle(step: MetricStep, pass: RunPass, terminating: boolean): MetricStep {
  const { metric, result, dryRun } = step;
  if (result === undefined || isFinal(result.phase)) return step;
  const { phase, reason } = assess(metric, result, terminating);
  const lack = terminating || dryRun ? undefined : lackOfEvidence(result, phase, pass);
  if (lack !== undefined) return end(step, result, 'Inconclusive', lack);
  if (!isFinal(phase)) return step;
  const lastMessage = result.measurements?.at(-1)?.message;
  const detail = lastMessage === undefined ? '' : `: "Error Message: ${lastMessage}"`;
  const message = dryRun && reason !== undefined ? `Metric assessed ${phase} due to ${reason}${detail}` : lastMessage;
  return end(step, result, phase, message);
}
