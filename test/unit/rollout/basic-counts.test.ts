import { expect } from 'chai';
import fc from 'fast-check';
import { meetsThreshold, updateLimits } from '../../../controller/rollout/spec/spec.ts';
import { nextCounts, targetCounts } from '../../../controller/rollout/strategies/basic-counts.ts';

const pool = (text) => {
  const [size, available] = text.split('/').map(Number);
  return { size, available };
};

describe('targetCounts', () => {
  // prettier-ignore
  const rows = [
    [10, 0, '25%', 10, 0], [10, 1, '25%', 10, 1], [10, 5, '25%', 10, 1], [10, 5, 0, 9, 1], [10, 10, '25%', 9, 1],
    [10, 14, '25%', 9, 1], [10, 15, '25%', 9, 2], [10, 15, 0, 8, 2], [10, 25, '25%', 8, 3], [10, 33, '25%', 7, 3],
    [10, 95, '25%', 1, 10], [10, 99, 0, 1, 9], [10, 100, '25%', 0, 10], [5, 20, '25%', 4, 1], [5, 50, '25%', 3, 3],
    [5, 50, 0, 2, 3], [4, 10, '25%', 4, 1], [3, 50, '25%', 2, 2], [3, 50, 0, 1, 2], [2, 10, '25%', 2, 1],
    [2, 90, '25%', 1, 2], [1, 10, '25%', 1, 1], [1, 90, '25%', 1, 1], [1, 49, 0, 1, 0], [1, 50, 0, 0, 1],
    [100, 33, '25%', 67, 33], [0, 50, '25%', 0, 0],
    // Half a pod short of all, without surge: there is still a canary.
    [10, 95, 0, 1, 9], [5, 90, 0, 1, 4], [2, 75, 0, 1, 1],
  ];
  for (const [replicas, weight, maxSurge, stable, canary] of rows) {
    it(`splits ${replicas} at ${weight}% with surge ${maxSurge} into ${stable} and ${canary}`, () => {
      const { surge } = updateLimits({ maxSurge }, replicas);
      expect(targetCounts(replicas, weight, surge)).to.deep.equal({ stable, canary });
    });
  }

  it('leaves neither side empty between 1% and 99% when it may surge', () => {
    const property = fc.property(fc.integer({ min: 1, max: 300 }), fc.integer({ min: 1, max: 99 }), (count, weight) => {
      const { stable, canary } = targetCounts(count, weight, 1);
      return stable > 0 && canary > 0 && [count, count + 1].includes(stable + canary);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

describe('nextCounts', () => {
  // prettier-ignore
  const rows = [
    ['swaps one pod', 10, 10, 1, 1, '10/10', '0/0', [], [9, 1]],
    ['surges only', 10, 30, 3, 0, '10/10', '0/0', [], [10, 3]],
    ['shrinks stable by the canary pods that are available', 10, 30, 3, 0, '10/10', '3/1', [], [9, 3]],
    ['makes room first without surge', 10, 30, 0, 5, '10/10', '0/0', [], [7, 0]],
    ['fills the room that it made', 10, 30, 0, 5, '7/7', '0/0', [], [7, 3]],
    ['uses both default limits at once', 10, 100, 3, 2, '10/10', '0/0', [], [8, 3]],
    ['grows into the freed room', 10, 100, 3, 2, '8/8', '3/0', [], [8, 5]],
    ['drains stable down to the floor', 10, 100, 3, 2, '8/8', '5/5', [], [3, 5]],
    ['is not blocked by an unhealthy stable', 10, 50, 2, 1, '10/4', '2/2', [], [7, 2]],
    ['starts an abort', 10, 0, 3, 2, '5/5', '5/5', [], [8, 3]],
    ['keeps the canary while stable comes up', 10, 0, 3, 2, '8/5', '3/3', [], [10, 3]],
    ['ends an abort', 10, 0, 3, 2, '10/10', '3/3', [], [10, 0]],
    ['follows more replicas', 20, 50, 5, 5, '5/5', '5/5', [], [10, 10]],
    ['follows fewer replicas', 4, 50, 1, 1, '5/5', '5/5', [], [3, 2]],
    ['ends fewer replicas at the split', 4, 50, 1, 1, '3/3', '2/2', [], [2, 2]],
    ['gives stable the room while an old side drains', 10, 20, 3, 2, '5/5', '0/0', ['5/5'], [8, 0, 3]],
    ['replaces a lone pod without surge', 1, 100, 0, 1, '1/1', '0/0', [], [0, 0]],
    ['removes unavailable old pods at once', 10, 20, 3, 2, '8/8', '0/0', ['2/0'], [8, 2, 0]],
    ['drains the newest old side first', 10, 20, 0, 2, '4/4', '0/0', ['3/3', '3/3'], [4, 0, 1, 3]],
    ['frees the room of a dead stable beside an old side', 10, 100, 3, 2, '8/0', '0/0', ['5/5'], [0, 0, 5]],
  ];
  for (const [name, replicas, weight, surge, unavailable, stable, canary, old, sizes] of rows) {
    it(name, () => {
      const target = targetCounts(replicas, weight, surge);
      const pools = { stable: pool(stable), canary: pool(canary), old: old.map(pool) };
      const next = nextCounts({ replicas, limits: { surge, unavailable }, target, ...pools });
      expect([next.stable, next.canary, ...next.old]).to.deep.equal(sizes);
    });
  }

  it('reaches any target from any split, within both limits', () => {
    const weight = fc.integer({ min: 0, max: 100 });
    const property = fc.property(fc.integer({ min: 1, max: 40 }), fc.nat(5), fc.nat(5), weight, weight, (...drawn) => {
      const [replicas, maxSurge, maxUnavailable, from, to] = drawn;
      const limits = updateLimits({ maxSurge, maxUnavailable }, replicas);
      const target = targetCounts(replicas, to, limits.surge);
      let sizes = targetCounts(replicas, from, limits.surge);
      for (let pass = 0; pass < 100 && (sizes.canary !== target.canary || sizes.stable !== target.stable); pass++) {
        const [stable, canary] = [sizes.stable, sizes.canary].map((size) => ({ size, available: size }));
        const next = nextCounts({ replicas, limits, target, stable, canary, old: [] });
        expect(next.stable + next.canary).to.be.at.most(replicas + limits.surge);
        const serving = Math.min(next.stable, sizes.stable) + Math.min(next.canary, sizes.canary);
        expect(serving).to.be.at.least(replicas - limits.unavailable);
        sizes = { stable: next.stable, canary: next.canary };
      }
      expect(sizes).to.deep.equal(target);
    });
    fc.assert(property, { seed: 2, numRuns: 300 });
  });
});

describe('updateLimits', () => {
  const rows = [
    ['rounds surge up and unavailability down', {}, 10, { surge: 3, unavailable: 2 }],
    ['reads any string as a percentage', { maxSurge: '50', maxUnavailable: '10%' }, 10, { surge: 5, unavailable: 1 }],
    [
      'allows one pod down when both come to zero',
      { maxSurge: 0, maxUnavailable: '5%' },
      3,
      { surge: 0, unavailable: 1 },
    ],
    ['allows no more pods down than there are', { maxUnavailable: 9 }, 2, { surge: 1, unavailable: 2 }],
  ];
  for (const [name, strategy, replicas, limits] of rows) {
    it(name, () => expect(updateLimits(strategy, replicas)).to.deep.equal(limits));
  }
});

describe('meetsThreshold', () => {
  const rows = [
    ['needs every pod by default', 9, 10, undefined, false],
    ['is met at the percentage', 8, 10, { type: 'Percent', value: 80 }, true],
    ['is not met below the percentage', 7, 10, { type: 'Percent', value: 80 }, false],
    ['is met at the count', 3, 10, { type: 'Pods', value: 3 }, true],
    ['caps a count at the pods wanted', 2, 2, { type: 'Pods', value: 5 }, true],
    ['is never met by no pods', 0, 10, { type: 'Percent', value: 0 }, false],
  ];
  for (const [name, available, wanted, threshold, met] of rows) {
    it(name, () => expect(meetsThreshold(available, wanted, threshold)).to.equal(met));
  }
});
