// `restartAt`: pods older than that time are evicted, a few at once, and their ReplicaSets replace them.
import { targetOf, type Write } from '../../api/plan.ts';
import { PODS } from '../../api/resources.ts';
import { parseTime } from '../../api/time.ts';
import type { Rollout } from '../../api/types.ts';
import type { Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { sum } from '../observe/revision.ts';
import { type ReleaseState, restartOf } from '../release/state.ts';
import { updateLimits } from '../spec/spec.ts';

/** Nothing that is watched says when a PodDisruptionBudget allows an eviction again. */
const RETRY_MS = 5000;

export interface Restart {
  readonly restartedAt?: string;
  readonly effects: Effects;
}

export function restartIsPending(rollout: Rollout, restartedAt: string | undefined): boolean {
  const at = parseTime(rollout.spec.restartAt);
  return at !== undefined && Math.floor(at / 1000) !== Math.floor((parseTime(restartedAt) ?? NaN) / 1000);
}

/** `resizing` says that this pass changes a size, after which the counts of available pods no longer hold. */
export function planRestart(observed: ObservedRollout, state: ReleaseState, resizing: boolean): Restart {
  const { rollout, stored, revisions, current, stable, old, replicas, now } = observed;
  const { restartAt, strategy } = rollout.spec;
  const unchanged = { restartedAt: stored.restartedAt, effects: {} };
  if (!restartIsPending(rollout, stored.restartedAt) || observed.specState.kind !== 'sound') return unchanged;
  const at = Math.floor((parseTime(restartAt) ?? 0) / 1000) * 1000;
  if (now < at) return { ...unchanged, effects: { wakeAt: at } };
  // A new revision replaces every pod anyway.
  if (restartOf(state) === 'newRevision' && current.size === 0) return { restartedAt: restartAt, effects: {} };

  const due = [...new Set([stable, current, ...old])].flatMap((revision) =>
    revision.pods
      .filter((pod) => (parseTime(pod.metadata.creationTimestamp) ?? 0) < at)
      .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)),
  );
  const podsAreKnown = revisions.every(
    (revision) => revision.pods.length >= (revision.replicaSet?.status?.replicas ?? 0),
  );
  if (due.length === 0 && podsAreKnown) return { restartedAt: restartAt, effects: {} };
  if (resizing) return { ...unchanged, effects: { wakeAt: now + RETRY_MS } };

  // With 10 replicas of which 2 may be unavailable, 10 available pods allow 2 evictions and 9 allow 1.
  const mayBeDown = Math.max(updateLimits(strategy?.canary ?? strategy?.blueGreen ?? {}, replicas).unavailable, 1);
  const needed =
    Math.max(
      replicas,
      sum(revisions, (revision) => revision.size),
    ) - mayBeDown;
  const budget = Math.max(sum(revisions, (revision) => revision.available) - needed, 0);
  const evicted = [...due.filter((pod) => !pod.ready), ...due.filter((pod) => pod.ready).slice(0, budget)];
  const writes = evicted.map((pod): Write => ({
    id: `evict/${pod.metadata.name}`,
    ...targetOf(PODS, pod),
    verb: 'evict',
    tolerate: [429],
  }));
  return { ...unchanged, effects: { writes, wakeAt: now + RETRY_MS } };
}
