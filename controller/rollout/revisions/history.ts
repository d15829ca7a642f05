import { targetOf, type Write } from '../../api/plan.ts';
import { REPLICA_SETS } from '../../api/resources.ts';
import type { Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { createdBefore } from '../observe/revision.ts';

const DEFAULT_REVISION_HISTORY_LIMIT = 10;

/** Deletes the oldest ReplicaSets beyond the limit, if they are empty. Their runs go once they have. */
export function trimHistory({ rollout, old, specState }: ObservedRollout): Effects {
  const surplus = old.length - (rollout.spec.revisionHistoryLimit ?? DEFAULT_REVISION_HISTORY_LIMIT);
  if (specState.kind !== 'sound' || surplus <= 0) return {};
  const oldest = old.toSorted((a, b) => (createdBefore(a, b) ? -1 : 1)).slice(0, surplus);
  const writes = oldest.flatMap(({ name, replicaSet, size, observed }): Write[] => {
    if (replicaSet === undefined || size > 0 || !observed || (replicaSet.status?.replicas ?? 0) > 0) return [];
    const preconditions = { uid: replicaSet.metadata.uid };
    return [{ id: `history/${name}`, ...targetOf(REPLICA_SETS, replicaSet), verb: 'delete', preconditions }];
  });
  return { writes };
}
