// `status.duration`: when an update began and ended, how it ended, and how long it waited for people.
import { needsAUser } from '../../api/release/read.ts';
import type { Release } from '../../api/release/release.ts';
import { formatTime, parseTime } from '../../api/time.ts';
import type { RolloutDuration } from '../../api/types.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { fastTrackReason } from '../release/fast-track.ts';
import { type ReleaseState, restartOf } from '../release/state.ts';

/** A return to an earlier template in mid-update is how that update ends, so its clock runs on. */
function onNewRevision(observed: ObservedRollout, release: Release): RolloutDuration {
  const { current, stored, now } = observed;
  const { duration } = stored;
  const toStable = current.hash === stored.stableRS;
  if (duration !== undefined && duration.finishedAt === undefined && current.replicaSet !== undefined) {
    return {
      ...duration,
      completionStatus: toStable || release.kind === 'fastTrack' ? 'FastRolledBack' : 'RolledBack',
    };
  }
  // Making an abort final is no update.
  return toStable && duration !== undefined ? duration : { rolloutStartedAt: formatTime(now) };
}

function durationSoFar(observed: ObservedRollout, state: ReleaseState): RolloutDuration | undefined {
  const { release } = state;
  if (restartOf(state) === 'newRevision') return onNewRevision(observed, release);
  const abortWasLifted =
    (observed.stored.abortedAt !== undefined || restartOf(state) === 'retry') && release.kind !== 'aborted';
  return abortWasLifted ? { rolloutStartedAt: formatTime(observed.now) } : observed.stored.duration;
}

export function nextDuration(observed: ObservedRollout, state: ReleaseState): RolloutDuration | undefined {
  const { release } = state;
  const { stored, current, replicas, now } = observed;
  const duration = durationSoFar(observed, state);
  if (duration === undefined || duration.finishedAt !== undefined) return duration;

  const promoted = release.kind === 'stable';
  const finished = release.kind === 'aborted' || (promoted && current.available >= replicas);
  const hurried = stored.promoteFull === true && fastTrackReason(observed) === 'fullPromotion';
  const ifPromoted = duration.completionStatus ?? (hurried ? 'FastPromoted' : 'Promoted');
  const completionStatus = release.kind === 'aborted' ? 'Aborted' : promoted ? ifPromoted : duration.completionStatus;
  const next = { ...duration, completionStatus, finishedAt: finished ? formatTime(now) : undefined };

  if (!finished && needsAUser(observed.rollout, release)) {
    return { ...next, manualPauseStartedAt: duration.manualPauseStartedAt ?? formatTime(now) };
  }
  const waited = Math.max(Math.floor((now - (parseTime(duration.manualPauseStartedAt) ?? now)) / 1000), 0);
  const total = (duration.totalManualPauseDurationSeconds ?? 0) + waited;
  const hasPaused = (duration.manualPauseStartedAt ?? duration.totalManualPauseDurationSeconds) !== undefined;
  return { ...next, manualPauseStartedAt: undefined, totalManualPauseDurationSeconds: hasPaused ? total : undefined };
}
