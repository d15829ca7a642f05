// The crash-loop hold: a pod that keeps crashing may be Ready in between, and must not carry a release forward.
import { HELD_SINCE } from '../../api/keys.ts';
import { earliest, warning } from '../../api/plan.ts';
import { waiver } from '../../api/policy.ts';
import { type AbortCause, isOnTrial, type Release } from '../../api/release/release.ts';
import { formatTime, parseTime } from '../../api/time.ts';
import { nameContainer } from '../../pods/blocker.ts';
import { crashLoopOf } from '../../pods/crash-loop.ts';
import { explainPods } from '../../pods/explain-pods.ts';
import type { Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf } from '../observe/revision.ts';
import { meetsThreshold } from '../spec/spec.ts';

export interface Hold {
  /** The current revision's available pods, less those that are held. */
  readonly available: number;
  /** Present while held pods keep the release from going on. */
  readonly since?: number;
  readonly effects: Effects;
}

export function assessHold(observed: ObservedRollout, release: Release): Hold {
  const { current, settings, rollout, now } = observed;
  const released: Hold = {
    available: current.available,
    effects: { changes: [{ name: current.name, annotations: { [HELD_SINCE]: null } }] },
  };
  if (!isOnTrial(release) || settings.crashLoop === 'ignore') return released;
  const loops = current.pods.map((pod) => crashLoopOf(pod, now));
  const heldPods = loops.filter((loop) => loop !== undefined).length;
  if (heldPods === 0) return released;
  if (!settings.policy.holdsCrashLoops) {
    const message = `revision ${current.number} would be held: a pod is crash-looping`;
    return { ...released, effects: { ...released.effects, notices: [waiver(message)] } };
  }

  const steadyPods = current.pods.filter((pod, index) => pod.ready && loops[index] === undefined).length;
  const available = Math.min(current.available, steadyPods);
  const wakeAt = earliest(...loops.map((loop) => loop?.until));
  const threshold = rollout.spec.strategy?.canary?.replicaProgressThreshold;
  if (meetsThreshold(current.size - heldPods, current.size, threshold)) {
    return { available, effects: { ...released.effects, wakeAt } };
  }

  const [revision, time] = annotationOf(current, HELD_SINCE)?.split(' ') ?? [];
  const since = (revision === String(current.number) ? parseTime(time) : undefined) ?? now;
  const annotations = { [HELD_SINCE]: `${current.number} ${formatTime(since)}` };
  const notice = warning('RolloutHeld', `Revision ${current.number} is held: ${explainPods(current.pods, now).text}`);
  return { available, since, effects: { changes: [{ name: current.name, annotations }], notices: [notice], wakeAt } };
}

/** The cause of an abort under `outrider/abort-after-restarts`, if there is one. */
export function tooManyRestarts(observed: ObservedRollout, release: Release): AbortCause | undefined {
  const limit = observed.settings.abortAfterRestarts;
  if (limit === 0 || !isOnTrial(release)) return undefined;
  for (const pod of observed.current.pods) {
    const container = pod.containers.find(({ restarts }) => restarts >= limit);
    if (container === undefined) continue;
    const times = container.restarts === 1 ? 'once' : `${container.restarts} times`;
    const detail = `${nameContainer(container)} of pod ${pod.metadata.name} restarted ${times} (the limit is ${limit})`;
    return { kind: 'restarts', detail };
  }
  return undefined;
}
