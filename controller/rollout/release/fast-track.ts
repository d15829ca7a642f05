// When a revision may become stable without passing its gates.
import { SCALE_DOWN_DEADLINE, SERVED_UNTIL } from '../../api/keys.ts';
import type { FastTrackReason } from '../../api/release/release.ts';
import { parseTime } from '../../api/time.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf, createdBefore } from '../observe/revision.ts';

/** The target was created before stable, with fewer than `revisions` ReplicaSets between the two. */
export function insideRollbackWindow({ rollout, current, stable, old }: ObservedRollout): boolean {
  const revisions = rollout.spec.rollbackWindow?.revisions ?? 0;
  if (revisions <= 0 || current.replicaSet === undefined || !createdBefore(current, stable)) return false;
  const between = old.filter((revision) => createdBefore(current, revision) && createdBefore(revision, stable));
  return between.length < revisions;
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
