import { Histogram, type Registry } from 'prom-client';
import { parseTime } from '../../api/time.ts';
import type { Rollout, RolloutDuration } from '../../api/types.ts';
import type { ChangeListener } from '../../kube/store.ts';

/** The release that this status change ends, if any. One that is superseded never gets an end time in status. */
function endedBetween(earlier: RolloutDuration | undefined, later: RolloutDuration = {}): RolloutDuration | undefined {
  const same = earlier?.rolloutStartedAt === later.rolloutStartedAt;
  if (later.finishedAt !== undefined) return same && earlier?.finishedAt === later.finishedAt ? undefined : later;
  if (same || earlier === undefined || earlier.finishedAt !== undefined) return undefined;
  const pausedMs = (parseTime(later.rolloutStartedAt) ?? NaN) - (parseTime(earlier.manualPauseStartedAt) ?? NaN);
  return {
    rolloutStartedAt: earlier.rolloutStartedAt,
    finishedAt: later.rolloutStartedAt,
    totalManualPauseDurationSeconds: (earlier.totalManualPauseDurationSeconds ?? 0) + (pausedMs / 1000 || 0),
    completionStatus: 'Superseded',
  };
}

/** Returns the listener that records each release as its status says that it has finished. */
export function releaseDurations(registry: Registry): ChangeListener<Rollout> {
  const histogram = (name: string, help: string, buckets: number[]): Histogram =>
    new Histogram({ name, help, buckets, labelNames: ['status'], registers: [registry] });
  const whole = histogram(
    'rollout_duration_seconds',
    'How long releases took.',
    [30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 28800],
  );
  const moving = histogram(
    'rollout_progression_duration_seconds',
    'How long releases took, without manual pauses.',
    [30, 60, 120, 300, 600, 900, 1800, 3600],
  );
  const paused = histogram(
    'rollout_manual_pause_duration_seconds',
    'How long releases waited for a person.',
    [0, 60, 300, 600, 1800, 3600, 7200, 14400, 28800],
  );

  return (before, after) => {
    const duration = before && after && endedBetween(before.status?.duration, after.status?.duration);
    if (duration === undefined) return;
    const seconds = ((parseTime(duration.finishedAt) ?? NaN) - (parseTime(duration.rolloutStartedAt) ?? NaN)) / 1000;
    const pausedSeconds = duration.totalManualPauseDurationSeconds ?? 0;
    if (!Number.isFinite(seconds + pausedSeconds)) return;
    const labels = { status: duration.completionStatus ?? '' };
    whole.observe(labels, seconds);
    moving.observe(labels, Math.max(seconds - pausedSeconds, 0));
    paused.observe(labels, pausedSeconds);
  };
}
