// When a revision may become stable without passing its gates.
import { SCALE_DOWN_DEADLINE, SERVED_UNTIL } from '../../api/keys.ts';
import type { FastTrackReason } from '../../api/release/release.ts';
import { provenFirst } from '../../api/release/revision-record.ts';
import { parseTime } from '../../api/time.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf, createdBefore } from '../observe/revision.ts';

/** Argo Rollouts goes by age: the target was created before stable, with fewer than `size` ReplicaSets between the two. */
function isRecentlyCreated({ current, stable, old }: ObservedRollout, size: number): boolean {
  const between = old.filter((revision) => createdBefore(current, revision) && createdBefore(revision, stable));
  return createdBefore(current, stable) && between.length < size;
}

/** The target is one of the last `rollbackWindow.revisions` revisions that were stable before the present one. */
export function insideRollbackWindow(observed: ObservedRollout): boolean {
  const { rollout, current, stable, old, settings } = observed;
  const size = rollout.spec.rollbackWindow?.revisions ?? 0;
  if (size <= 0 || current.replicaSet === undefined || current === stable) return false;
  if (!settings.policy.rollbacksNeedProof) return isRecentlyCreated(observed, size);
  return provenFirst([current, ...old])
    .slice(0, size)
    .includes(current);
}

/** Blue-green, back to a former stable that is still up. An abandoned preview has a deadline too, but passed no gate. */
export function returnsToWaitingStable({ rollout, current, now }: ObservedRollout): boolean {
  const deadline = annotationOf(current, SCALE_DOWN_DEADLINE);
  const served = deadline !== undefined && annotationOf(current, SERVED_UNTIL) === deadline;
  return rollout.spec.strategy?.blueGreen !== undefined && served && (parseTime(deadline) ?? 0) > now;
}

export function fastTrackReason(observed: ObservedRollout): FastTrackReason {
  if (insideRollbackWindow(observed)) return 'rollbackWindow';
  return annotationOf(observed.current, SERVED_UNTIL) === undefined ? 'fullPromotion' : 'fastRollback';
}
