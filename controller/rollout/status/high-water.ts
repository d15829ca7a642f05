// Only a new high is progress, or a pod whose readiness flips would put off the deadline for ever. Status holds just the
// latest counts, so when one falls, the best so far go into a record on the current ReplicaSet.
import { HIGH_WATER } from '../../api/keys.ts';
import type { RolloutStatus } from '../../api/types.ts';
import { isSuspension } from '../gates/suspension.ts';
import type { Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf } from '../observe/revision.ts';
import { isUnderway, restartOf } from '../release/state.ts';
import type { Decision } from '../strategies/decision.ts';

/** More is better in each. */
function countsOf({
  replicas = 0,
  updatedReplicas = 0,
  readyReplicas = 0,
  availableReplicas = 0,
}: RolloutStatus): number[] {
  return [updatedReplicas, readyReplicas, availableReplicas, updatedReplicas - replicas];
}

export interface PodProgress {
  readonly made: boolean;
  readonly effects: Effects;
}

export function assessPodProgress(observed: ObservedRollout, decision: Decision, next: RolloutStatus): PodProgress {
  const { stored, current, settings } = observed;
  const { release, hold, waitingFor } = decision;
  const keepsRecord =
    settings.policy.deadlineAlwaysComes &&
    isUnderway(observed, release) &&
    !isSuspension(waitingFor) &&
    restartOf(decision) === undefined;
  const place = `${current.number}/${release.stepIndex ?? 0}`;
  const [recordedAt, ...recorded] = (keepsRecord && annotationOf(current, HIGH_WATER)?.split(' ')) || [];
  const hasRecord = recordedAt === place;
  const best = countsOf(stored).map((count, at) => (hasRecord ? Math.max(count, Number(recorded[at]) || 0) : count));
  const [updated, ready, available, replaced] = countsOf(next).map((count, at) => count - (best[at] ?? 0));
  const rose = (change = 0): boolean => change > 0;
  // A held pod that turns Ready between two crashes is no progress.
  const made = rose(updated) || rose(replaced) || (hold.since === undefined && (rose(ready) || rose(available)));

  const fell = [updated, ready, available].some((change = 0) => change < 0);
  if (keepsRecord && (made || !fell)) return { made, effects: {} };
  const record = keepsRecord ? [place, ...best].join(' ') : null;
  return { made, effects: { changes: [{ name: current.name, annotations: { [HIGH_WATER]: record } }] } };
}
