// The phase, message and summaries of a run, from those of its metrics.
import { normal, type PlannedEvent, warning } from '../api/plan.ts';
import type { Policy } from '../api/policy.ts';
import type { MetricResult, RunSummary } from '../api/types.ts';
import { MASK } from '../clients/redact.ts';
import { isComparison } from './compare/metric.ts';
import { conditionsOf } from './judge.ts';
import { assess } from './metric-result.ts';
import { type FinalPhase, isFinal, worst } from './phase.ts';
import { SECRET_STAND_IN } from './resolve-metric.ts';
import type { RunMetric } from './run-rules.ts';

/** Kept short, because this message is quoted in the Rollout's one-line status message. */
const LONGEST_QUOTE = 200;

export interface MetricState extends RunMetric {
  /** Absent before the first measurement. */
  readonly result?: MetricResult;
}

export interface RunOutcome {
  readonly phase: FinalPhase;
  readonly message?: string;
  /** Set if the run is Successful although one of its metrics never had a successful measurement. */
  readonly missingEvidence?: string;
}

export function phaseEvent(phase: string, reason: string, message: string): PlannedEvent {
  return (phase === 'Failed' || phase === 'Error' ? warning : normal)(reason, message);
}

/** It counts metrics, not measurements. */
export function summarize(metrics: readonly MetricState[]): RunSummary {
  const inPhase = (phase: FinalPhase): number | undefined =>
    metrics.filter(({ result }) => result?.phase === phase).length || undefined;
  return {
    count: metrics.length || undefined,
    successful: inPhase('Successful'),
    failed: inPhase('Failed'),
    inconclusive: inPhase('Inconclusive'),
    error: inPhase('Error'),
  };
}

/** For a run that is over: every metric is final, or it is terminating. */
export function outcomeOf(metrics: readonly MetricState[], cancelled: boolean, policy: Policy): RunOutcome {
  const gating = metrics.filter(({ dryRun }) => !dryRun);
  const phase = worst(...gating.map(({ result }) => result?.phase).filter(isFinal));
  const culprit = gating.find(({ result }) => result?.phase === phase);
  if (phase !== 'Successful') return { phase, message: culprit?.result && explain(culprit, culprit.result, policy) };

  const judged = gating.length > 0 ? gating : metrics;
  const unproven = judged.filter(({ result }) => !result?.successful).map(({ metric }) => `"${metric.name}"`);
  const which = unproven.length < metrics.length ? ` of metric ${unproven.join(', ')}` : '';
  const missingEvidence = unproven.length === 0 ? undefined : `no measurement${which} was successful`;
  const message = [cancelled ? 'Run Terminated' : undefined, missingEvidence].filter(Boolean).join(': ');
  return { phase, message: message || undefined, missingEvidence };
}

function quote(text: string): string {
  const line = text.replaceAll(SECRET_STAND_IN, MASK).trim().replace(/\s+/g, ' ');
  return line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE)}…` : line;
}

/** Argo Rollouts' words, then what was measured and what was required. */
function explain({ metric }: MetricState, result: MetricResult, policy: Policy): string {
  if (isComparison(metric) && result.phase !== 'Error') {
    return `Metric "${metric.name}" assessed ${result.phase}. ${result.measurements?.at(-1)?.message}`;
  }
  const { reason } = assess(metric, result, false);
  let message = `Metric "${metric.name}" assessed ${result.phase}`;
  message += reason === undefined ? `: ${result.message ?? 'see its measurements'}` : ` due to ${reason}`;
  if (reason !== undefined && result.message) message += `: "Error Message: ${result.message}"`;

  const value = result.measurements?.findLast(({ phase }) => phase !== 'Successful')?.value;
  if (value === undefined || !policy.statusExplains) return message;
  const conditions = metric.provider.kayenta === undefined ? conditionsOf(metric) : [];
  const required = conditions.map(({ field, source }) => `${field}: ${quote(source)}`);
  return `${message} (${[`value: ${quote(value)}`, ...required].join('; ')})`;
}
