// Status does not say which step a pause was raised for, and a client may move the index under it. A record on the
// current ReplicaSet does, so that a resume counts for that step alone.
import { PAUSED_AT } from '../../api/keys.ts';
import type { CanaryStrategy } from '../../api/types.ts';
import { type Effects, replicaSetWriteId } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf } from '../observe/revision.ts';
import { type Control, withoutPause } from './control.ts';

const recordFor = ({ current }: ObservedRollout, stepIndex = 0): string => `${current.number}/${stepIndex}`;

/** With no record, no approval is assumed. Nor is it while status still names the run or Experiment of a skipped step. */
export function resumeIsForThisStep(observed: ObservedRollout, control: Control): boolean {
  const { currentStepAnalysisRunStatus, currentExperiment } = observed.stored.canary ?? {};
  if (currentStepAnalysisRunStatus !== undefined || currentExperiment) return false;
  return control.resuming && annotationOf(observed.current, PAUSED_AT) === recordFor(observed, control.stepIndex);
}

/** Drops a pause that was raised for another step. With no record, as after a take-over, it is taken to be this step's. */
export function withoutStalePause(observed: ObservedRollout, canary: CanaryStrategy, control: Control): Control {
  const step = canary.steps?.[control.stepIndex ?? 0];
  const [revision, index] = annotationOf(observed.current, PAUSED_AT)?.split('/') ?? [];
  const unwritable = observed.snapshot.failures.some(({ id }) => id === replicaSetWriteId(observed.current.name));
  const isForEarlierStep =
    !unwritable && revision === String(observed.current.number) && Number(index) < (control.stepIndex ?? 0);
  const kept = step?.pause === undefined || isForEarlierStep ? withoutPause(control, 'CanaryPauseStep') : control;
  return step?.experiment === undefined ? withoutPause(kept, 'InconclusiveExperiment') : kept;
}

/**
 * A raised pause needs its record, whatever its reason: one that names a later step would let the resume of an
 * inconclusive run count for that step. Otherwise the next pause's record rides along with a resize, to save a write.
 */
export function recordPause(observed: ObservedRollout, canary: CanaryStrategy, control: Control): Effects {
  const { name } = observed.current;
  if (control.pauses.length > 0) {
    return { changes: [{ name, annotations: { [PAUSED_AT]: recordFor(observed, control.stepIndex) } }] };
  }
  const next = (canary.steps ?? []).findIndex((step, index) => index >= (control.stepIndex ?? 0) && step.pause);
  if (next < 0 || control.resuming) return {};
  return { changes: [{ name, incidentalAnnotations: { [PAUSED_AT]: recordFor(observed, next) } }] };
}
