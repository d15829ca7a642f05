import type { Rollout } from '../../api/types.ts';
import type { Priority } from '../../kube/queue.ts';

/** Tells a user's action from an edit, and both from the echo of the controller's own writes. */
export function rolloutPriority(before: Rollout, after: Rollout, ours: boolean): Priority {
  const [was, is] = [before.status ?? {}, after.status ?? {}];
  const aborted = !was.abort !== !is.abort && (is.abort === true || !ours);
  const promoted = is.promoteFull === true && !was.promoteFull;
  // The controller clears `controllerPause` with the conditions, and a user leaves it.
  const resumed = Boolean(was.pauseConditions?.length && !is.pauseConditions?.length && is.controllerPause);
  const skipped = !ours && was.currentStepIndex !== is.currentStepIndex;
  if (aborted || promoted || resumed || skipped || !before.spec.paused !== !after.spec.paused) return 'action';
  return before.metadata.generation === after.metadata.generation ? 'change' : 'edit';
}

/** The same for a Rollout that nobody watched change: what was done to it shows only in what is left unanswered. */
export function rolloutPriorityAtStart({ metadata, spec, status = {} }: Rollout): Priority {
  const abortedOrRetried = (status.abort === true) !== (status.abortedAt !== undefined);
  const resumed = status.controllerPause === true && !status.pauseConditions?.length;
  const edited = String(status.observedGeneration) !== String(metadata.generation);
  if (abortedOrRetried || resumed || status.promoteFull || (edited && spec.paused)) return 'action';
  if (edited) return 'edit';
  return status.phase === 'Healthy' ? 'routine' : 'change';
}
