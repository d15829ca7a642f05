// Where an update stands: its step, pauses, abort and promotion. Users write this state too.
import { SCALE_DOWN_DEADLINE, SERVED_UNTIL } from '../../api/keys.ts';
import { normal, type PlannedEvent } from '../../api/plan.ts';
import { formatTime, parseTime } from '../../api/time.ts';
import type { AnalysisRunReference, PauseCondition, RolloutStatus } from '../../api/types.ts';
import { stepHash } from '../../pods/identity/hashes.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf, createdBefore } from '../observe/revision.ts';

export type RunSlot = 'Step' | 'Background' | 'PrePromotion' | 'PostPromotion';
export type PauseReason = 'CanaryPauseStep' | 'BlueGreenPause' | 'InconclusiveAnalysisRun' | 'InconclusiveExperiment';

export interface Control {
  readonly stableHash?: string;
  /** Absent for blue-green. */
  readonly stepHash?: string;
  /** Absent without steps. */
  readonly stepIndex?: number;
  readonly pauses: readonly PauseCondition[];
  /** A user has removed the pause conditions, and that has not been counted yet. */
  readonly resuming: boolean;
  readonly abort?: { readonly at: string; readonly cause?: string };
  readonly promoteFull: boolean;
  /** Blue-green: every gate before the cutover has been passed. */
  readonly approved: boolean;
  readonly stablePingPong?: string;
  readonly runs: Readonly<Partial<Record<RunSlot, AnalysisRunReference>>>;
  readonly experiment?: string;
  /** What began in this pass. */
  readonly began?: 'revision' | 'steps' | 'retry';
  readonly events: readonly PlannedEvent[];
}

export function storedControl(status: RolloutStatus, now: number): Control {
  const pauses = status.pauseConditions ?? [];
  return {
    stableHash: status.stableRS,
    stepHash: status.currentStepHash,
    stepIndex: status.currentStepIndex,
    pauses,
    resuming: status.controllerPause === true && pauses.length === 0,
    abort: status.abort === true ? { at: status.abortedAt ?? formatTime(now) } : undefined,
    promoteFull: status.promoteFull === true,
    approved: status.blueGreen?.scaleUpPreviewCheckPoint === true,
    stablePingPong: status.canary?.stablePingPong,
    runs: {
      Step: status.canary?.currentStepAnalysisRunStatus,
      Background: status.canary?.currentBackgroundAnalysisRunStatus,
      PrePromotion: status.blueGreen?.prePromotionAnalysisRunStatus,
      PostPromotion: status.blueGreen?.postPromotionAnalysisRunStatus,
    },
    experiment: status.canary?.currentExperiment,
    events: [],
  };
}

export function isPromoted({ current }: ObservedRollout, control: Control): boolean {
  return control.stableHash === current.hash;
}

/** `spec.paused` and an inconclusive run stop scaling and Service switches. A pause step does not. */
export function isHalted({ rollout }: ObservedRollout, control: Control): boolean {
  return rollout.spec.paused === true || pauseOf(control, 'InconclusiveAnalysisRun') !== undefined;
}

export function pauseOf(control: Control, reason: PauseReason): PauseCondition | undefined {
  return control.pauses.find((pause) => pause.reason === reason);
}

/** A pause that is already there keeps its start. A new one needs a resume of its own. */
export function withPause(control: Control, reason: PauseReason, now: number): Control {
  if (pauseOf(control, reason) !== undefined) return control;
  return { ...control, resuming: false, pauses: [...control.pauses, { reason, startTime: formatTime(now) }] };
}

export function withoutPause(control: Control, reason: PauseReason): Control {
  return { ...control, pauses: control.pauses.filter((pause) => pause.reason !== reason) };
}

export function withRun(control: Control, slot: RunSlot, run: AnalysisRunReference | undefined): Control {
  return { ...control, runs: { ...control.runs, [slot]: run } };
}

export function withEvents(control: Control, ...events: readonly PlannedEvent[]): Control {
  return { ...control, events: [...control.events, ...events] };
}

function stepCountOf({ rollout }: ObservedRollout): number | undefined {
  return rollout.spec.strategy?.canary?.steps?.length || undefined;
}

/** Nothing is paused, running or approved any more. Blue-green keeps the results of its runs on show. */
function withoutGates(control: Control): Control {
  const { PrePromotion, PostPromotion } = control.runs;
  const runs = { PrePromotion, PostPromotion };
  return { ...control, pauses: [], resuming: false, approved: false, experiment: undefined, runs };
}

export function aborted(observed: ObservedRollout, control: Control, cause?: string): Control {
  return {
    ...withoutGates(control),
    abort: control.abort ?? { at: formatTime(observed.now), cause },
    promoteFull: false,
    stepIndex: control.stepIndex === undefined ? undefined : 0,
  };
}

function atRest(observed: ObservedRollout, control: Control): Control {
  const stepIndex = observed.specState.kind === 'sound' ? stepCountOf(observed) : control.stepIndex;
  return { ...withoutGates(control), abort: undefined, promoteFull: false, stepIndex };
}

