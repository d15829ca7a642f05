// Series for alerts: the releases that a freeze holds, and how long each approval has been awaited.
import { earliest } from '../../api/plan.ts';
import { endsByItself, readRelease } from '../../api/release/read.ts';
import { pausesOf } from '../../api/release/release.ts';
import { isUnderFreeze } from '../../api/release/wording.ts';
import { parseTime } from '../../api/time.ts';
import type { Rollout } from '../../api/types.ts';
import { Manager } from '../../manager/manager.ts';
import { gaugeOf } from '../../manager/metrics/exposition.ts';

export function addWaitMetrics({ caches, replica: { metrics, clock } }: Manager): void {
  const rollouts = (): Iterable<Rollout> => caches.rollouts.store.values();
  metrics.add(
    gaugeOf(
      rollouts,
      'outrider_rollout_under_freeze',
      '1 while a freeze holds the release of a Rollout.',
      ({ status }) => (isUnderFreeze(status) ? [[{}, 1]] : []),
    ),
    gaugeOf(
      rollouts,
      'outrider_rollout_awaiting_approval_seconds',
      'How long a release has waited for a person.',
      (rollout) => {
        const { release } = readRelease(rollout);
        const pauses = pausesOf(release).filter((pause) => !endsByItself(rollout, release, pause));
        const since = earliest(...pauses.map(({ startTime }) => parseTime(startTime)));
        return since === undefined || isUnderFreeze(rollout.status)
          ? []
          : [[{}, Math.floor((clock.now() - since) / 1000)]];
      },
    ),
  );
}
