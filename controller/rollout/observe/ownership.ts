// Adoption and release of ReplicaSets, by the Rollout's selector.
import { controllerOf, controllerReference, isControlledBy, type OwnerReference } from '../../api/objects.ts';
import { answerTo, type ReadQuestion, targetOf, type Write } from '../../api/plan.ts';
import { REPLICA_SETS, ROLLOUTS } from '../../api/resources.ts';
import { selectorMatches } from '../../api/selector.ts';
import type { LabelSelector, Rollout } from '../../api/types.ts';
import type { CachedReplicaSet } from '../../pods/identity/cached-replica-set.ts';
import type { Effects } from './effects.ts';
import type { RolloutSnapshot } from './snapshot.ts';

export interface Claim {
  readonly owned: readonly CachedReplicaSet[];
  /** While orphans wait, the Rollout cannot know which of its ReplicaSets exist. */
  readonly adopting: boolean;
  readonly effects: Effects;
}

function setOwners(replicaSet: CachedReplicaSet, ownerReferences: readonly OwnerReference[]): Write {
  const { name, resourceVersion } = replicaSet.metadata;
  const patch = { metadata: { resourceVersion, ownerReferences } };
  return { id: `owner/${name}`, ...targetOf(REPLICA_SETS, replicaSet), verb: 'patch', patch, tolerate: [404] };
}

/** Without a selector that can be trusted, nothing changes hands. */
export function claimReplicaSets(snapshot: RolloutSnapshot, selector: LabelSelector | undefined): Claim {
  const { rollout } = snapshot;
  const living = snapshot.replicaSets.filter(({ metadata }) => metadata.deletionTimestamp === undefined);
  const controlled = living.filter((replicaSet) => isControlledBy(replicaSet, rollout));
  if (selector === undefined) return { owned: controlled, adopting: false, effects: {} };

  const matches = ({ metadata }: CachedReplicaSet): boolean => selectorMatches(selector, metadata.labels);
  const ownersOf = ({ metadata }: CachedReplicaSet): OwnerReference[] =>
    (metadata.ownerReferences ?? []).filter(({ uid }) => uid !== rollout.metadata.uid);
  const releases = controlled.filter((it) => !matches(it)).map((it) => setOwners(it, ownersOf(it)));
  const orphans = living.filter((replicaSet) => controllerOf(replicaSet) === undefined && matches(replicaSet));
  const owned = controlled.filter(matches);
  if (orphans.length === 0) return { owned, adopting: false, effects: { writes: releases } };

  // After `kubectl delete --cascade=orphan`, adopting from a stale cache would hand the pods to the garbage collector.
  const key = `adopt/${orphans.map(({ metadata }) => `${metadata.uid}@${metadata.resourceVersion}`).join()}`;
  const question: ReadQuestion = { kind: 'read', key, ...targetOf(ROLLOUTS, rollout) };
  const answer = answerTo<Rollout | undefined>(snapshot, question);
  const fresh = answer?.ok === true ? answer.value?.metadata : undefined;
  const alive = fresh !== undefined && fresh.uid === rollout.metadata.uid && fresh.deletionTimestamp === undefined;
  const adoptions = orphans.map((it) => setOwners(it, [...ownersOf(it), controllerReference(rollout, 'Rollout')]));
  return {
    owned,
    adopting: true,
    effects: { writes: alive ? [...releases, ...adoptions] : [], questions: [question] },
  };
}
