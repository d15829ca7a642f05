// One analysis of a Rollout: finding its run, starting it, and what its result does to the update.
import { mergeTemplates } from '../../analysis/merge.ts';
import { isFinal, passesGate } from '../../analysis/phase.ts';
import { resolveRolloutArgs } from '../../analysis/rollout-args.ts';
import { ROLLOUT_TYPE_LABEL, STEP_INDEX_LABEL } from '../../api/keys.ts';
import { isControlledBy } from '../../api/objects.ts';
import { normal, type PlannedEvent, warning } from '../../api/plan.ts';
import { waiver } from '../../api/policy.ts';
import { ANALYSIS_RUNS, API_VERSION } from '../../api/resources.ts';
import type { AnalysisRun, AnalysisRunReference, RolloutAnalysis } from '../../api/types.ts';
import type { Effects } from '../observe/effects.ts';
import { type ObservedRollout, selectorOf } from '../observe/observed-rollout.ts';
import { aborted, type Control, type RunSlot, withEvents, withPause, withRun } from '../release/control.ts';
import { childMetadata, findChild, freeChildName, isForCurrentRevision } from './children.ts';

export interface Gate {
  readonly control: Control;
  readonly outcome: 'passed' | 'waiting' | 'blocked' | 'inconclusive' | 'aborted';
  readonly effects: Effects;
}

const SLOTS: Readonly<Record<RunSlot, { readonly title: string; readonly suffix?: string }>> = {
  Step: { title: 'Step-based analysis' },
  Background: { title: 'Background analysis', suffix: '' },
  PrePromotion: { title: 'Blue/green pre-promotion analysis', suffix: '-pre' },
  PostPromotion: { title: 'Blue/green post-promotion analysis', suffix: '-post' },
};

export function hasTemplates(block: RolloutAnalysis | undefined): block is RolloutAnalysis {
  return (block?.templates?.length ?? 0) > 0;
}

export function blockedGate(control: Control, reason: string, obstacle: string): Gate {
  return { control, outcome: 'blocked', effects: { obstacle, notices: [warning(reason, obstacle)] } };
}

function startRun(
  observed: ObservedRollout,
  control: Control,
  slot: RunSlot,
  block: RolloutAnalysis,
  taken?: string,
): Gate {
  const { rollout, snapshot, current, stable } = observed;
  const args = resolveRolloutArgs(block.args, { rollout, stableHash: stable.hash, latestHash: current.hash });
  const request = { ...block, templates: block.templates ?? [] };
  const merged = args.ok ? mergeTemplates({ ...request, args: args.args }, snapshot.findTemplate) : args;
  if (!merged.ok) {
    const obstacle = `${SLOTS[slot].title} cannot start: ${merged.message}`;
    return blockedGate(withRun(control, slot, undefined), 'AnalysisRunCreateError', obstacle);
  }

  const index = String(control.stepIndex);
  const name = freeChildName(observed, SLOTS[slot].suffix ?? `-${index}`, '.', snapshot.analysisRuns, taken);
  const labels = {
    ...block.analysisRunMetadata?.labels,
    ...selectorOf(snapshot)?.matchLabels,
    [ROLLOUT_TYPE_LABEL]: slot,
    ...(slot === 'Step' && { [STEP_INDEX_LABEL]: index }),
  };
  const metadata = childMetadata(observed, name, { labels, annotations: block.analysisRunMetadata?.annotations });
  const body: AnalysisRun = { apiVersion: API_VERSION, kind: 'AnalysisRun', metadata, spec: merged.spec };
  const id = `analysisrun/${name}`;
  const failure = snapshot.failures.find((it) => it.id === id && it.code !== 409)?.message;
  const next = withRun(control, slot, { name, status: 'Pending' });
  const writes = [{ id, resource: ANALYSIS_RUNS, namespace: metadata.namespace, name, verb: 'create' as const, body }];
  if (failure === undefined) return { control: next, outcome: 'blocked', effects: { writes } };
  const gate = blockedGate(next, 'AnalysisRunCreateError', `${SLOTS[slot].title} cannot start: ${failure}`);
  return { ...gate, effects: { ...gate.effects, writes } };
}

/** A run that was cancelled ends Successful without having shown anything, so a user must decide. */
function resultOf({ settings }: ObservedRollout, slot: RunSlot, run: AnalysisRun): AnalysisRunReference {
  const { name } = run.metadata;
  const { phase = 'Pending', message } = run.status ?? {};
  const isGate = slot !== 'Background' && settings.policy.distrustsCancelledRuns;
  if (isGate && phase === 'Successful' && !passesGate(run)) {
    return { name, status: 'Inconclusive', message: 'The run was cancelled before it had a result' };
  }
  return { name, status: phase, message };
}

function phaseEvents(slot: RunSlot, before: string, { name, status }: AnalysisRunReference): PlannedEvent[] {
  if (status === before || status === 'Pending') return [];
  const previous = before === 'Pending' || before === '' ? 'NoPreviousStatus' : before;
  const message = `${slot} Analysis Run '${name}' Status New: '${status}' Previous: '${previous}'`;
  return [(status === 'Failed' || status === 'Error' ? warning : normal)(`AnalysisRun${status}`, message)];
}

/** Only the run that status names counts, and only for the step and revision that it was made for. */
export function analysisGate(observed: ObservedRollout, control: Control, slot: RunSlot, block: RolloutAnalysis): Gate {
  const named = control.runs[slot];
  if (named === undefined) return startRun(observed, control, slot, block);

  const { found: run, question } = findChild(observed, ANALYSIS_RUNS, observed.snapshot.analysisRuns, named.name);
  const asking = (gate: Gate): Gate => ({ ...gate, effects: { ...gate.effects, questions: question && [question] } });
  if (run === 'unknown') return asking({ control, outcome: 'blocked', effects: {} });
  if (run === undefined) return asking(startRun(observed, control, slot, block));

  const isForThisStep = slot !== 'Step' || run.metadata.labels?.[STEP_INDEX_LABEL] === String(control.stepIndex);
  if (!isControlledBy(run, observed.rollout) || !isForCurrentRevision(observed, run) || !isForThisStep) {
    return asking(startRun(observed, control, slot, block, named.name));
  }
  if (control.resuming && named.status === 'Inconclusive') {
    // The resume of a background run may be for a pause step as well.
    const next = slot === 'Background' ? control : { ...control, resuming: false };
    return asking(startRun(observed, next, slot, block, named.name));
  }

  const result = resultOf(observed, slot, run);
  const next = withEvents(withRun(control, slot, result), ...phaseEvents(slot, named.status, result));
  if (!isFinal(result.status)) return asking({ control: next, outcome: 'waiting', effects: {} });
  if (result.status === 'Successful') {
    const message = `the cancelled run '${result.name}' would not pass its gate`;
    const notices = slot === 'Background' || passesGate(run) ? [] : [waiver(message)];
    return asking({ control: next, outcome: 'passed', effects: { notices } });
  }
  if (result.status === 'Inconclusive') {
    const paused = withPause(next, 'InconclusiveAnalysisRun', observed.now);
    return asking({ control: paused, outcome: 'inconclusive', effects: {} });
  }
  const cause = `${SLOTS[slot].title} phase error/failed${result.message ? `: ${result.message}` : ''}`;
  return { control: aborted(observed, next, cause), outcome: 'aborted', effects: {} };
}
