// `restartAt`: pods older than that time are evicted, a few at once, and their ReplicaSets replace them. Where no pod
// may be missing, the ReplicaSet runs a spare one meanwhile.
import { targetOf, type Write } from '../../api/plan.ts';
import { waiver } from '../../api/policy.ts';
import { PODS } from '../../api/resources.ts';
import { parseTime } from '../../api/time.ts';
import type { Rollout } from '../../api/types.ts';
import type { PodSummary } from '../../pods/pod-summary.ts';
import { combine, type Effects, type ReplicaSetChange } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { type Revision, sum } from '../observe/revision.ts';
import { type ReleaseState, restartOf } from '../release/state.ts';
import { updateLimits } from '../spec/spec.ts';
import { duePods } from './restart-record.ts';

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

interface Step {
  readonly evicted: readonly PodSummary[];
  /** The revision that is to run a spare pod. */
  readonly spareIn?: Revision;
  readonly waived?: boolean;
}

/** The next of one revision's ready pods to go. */
function nextStep(observed: ObservedRollout, revision: Revision, due: readonly PodSummary[]): Step {
  const { rollout, revisions, replicas, settings } = observed;
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const { surge, unavailable } = updateLimits(canary ?? blueGreen ?? {}, replicas);
  // With 10 replicas of which 2 may be unavailable, 10 available pods allow 2 evictions and 9 allow 1.
  const total = sum(revisions, ({ size }) => size);
  const needed = Math.max(replicas, total) - Math.max(unavailable, 1);
  const budget = Math.max(sum(revisions, ({ available }) => available) - needed, 0);

  // A Service or a weight may depend on this revision alone, so it keeps a pod unless the limits rule that out.
  const keepsOne = surge > 0 && unavailable < replicas;
  const addsFirst = keepsOne && (unavailable === 0 || revision.size === 1);
  if (!settings.policy.keepsServingPods) return { evicted: due.slice(0, budget), waived: addsFirst };
  if (addsFirst) return { evicted: spareIsAvailable(revision) ? due.slice(0, 1) : [], spareIn: revision };
  return { evicted: due.slice(0, keepsOne ? Math.min(budget, Math.max(revision.available - 1, 0)) : budget) };
}

function spareIsAvailable({ size, spare, pods, replicaSet }: Revision): boolean {
  const ready = pods.filter((pod) => pod.ready).length;
  return spare > 0 && Math.min(replicaSet?.status?.availableReplicas ?? 0, ready) > size;
}

/** A ReplicaSet that shrinks before it has noticed the last eviction would remove a pod that serves. */
function dropSpares({ revisions }: ObservedRollout, except?: Revision): ReplicaSetChange[] {
  const hasNoticed = ({ size, pods, replicaSet }: Revision): boolean =>
    pods.length > size || (replicaSet?.status?.replicas ?? 0) <= size;
  return revisions
    .filter((it) => it.spare > 0 && it !== except && hasNoticed(it))
    .map(({ name }) => ({ name, spare: 0 }));
}

function evict(pod: PodSummary): Write {
  return { id: `evict/${pod.metadata.name}`, ...targetOf(PODS, pod), verb: 'evict', tolerate: [429] };
}

/** `resizing` says that this pass changes a size, after which the counts of available pods no longer hold. */
export function planRestart(observed: ObservedRollout, state: ReleaseState, resizing: boolean): Restart {
  const { rollout, stored, revisions, current, stable, old, now } = observed;
  const { restartAt } = rollout.spec;
  const idle = { restartedAt: stored.restartedAt, effects: { changes: dropSpares(observed) } };
  if (!restartIsPending(rollout, stored.restartedAt) || observed.specState.kind !== 'sound') return idle;
  const at = Math.floor((parseTime(restartAt) ?? 0) / 1000) * 1000;
  if (now < at) return { ...idle, effects: { ...idle.effects, wakeAt: at } };
  // A new revision replaces every pod anyway.
  if (restartOf(state) === 'newRevision' && current.size === 0) return { ...idle, restartedAt: restartAt };

  const due = [...new Set([stable, current, ...old])].map((it) => ({ revision: it, ...duePods(observed, it, at) }));
  const isDone = due.every(({ pods, isFinal }) => isFinal && pods.length === 0);
  if (isDone && revisions.every(({ spare }) => spare === 0)) return { ...idle, restartedAt: restartAt };
  const waiting = { changes: due.flatMap(({ record }) => record ?? []), wakeAt: now + RETRY_MS };
  if (resizing) return { ...idle, effects: waiting };

  const next = due.find(({ revision, pods }) => revision.size > 0 && pods.some((pod) => pod.ready));
  const ready = next?.pods.filter((pod) => pod.ready).sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  const { evicted = [], spareIn, waived } = next && ready ? nextStep(observed, next.revision, ready) : {};
  const unready = due.flatMap(({ pods }) => pods.filter((pod) => !pod.ready));
  const effects = combine(waiting, {
    changes: [...dropSpares(observed, spareIn), ...(spareIn ? [{ name: spareIn.name, spare: 1 }] : [])],
    writes: [...unready, ...evicted].map(evict),
    notices: waived ? [waiver('the restart would add a pod before it evicts one')] : [],
  });
  return { ...idle, effects };
}
