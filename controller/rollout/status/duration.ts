// `status.duration`: when an update began and ended, how it ended, and how long it waited for people.
import { formatTime, parseTime } from '../../api/time.ts';
import type { Rollout, RolloutDuration, RolloutStatus } from '../../api/types.ts';
import type { Situation } from '../observe/observed-rollout.ts';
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
function onNewRevision(situation: Situation, control: Control): RolloutDuration {
  const { current, stored, now } = situation;
  const { duration } = stored;
  const toStable = current.hash === stored.stableRS;
  if (duration !== undefined && duration.finishedAt === undefined && current.replicaSet !== undefined) {
    return { ...duration, completionStatus: toStable || control.promoteFull ? 'FastRolledBack' : 'RolledBack' };
  }
  // Making an abort final is no update.
  return toStable && duration !== undefined ? duration : { rolloutStartedAt: formatTime(now) };
}

function durationSoFar(situation: Situation, control: Control): RolloutDuration | undefined {
  if (control.began === 'revision') return onNewRevision(situation, control);
  const abortWasLifted = situation.stored.abortedAt !== undefined && control.abort === undefined;
  return abortWasLifted ? { rolloutStartedAt: formatTime(situation.now) } : situation.stored.duration;
}

export function nextDuration(situation: Situation, control: Control): RolloutDuration | undefined {
  const { stored, current, replicas, now } = situation;
  const duration = durationSoFar(situation, control);
  if (duration === undefined || duration.finishedAt !== undefined) return duration;

  const promoted = isPromoted(situation, control);
  const finished = control.abort !== undefined || (promoted && current.available >= replicas);
  const hurried = stored.promoteFull === true && whyGatesWereSkipped(situation) === FULL_PROMOTION;
  const ifPromoted = duration.completionStatus ?? (hurried ? 'FastPromoted' : 'Promoted');
  const completionStatus = control.abort !== undefined ? 'Aborted' : promoted ? ifPromoted : duration.completionStatus;
  const next = { ...duration, completionStatus, finishedAt: finished ? formatTime(now) : undefined };

  if (
    !finished &&
    needsAUser(situation.rollout, { pauseConditions: control.pauses, currentStepIndex: control.stepIndex })
  ) {
    return { ...next, manualPauseStartedAt: duration.manualPauseStartedAt ?? formatTime(now) };
  }
  const waited = Math.max(Math.floor((now - (parseTime(duration.manualPauseStartedAt) ?? now)) / 1000), 0);
  const total = (duration.totalManualPauseDurationSeconds ?? 0) + waited;
  return { ...next, manualPauseStartedAt: undefined, totalManualPauseDurationSeconds: total || undefined };
}
