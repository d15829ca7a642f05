import { DESIRED_REPLICAS, HASH_LABEL, REVISION, REVISION_HISTORY } from '../../api/keys.ts';
import type { KubeObject } from '../../api/objects.ts';
import { type ReadQuestion, targetOf } from '../../api/plan.ts';
import { REPLICA_SETS } from '../../api/resources.ts';
import type { CachedReplicaSet } from '../../pods/identity/cached-replica-set.ts';
import type { PodSummary } from '../../pods/pod-summary.ts';

/** One ReplicaSet with its pods, as decisions see it. */
export interface Side {
  readonly name: string;
  readonly hash: string;
  readonly revision: number;
  /** Absent until it has been created. */
  readonly replicaSet?: CachedReplicaSet;
  readonly size: number;
  /** The least that any cache says, since they lag one another. */
  readonly available: number;
  /** Whether its status is for its present spec. */
  readonly observed: boolean;
  /** Without those that are leaving. */
  readonly pods: readonly PodSummary[];
}

export function hashOf(object: KubeObject): string {
  return object.metadata.labels?.[HASH_LABEL] ?? '';
}

function wholeNumber(text: string | undefined): number | undefined {
  return text !== undefined && /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

export function revisionOf(object: KubeObject): number {
  return wholeNumber(object.metadata.annotations?.[REVISION]) ?? 0;
}

export function annotationOf(side: Side, key: string): string | undefined {
  return side.replicaSet?.metadata.annotations?.[key];
}

export function sideOf(replicaSet: CachedReplicaSet, allPods: readonly PodSummary[] = []): Side {
  const size = replicaSet.spec.replicas ?? 1;
  const pods = allPods.filter((pod) => !pod.leaving);
  const ready = pods.filter((pod) => pod.ready).length;
  return {
    name: replicaSet.metadata.name,
    hash: hashOf(replicaSet),
    revision: revisionOf(replicaSet),
    replicaSet,
    size,
    available: Math.min(size, replicaSet.status?.availableReplicas ?? 0, ready),
    observed: (replicaSet.status?.observedGeneration ?? 0) >= (replicaSet.metadata.generation ?? 0),
    pods,
  };
}

/** The cache holds no pod specs. */
export function readWhole(replicaSet: CachedReplicaSet): ReadQuestion {
  return { kind: 'read', key: `whole/${replicaSet.metadata.uid}`, ...targetOf(REPLICA_SETS, replicaSet) };
}

export function unbornSide(name: string, hash: string, revision: number): Side {
  return { name, hash, revision, size: 0, available: 0, observed: true, pods: [] };
}

/** The Rollout's `replicas` when this side was last sized. */
export function sizedFor(side: Side, replicas: number): number {
  return wholeNumber(annotationOf(side, DESIRED_REPLICAS)) ?? replicas;
}

/** Its size, had it followed the change of `replicas` in proportion. */
export function rescaledSize(side: Side, replicas: number): number {
  const before = sizedFor(side, replicas);
  return before === 0 ? side.size : Math.ceil((side.size * replicas) / before);
}

/** Creation times have whole seconds. Within one second, the revision that each began with gives the order. */
export function createdBefore(a: Side, b: Side): boolean {
  const created = (side: Side): string => side.replicaSet?.metadata.creationTimestamp ?? '9';
  const firstRevision = (side: Side): number =>
    wholeNumber(annotationOf(side, REVISION_HISTORY)?.split(',')[0]) ??
    wholeNumber(annotationOf(side, REVISION)) ??
    side.revision;
  return created(a) === created(b) ? firstRevision(a) < firstRevision(b) : created(a) < created(b);
}

export function newestFirst(sides: readonly Side[]): Side[] {
  return sides.toSorted((a, b) => b.revision - a.revision);
}

export function sum<Item>(items: readonly Item[], amount: (item: Item) => number | undefined): number {
  return items.reduce((total, item) => total + (amount(item) ?? 0), 0);
}
