// `status.duration`: when an update began and ended, how it ended, and how long it waited for people.
import { formatTime, parseTime } from '../../api/time.ts';
import type { Rollout, RolloutDuration, RolloutStatus } from '../../api/types.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { type Control, FULL_PROMOTION, isPromoted, whyGatesWereSkipped } from '../release/control.ts';

/** Whether the Rollout is paused in a way that only a user can end. */
export function needsAUser(
  rollout: Rollout,
  status: Pick<RolloutStatus, 'pauseConditions' | 'currentStepIndex'>,
): boolean {
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const endsByItself = (reason: string): boolean =>
    reason === 'CanaryPauseStep'
      ? canary?.steps?.[status.currentStepIndex ?? 0]?.pause?.duration !== undefined
      : reason === 'BlueGreenPause' && blueGreen?.autoPromotionEnabled !== false;
  return rollout.spec.paused === true || (status.pauseConditions ?? []).some(({ reason }) => !endsByItself(reason));
}

/** A return to an earlier template in mid-update is how that update ends, so its clock runs on. */
function onNewRevision(observed: ObservedRollout, control: Control): RolloutDuration {
  const { current, stored, now } = observed;
  const { duration } = stored;
  const toStable = current.hash === stored.stableRS;
  if (duration !== undefined && duration.finishedAt === undefined && current.replicaSet !== undefined) {
    return { ...duration, completionStatus: toStable || control.promoteFull ? 'FastRolledBack' : 'RolledBack' };
  }
  // Making an abort final is no update.
  return toStable && duration !== undefined ? duration : { rolloutStartedAt: formatTime(now) };
}

function durationSoFar(observed: ObservedRollout, control: Control): RolloutDuration | undefined {
  if (control.began === 'revision') return onNewRevision(observed, control);
  const abortWasLifted = observed.stored.abortedAt !== undefined && control.abort === undefined;
  return abortWasLifted ? { rolloutStartedAt: formatTime(observed.now) } : observed.stored.duration;
}

export function nextDuration(observed: ObservedRollout, control: Control): RolloutDuration | undefined {
  const { stored, current, replicas, now } = observed;
  const duration = durationSoFar(observed, control);
  if (duration === undefined || duration.finishedAt !== undefined) return duration;

  const promoted = isPromoted(observed, control);
  const finished = control.abort !== undefined || (promoted && current.available >= replicas);
  const hurried = stored.promoteFull === true && whyGatesWereSkipped(observed) === FULL_PROMOTION;
  const ifPromoted = duration.completionStatus ?? (hurried ? 'FastPromoted' : 'Promoted');
  const completionStatus = control.abort !== undefined ? 'Aborted' : promoted ? ifPromoted : duration.completionStatus;
  const next = { ...duration, completionStatus, finishedAt: finished ? formatTime(now) : undefined };

  if (
    !finished &&
    needsAUser(observed.rollout, { pauseConditions: control.pauses, currentStepIndex: control.stepIndex })
  ) {
    return { ...next, manualPauseStartedAt: duration.manualPauseStartedAt ?? formatTime(now) };
  }
  const waited = Math.max(Math.floor((now - (parseTime(duration.manualPauseStartedAt) ?? now)) / 1000), 0);
  const total = (duration.totalManualPauseDurationSeconds ?? 0) + waited;
  return { ...next, manualPauseStartedAt: undefined, totalManualPauseDurationSeconds: total || undefined };
}