export function promoted(observed: ObservedRollout, control: Control, why: string): Control {
  const { current, rollout } = observed;
  const message = `Rollout completed update to revision ${current.number} (${current.hash}): ${why}`;
  const flipped = control.stablePingPong === 'ping' ? 'pong' : 'ping';
  const stablePingPong = rollout.spec.strategy?.canary?.pingPong === undefined ? control.stablePingPong : flipped;
  const next = { ...atRest(observed, control), stableHash: current.hash, stablePingPong };
  return withEvents(next, normal('RolloutCompleted', message));
}

/** The target was created before stable, with fewer than `revisions` ReplicaSets between the two. */
export function insideRollbackWindow({ rollout, current, stable, old }: ObservedRollout): boolean {
  const revisions = rollout.spec.rollbackWindow?.revisions ?? 0;
  if (revisions <= 0 || current.replicaSet === undefined || !createdBefore(current, stable)) return false;
  return (
    old.filter((revision) => createdBefore(current, revision) && createdBefore(revision, stable)).length < revisions
  );
}

/** Blue-green, back to a former stable that is still up. An abandoned preview has a deadline too, but passed no gate. */
function returnsToWaitingStable({ rollout, current, now }: ObservedRollout): boolean {
  const deadline = annotationOf(current, SCALE_DOWN_DEADLINE);
  const served = deadline !== undefined && annotationOf(current, SERVED_UNTIL) === deadline;
  return rollout.spec.strategy?.blueGreen !== undefined && served && (parseTime(deadline) ?? 0) > now;
}

export const FULL_PROMOTION = 'Full promotion requested';

export function whyGatesWereSkipped(observed: ObservedRollout): string {
  if (insideRollbackWindow(observed)) return 'Rollback within window';
  return annotationOf(observed.current, SERVED_UNTIL) === undefined ? FULL_PROMOTION : 'Fast rollback';
}

/** Either dialect will do, and the stored value then stays. */
export function stepsAreUnchanged({ rollout, stored }: ObservedRollout): boolean {
  const canary = rollout.spec.strategy?.canary;
  if (canary === undefined) return stored.currentStepHash === undefined;
  return (['v1.9', 'v1.8'] as const).some((dialect) => stepHash(canary.steps, dialect) === stored.currentStepHash);
}

function reset(observed: ObservedRollout, control: Control, began: 'revision' | 'steps'): Control {
  const { rollout, stored, current, stable } = observed;
  const canary = rollout.spec.strategy?.canary;
  const keepsHash = observed.specState.kind !== 'sound' || stepsAreUnchanged(observed);
  // A new abort may have come after the edit. It stands unless there is an unfinished revision that it was meant for.
  const hasNoOtherTarget = began === 'steps' || stored.stableRS === stored.currentPodHash;
  const abortIsForThis = hasNoOtherTarget && stored.abortedAt === undefined;
  const next: Control = {
    ...withoutGates(control),
    began,
    runs: {},
    abort: abortIsForThis ? control.abort : undefined,
    promoteFull: began === 'revision' && returnsToWaitingStable(observed),
    stepHash: keepsHash ? control.stepHash : canary && stepHash(canary.steps, observed.dialect()),
    stepIndex: stepCountOf(observed) === undefined ? undefined : 0,
  };
  if (began === 'steps') return next;

  const updated = normal('RolloutUpdated', `Rollout updated to revision ${current.number}`);
  if (current.hash === stored.stableRS) {
    return withEvents(next, updated, normal('SkipSteps', 'Rollback to stable ReplicaSets'));
  }
  if (current === stable) return withEvents(next, updated);
  const started = `Rollout not completed, started update to revision ${current.number} (${current.hash})`;
  const skips = insideRollbackWindow(observed) ? ['Rollback to active ReplicaSets within RollbackWindow'] : [];
  return withEvents(
    next,
    updated,
    normal('RolloutNotCompleted', started),
    ...skips.map((it) => normal('SkipSteps', it)),
  );
}

/** Takes in what users did since the last pass: a new template, new steps, an abort, a retry, a full promotion. */
export function takeInUserActions(observed: ObservedRollout): Control {
  const { stored, current, stable, specState, now } = observed;
  const sound = specState.kind === 'sound';
  let control = storedControl(stored, now);
  if (current.hash !== (stored.currentPodHash ?? '')) control = reset(observed, control, 'revision');
  else if (sound && !stepsAreUnchanged(observed)) control = reset(observed, control, 'steps');

  if (isPromoted(observed, control)) return atRest(observed, control);
  if (sound && current === stable) {
    return promoted(observed, control, stored.stableRS ? 'The stable ReplicaSet no longer exists' : 'Initial deploy');
  }

  // Of an abort and a full promotion, the later wins. If both are new, the abort does.
  const abortIsNew = control.abort !== undefined && stored.abortedAt === undefined;
  if (sound && (insideRollbackWindow(observed) || (control.promoteFull && !abortIsNew))) {
    return { ...atRest(observed, control), promoteFull: true };
  }
  if (control.abort !== undefined)
    return { ...aborted(observed, control), promoteFull: control.promoteFull && !abortIsNew };
  if (control.began === undefined && stored.abortedAt !== undefined) {
    const stepIndex = control.stepIndex === undefined ? undefined : 0;
    return { ...withoutGates(control), began: 'retry', runs: {}, stepIndex };
  }
  if (!sound) return control;
  const count = stepCountOf(observed);
  return { ...control, stepIndex: count && Math.min(Math.max(control.stepIndex ?? 0, 0), count) };
}
