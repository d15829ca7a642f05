// When a revision may become stable without passing its gates.
import { isSameSource, readConfigRecord } from '../../api/config-records.ts';
import { SCALE_DOWN_DEADLINE, SERVED_UNTIL } from '../../api/keys.ts';
import type { FastTrackReason } from '../../api/release/release.ts';
import { provenFirst } from '../../api/release/revision-record.ts';
import { parseTime } from '../../api/time.ts';
import { configUsedBy } from '../../pods/config-references.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf, createdBefore } from '../observe/revision.ts';
import { versionedSources } from '../spec/config-sources.ts';

/** Its pods read a source of which stable has a copy. That the revision once served says nothing of what is in it now. */
function leavesCopies({ rollout, stable, matched }: ObservedRollout): boolean {
  const copied = stable.replicaSet && readConfigRecord(stable.replicaSet);
  if (copied === undefined || matched === undefined) return false;
  const versioned = versionedSources(rollout, matched.template);
  return configUsedBy(matched.template).some(
    (source) => !versioned.includes(source) && copied.some((it) => isSameSource(it, source)),
  );
}

/** Argo Rollouts goes by age: the target was created before stable, with fewer than `size` ReplicaSets between the two. */
function isRecentlyCreated({ current, stable, old }: ObservedRollout, size: number): boolean {
  const between = old.filter((revision) => createdBefore(current, revision) && createdBefore(revision, stable));
  return createdBefore(current, stable) && between.length < size;
}

/** The target is one of the last `rollbackWindow.revisions` revisions that were stable before the present one. */
export function insideRollbackWindow(observed: ObservedRollout): boolean {
  const { rollout, current, stable, old, settings } = observed;
  const size = rollout.spec.rollbackWindow?.revisions ?? 0;
  if (size <= 0 || current.replicaSet === undefined || current === stable || leavesCopies(observed)) return false;
  if (!settings.policy.rollbacksNeedProof) return isRecentlyCreated(observed, size);
  return provenFirst([current, ...old])
    .slice(0, size)
    .includes(current);
}

/** Blue-green, back to a former stable that is still up. An abandoned preview has a deadline too, but passed no gate. */
export function returnsToWaitingStable(observed: ObservedRollout): boolean {
  const { rollout, current, now } = observed;
  if (leavesCopies(observed)) return false;
  const deadline = annotationOf(current, SCALE_DOWN_DEADLINE);
  const served = deadline !== undefined && annotationOf(current, SERVED_UNTIL) === deadline;
  return rollout.spec.strategy?.blueGreen !== undefined && served && (parseTime(deadline) ?? 0) > now;
}

export function fastTrackReason(observed: ObservedRollout): FastTrackReason {
  if (insideRollbackWindow(observed)) return 'rollbackWindow';
  return annotationOf(observed.current, SERVED_UNTIL) === undefined ? 'fullPromotion' : 'fastRollback';
}
