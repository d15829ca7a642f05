// One row of the dashboard's list, from the Rollout alone.
import { readRelease } from '../../controller/api/release/read.ts';
import { pausesOf } from '../../controller/api/release/release.ts';
import { blamesPods, waitsAtZero, waitsForGroup } from '../../controller/api/release/wording.ts';
import { parsePauseDuration, parseTime } from '../../controller/api/time.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { containerViews } from './replica-set-view.ts';
import { rolloutSummary, type RolloutSummary } from './rollout-summary.ts';
import { whyOf } from './rollout-words.ts';

/** `held` is a release that waits for pods which are not getting ready. */
export type Standing =
  'degraded' | 'held' | 'approval' | 'frozen' | 'group' | 'paused' | 'atZero' | 'progressing' | 'healthy';

export interface RolloutRow extends RolloutSummary {
  readonly key: string;
  readonly standing: Standing;
  /** The message, for people. */
  readonly why: string;
  /** Those of app containers first. */
  readonly images: readonly string[];
  readonly pauseEndsAt?: number;
}

function standingOf({ status, message, awaitsApproval, underFreeze }: RolloutSummary): Standing {
  if (status === 'Degraded' || status === 'Unknown') return 'degraded';
  if (status === 'Healthy') return 'healthy';
  if (underFreeze && status === 'Paused') return 'frozen';
  if (waitsAtZero({ phase: status, message })) return 'atZero';
  if (blamesPods({ message })) return 'held';
  if (awaitsApproval) return 'approval';
  if (waitsForGroup({ phase: status, message })) return 'group';
  return status === 'Paused' ? 'paused' : 'progressing';
}

function pauseEnd(rollout: Rollout): number | undefined {
  const { release } = readRelease(rollout);
  const [pause] = pausesOf(release);
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const written =
    pause?.reason === 'CanaryPauseStep'
      ? canary?.steps?.[release.stepIndex ?? 0]?.pause?.duration
      : blueGreen?.autoPromotionSeconds;
  const end = (parseTime(pause?.startTime) ?? NaN) + (parsePauseDuration(written ?? '') ?? NaN);
  return Number.isNaN(end) ? undefined : end;
}

/** Never throws, like the summary. */
export function rolloutRow(rollout: Rollout, summary = rolloutSummary(rollout)): RolloutRow {
  const key = `${summary.namespace}/${summary.name}`;
  const row = { ...summary, key, standing: standingOf(summary), why: String(summary.message ?? ''), images: [] };
  try {
    const images = containerViews(rollout.spec.template).map(({ image }) => String(image));
    const timed = summary.status === 'Paused' && !summary.awaitsApproval && !summary.underFreeze;
    return { ...row, why: whyOf(rollout, summary), images, pauseEndsAt: timed ? pauseEnd(rollout) : undefined };
  } catch {
    return row;
  }
}
