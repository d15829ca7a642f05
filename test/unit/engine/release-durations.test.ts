import { expect } from 'chai';
import { Registry } from 'prom-client';
import { formatTime } from '../../../controller/api/time.ts';
import type { Rollout, RolloutDuration } from '../../../controller/api/types.ts';
import { releaseDurations } from '../../../controller/manager/metrics/release-durations.ts';

const at = (seconds: number): string => formatTime(seconds * 1000);
const withDuration = (duration: RolloutDuration): Rollout => ({ status: { duration } }) as Rollout;

describe('the release duration metrics', () => {
  const running = { rolloutStartedAt: at(100), manualPauseStartedAt: at(130), totalManualPauseDurationSeconds: 5 };
  const done = { rolloutStartedAt: at(100), finishedAt: at(160), completionStatus: 'Promoted' };
  const next = { rolloutStartedAt: at(200) };
  const cases: [name: string, before: RolloutDuration, after: RolloutDuration, sums: string[]][] = [
    ['count a release when it finishes', running, done, ['Promoted 60', 'Promoted 60', 'Promoted 0']],
    ['count it once', done, done, []],
    ['count nothing while it runs', running, running, []],
    ['count nothing when the next one begins after it', done, next, []],
    [
      'count one that is replaced, with its open pause',
      running,
      next,
      ['Superseded 100', 'Superseded 25', 'Superseded 75'],
    ],
  ];

  for (const [name, before, after, sums] of cases) {
    it(name, async () => {
      const registry = new Registry();
      releaseDurations(registry)(withDuration(before), withDuration(after));
      const found = [...(await registry.metrics()).matchAll(/_sum\{status="(\w+)"\} (\d+)/g)];
      expect(found.map(([, status, sum]) => `${status} ${sum}`)).to.deep.equal(sums);
    });
  }
});
