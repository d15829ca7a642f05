// Status does not say which step a pause was raised for, and a client may move the index under it. A record on the
// current ReplicaSet does, so that a resume counts for that step alone.
import { PAUSED_AT } from '../../api/keys.ts';
import { pausesOf, type Progressing, type Release } from '../../api/release/release.ts';
import type { CanaryStrategy } from '../../api/types.ts';
import { type Effects, replicaSetWriteId } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf } from '../observe/revision.ts';
import { withoutPause } from './gate.ts';

const recordFor = ({ current }: ObservedRollout, stepIndex = 0): string => `${current.number}/${stepIndex}`;

/** With no record, no approval is assumed. Nor is it while status still names the run or Experiment of a skipped step. */
export function resumeIsForThisStep(observed: ObservedRollout, release: Progressing): boolean {
  const { currentStepAnalysisRunStatus, currentExperiment } = observed.stored.canary ?? {};
  if (currentStepAnalysisRunStatus !== undefined || currentExperiment) return false;
  return release.resumed && annotationOf(observed.current, PAUSED_AT) === recordFor(observed, release.stepIndex);
}

/** Drops a pause that was raised for another step. With no record, as after a take-over, it is taken to be this step's. */
export function withoutStalePause(observed: ObservedRollout, canary: CanaryStrategy, release: Release): Release {
  if (release.kind !== 'progressing') return release;
  const step = canary.steps?.[release.stepIndex ?? 0];
  const [revision, index] = annotationOf(observed.current, PAUSED_AT)?.split('/') ?? [];
  const unwritable = observed.snapshot.failures.some(({ id }) => id === replicaSetWriteId(observed.current.name));
  const isForEarlierStep =
    !unwritable && revision === String(observed.current.number) && Number(index) < (release.stepIndex ?? 0);
  const kept = step?.pause === undefined || isForEarlierStep ? withoutPause(release, 'CanaryPauseStep') : release;
  return step?.experiment === undefined ? withoutPause(kept, 'InconclusiveExperiment') : kept;
}

/**
 * A raised pause needs its record, whatever its reason: one that names a later step would let the resume of an
 * inconclusive run count for that step. Otherwise the next pause's record rides along with a resize, to save a write.
 */
export function recordPause(observed: ObservedRollout, canary: CanaryStrategy, release: Release): Effects {
  const { name } = observed.current;
  if (pausesOf(release).length > 0) {
    return { changes: [{ name, annotations: { [PAUSED_AT]: recordFor(observed, release.stepIndex) } }] };
  }
  const next = (canary.steps ?? []).findIndex((step, index) => index >= (release.stepIndex ?? 0) && step.pause);
  if (next < 0 || (release.kind === 'progressing' && release.resumed)) return {};
  return { changes: [{ name, incidentalAnnotations: { [PAUSED_AT]: recordFor(observed, next) } }] };
}
