// Prints the table of docs/compare.md. It is seeded, so every run gives the same figures.
import { simulateReleases, tally } from '../../../controller/analysis/compare/simulate.ts';
import { percentOf } from '../../../controller/analysis/compare/wording.ts';
import { CASES, JUDGES } from './cases.ts';

const RELEASES = 2000;
const HEADER = [
  ...['Requests', 'Stable', 'Canary', 'Bursts'],
  ...['Failed', 'Passed', 'Median window', 'Threshold failed', 'z-test failed'],
];

const rows = CASES.map((traffic, index) => {
  const releases = simulateReleases(traffic, RELEASES, index + 1);
  const [ours = [], ...others] = Object.values(JUDGES).map((judge) => releases.map((it) => judge(it, traffic)));
  const [failed, passed] = [tally(ours, 'Failed'), tally(ours, 'Successful')];
  const shares = (...tallies: { share: number }[]): string[] => tallies.map((it) => `${(100 * it.share).toFixed(1)}%`);
  return [
    traffic.requests.toLocaleString('en'),
    ...[traffic.stableRate, traffic.canaryRate].map(percentOf),
    traffic.burstiness ? `σ ${traffic.burstiness}` : 'none',
    ...shares(failed, passed),
    (failed.share > passed.share ? failed : passed).windows ?? '-',
    ...shares(...others.map((endings) => tally(endings, 'Failed'))),
  ];
});
for (const row of [HEADER, HEADER.map(() => '---'), ...rows]) console.log(`| ${row.join(' | ')} |`);
