import { expect } from 'chai';
import { fewestWindows } from '../../../../controller/analysis/compare/sequential-test.ts';
import { readComparison } from '../../../../controller/analysis/compare/settings.ts';
import { endingOf, simulateReleases, tally } from '../../../../controller/analysis/compare/simulate.ts';
import { CRITERIA, JUDGES, traffic } from '../../../../hack/bench/compare/cases.ts';
import { comparison } from '../../../support/comparison.ts';

const window = (bad, total, stableBad, stableTotal) => ({
  canary: { bad, total },
  stable: { bad: stableBad, total: stableTotal },
});
const repeat = (times, ...windows) => new Array(times).fill(windows).flat();

describe('the sequential test', () => {
  const cases: [name: string, windows: object[], want: string, criteria?: object][] = [
    ['fails a disaster in its first window, below minSamples too', [window(20, 20, 4, 380)], 'Failed 1'],
    ['does not take two failed requests for a disaster', [window(2, 2, 0, 38)], 'Inconclusive 1'],
    ['does not blame the canary for an outage of both sides', repeat(5, window(90, 100, 900, 1000)), 'Inconclusive 5'],
    ['passes no sooner than the fewest windows', repeat(9, window(0, 5000, 900, 5000)), 'Successful 6'],
    ['passes a service without errors by the negligible rate', repeat(40, window(0, 500, 0, 500)), 'Successful 17'],
    ['does not if no rate is negligible', repeat(40, window(0, 500, 0, 500)), 'Inconclusive 40', { negligibleRate: 0 }],
    ['passes nothing without requests', repeat(40, window(0, 0, 50, 5000)), 'Inconclusive 40'],
    ['cannot judge a ratio without stable', repeat(40, window(50, 5000, 0, 0)), 'Inconclusive 40'],
    ['waits for minSamples', repeat(40, window(0, 100, 50, 100)), 'Successful 20', { minSamples: 2000 }],
    [
      'does not pass a canary that is mostly better, and worse in sum',
      repeat(8, window(900, 5000, 50, 5000), ...repeat(9, window(20, 5000, 50, 5000))),
      'Inconclusive 80',
    ],
  ];
  for (const [name, windows, want, criteria] of cases) {
    it(name, () => {
      expect(Object.values(endingOf(windows, { ...CRITERIA, ...criteria })).join(' ')).to.equal(want);
    });
  }

  it("has the benchmark's criteria by default, and shares the risk among a run's comparisons", () => {
    const { risk, ...rest } = CRITERIA;
    const [alone, paired] = [1, 2].map((n) => readComparison(comparison(), repeat(n, comparison())).comparison);
    expect(alone).to.include(rest);
    expect(alone.risk).to.be.closeTo(risk, 1e-9);
    expect([alone, paired].map(fewestWindows)).to.deep.equal([6, 7]);
  });

  function shares(given, judge = JUDGES.comparison, releases = 300) {
    const endings = simulateReleases(given, releases, 7).map((windows) => judge(windows, given));
    return { failed: tally(endings, 'Failed').share, passed: tally(endings, 'Successful').share };
  }

  for (const burstiness of [0, 0.5, 1]) {
    it(`fails at most 5% of harmless canaries with bursts of σ ${burstiness}, unlike a repeated z-test`, () => {
      expect(shares(traffic(5000, 0.01, 0.01, burstiness)).failed).to.be.at.most(0.05);
      expect(shares(traffic(5000, 0.01, 0.01, burstiness), JUDGES.zTest).failed).to.be.above(0.2);
    });
  }

  it('passes harmless canaries, and fails those with twice the errors', () => {
    expect(shares(traffic(5000, 0.01, 0.01)).passed).to.be.at.least(0.95);
    expect(shares(traffic(5000, 0.01, 0.02)).failed).to.be.at.least(0.95);
  });

  it('passes at most 5% of canaries at the edge of what is tolerated, however rare their errors', () => {
    for (const requests of [200, 600]) {
      const long = { ...traffic(requests, 0.01, 0.015), shares: new Array(200).fill(0.05) };
      expect(shares(long, JUDGES.comparison, 1000).passed, `${requests} requests`).to.be.at.most(0.05);
    }
  });
});
