import { isFinal } from '../../analysis/phase.ts';
import { readConfigRecord } from '../../api/config-records.ts';
import { HASH_LABEL } from '../../api/keys.ts';
import { targetOf, type Write } from '../../api/plan.ts';
import { provenFirst } from '../../api/release/revision-record.ts';
import { REPLICA_SETS } from '../../api/resources.ts';
import type { Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { createdBefore, newestFirst, type Revision } from '../observe/revision.ts';

const DEFAULT_REVISION_HISTORY_LIMIT = 10;

const REJECTIONS_KEPT = 5;

/** The revision that a rollback would return to, and the latest rejections, whatever the limit. */
function remembered({ old, settings: { policy } }: ObservedRollout): Revision[] {
  const rejected = newestFirst(old.filter(({ rejection }) => rejection !== undefined));
  return [
    ...provenFirst(old).slice(0, policy.rollbacksNeedProof ? 1 : 0),
    ...rejected.slice(0, policy.keepsRejections ? REJECTIONS_KEPT : 0),
  ];
}

/** A revision's copies go with it, and a pin or the pods of an Experiment may still need them. */
function lendsCopies({ config, snapshot }: ObservedRollout, { hash, replicaSet }: Revision): boolean {
  if (config?.needed.includes(hash)) return true;
  if (replicaSet === undefined || readConfigRecord(replicaSet) === undefined) return false;
  return snapshot.experiments.some(
    ({ spec, status }) =>
      (!isFinal(status?.phase) || status?.templateStatuses?.some(({ replicas }) => replicas > 0)) &&
      spec.templates.some(({ template }) => template.metadata?.labels?.[HASH_LABEL] === hash),
  );
}

/** Deletes the oldest ReplicaSets beyond the limit, if they are empty. Their runs go once they have. */
export function trimHistory(observed: ObservedRollout): Effects {
  const { rollout, old, specState } = observed;
  const surplus = old.length - (rollout.spec.revisionHistoryLimit ?? DEFAULT_REVISION_HISTORY_LIMIT);
  if (specState.kind !== 'sound' || surplus <= 0) return {};
  const oldest = old.toSorted((a, b) => (createdBefore(a, b) ? -1 : 1)).slice(0, surplus);
  // A record that is being written is not in the cache yet, and its revision is still the one that status names.
  const named = [observed.stored.currentPodHash, observed.stored.stableRS];
  const kept = remembered(observed);
  const expired = oldest.filter(
    (revision) => !kept.includes(revision) && !named.includes(revision.hash) && !lendsCopies(observed, revision),
  );
  const writes = expired.flatMap(({ name, replicaSet, size, observed: isCounted }): Write[] => {
    if (replicaSet === undefined || size > 0 || !isCounted || (replicaSet.status?.replicas ?? 0) > 0) return [];
    const preconditions = { uid: replicaSet.metadata.uid };
    return [{ id: `history/${name}`, ...targetOf(REPLICA_SETS, replicaSet), verb: 'delete', preconditions }];
  });
  return { writes };
}
