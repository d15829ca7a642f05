// What keeps a release from going on, other than the pause that a promotion lifts.
import { HELD_SINCE } from '../../controller/api/keys.ts';
import { isControlledBy, type ReplicaSet } from '../../controller/api/objects.ts';
import { readFreezeExemption } from '../../controller/api/release/freeze-exemption.ts';
import { abortStands, readRelease } from '../../controller/api/release/read.ts';
import { isStopped } from '../../controller/api/release/release.ts';
import {
  abortCauseIn,
  detailOf,
  isUnderFreeze,
  waitsAtZero,
  waitsForGroup,
} from '../../controller/api/release/wording.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { crashLoopOf } from '../../controller/pods/crash-loop.ts';
import { explainPods } from '../../controller/pods/explain-pods.ts';
import type { PodSummary } from '../../controller/pods/pod-summary.ts';
import { summarizePod } from '../../controller/pods/summarize-pod.ts';
import type { Related } from './related.ts';
import { hashOf } from './replica-set-view.ts';
import { invalidSpecOf, isPromoted } from './rollout-health.ts';

type Workers = Pick<Related, 'replicaSets' | 'pods'>;

export function currentReplicaSet(rollout: Rollout, replicaSets: readonly ReplicaSet[]): ReplicaSet | undefined {
  return replicaSets.find((it) => isControlledBy(it, rollout) && hashOf(it) === rollout.status?.currentPodHash);
}

function currentPods(rollout: Rollout, { replicaSets, pods }: Workers): PodSummary[] {
  const current = currentReplicaSet(rollout, replicaSets);
  return current === undefined ? [] : pods.filter((pod) => isControlledBy(pod, current)).map(summarizePod);
}

/** The controller's mark is needed too, because its flags may have turned the hold off. */
export function isHeldByCrashLoop(rollout: Rollout, workers: Workers, now: number): boolean {
  const marked = currentReplicaSet(rollout, workers.replicaSets)?.metadata.annotations?.[HELD_SINCE] !== undefined;
  return marked && currentPods(rollout, workers).some((pod) => crashLoopOf(pod, now) !== undefined);
}

export function holdsOf(rollout: Rollout, workers: Workers, now: number): string[] {
  const invalid = invalidSpecOf(rollout);
  if (invalid !== undefined) return [`its spec is invalid: ${invalid}`];
  if (isPromoted(rollout)) return [];
  if (abortStands(readRelease(rollout))) return ['the update is aborted, until "retry rollout" starts it again'];
  if (isStopped(readRelease(rollout).release)) return [abortCauseIn(rollout.status ?? {}) ?? 'stopped with its group'];
  if (waitsForGroup(rollout.status)) return [`its group: ${detailOf(rollout.status ?? {})}`];
  if (waitsAtZero(rollout.status) && !rollout.status?.promoteFull) return ['replicas is 0, and its gates need pods'];
  if (isUnderFreeze(rollout.status) && !readFreezeExemption(rollout))
    return [`a freeze: ${detailOf(rollout.status ?? {})}`];

  // Someone who asks is told at once, without the patience that the status message has with a slow pod.
  const pods = currentPods(rollout, workers).map((pod) => ({ ...pod, readyChangedAt: -Infinity }));
  const { text } = explainPods(pods, now);
  return text === undefined ? [] : [text];
}
