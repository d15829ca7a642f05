import { expect } from 'chai';
import { orderTraffic } from '../../../controller/traffic/ordering.ts';

/** Four replicas. Pools are `size/available`, and `on` gives the hashes of the stable and the canary selector. */
function order({ goal, live, on, stable = '4/4', current = '0/0', old = '0/0', dynamic = false, ...rest }) {
  const [stablePool, currentPool, oldPool] = Object.entries({ stable, current, old }).map(([hash, text]) => {
    const [size, available] = text.split('/').map(Number);
    return { hash, size, available };
  });
  const selectors = ['stable', 'canary'].map((role, index) => ({ role, hash: on[index], managed: !!on[index] }));
  const { weight, hashes } = orderTraffic({
    sizing: { replicas: 4, maxWeight: 100, dynamic, minPods: 0 },
    goal,
    stable: stablePool,
    current: goal.kind === 'rest' ? stablePool : currentPool,
    pools: [stablePool, currentPool, oldPool],
    stableIsStuck: false,
    selectors,
    liveWeights: [live],
    hasLiveRoutes: false,
    recordedWeight: live,
    drained: false,
    ...rest,
  });
  return [weight, ...hashes];
}

const step = (weight, pods, ready = true) => ({ kind: 'step', weight, pods, ready });
const [rest, abort, promoteFull] = [{ kind: 'rest' }, { kind: 'abort', weight: 0 }, { kind: 'fastTrack' }];
const [idle, split, stale] = [
  ['stable', 'stable'],
  ['stable', 'current'],
  ['stable', 'old'],
];

describe('orderTraffic', () => {
  // prettier-ignore
  const rows = [
    ['points the canary selector before any weight', { goal: step(50, 2), current: '2/2', live: 0, on: idle, drained: true }, [0, ...split]],
    ['sends no weight to pods that are not all there', { goal: step(50, 2, false), current: '2/1', live: 0, on: split }, [0, ...split]],
    ['sends weight once they are', { goal: step(50, 2), current: '2/2', live: 0, on: split }, [50, ...split]],
    ['keeps the last weight while the next pods come', { goal: step(75, 3, false), current: '3/2', live: 50, on: split }, [50, ...split]],
    ['repairs a route that was reset meanwhile', { goal: step(75, 3, false), current: '3/2', live: 0, recordedWeight: 50, on: split }, [50, ...split]],
    ['lowers the weight before the canary shrinks', { goal: step(25, 1), current: '3/3', live: 75, on: split }, [25, ...split]],
    ['takes weight off a canary without pods', { goal: step(50, 2, false), current: '2/0', live: 50, on: split }, [0, ...split]],
    ['moves weight away from a dead stable', { goal: step(50, 2), stable: '4/0', stableIsStuck: true, current: '2/2', live: 0, on: split }, [50, ...split]],
    ['holds the weight for a new revision while a dynamic stable regrows', { goal: step(75, 3), dynamic: true, stable: '4/1', current: '3/3', old: '3/3', live: 75, on: stale, drained: true }, [75, ...stale]],
    ['returns it pod by pod', { goal: step(75, 3), dynamic: true, stable: '4/3', current: '3/3', old: '3/3', live: 75, on: stale }, [25, ...stale]],
    ['leaves the previous canary selected until it has drained', { goal: step(25, 1), current: '1/1', old: '1/1', live: 0, on: stale }, [0, ...stale]],
    ['then points the selector at the new revision', { goal: step(25, 1), current: '1/1', old: '1/1', live: 0, on: stale, drained: true }, [0, ...split]],
    ['lets a new revision take over weight that has nowhere else to go', { goal: step(25, 1), stable: '4/0', stableIsStuck: true, current: '2/2', old: '2/2', live: 50, on: stale }, [50, ...split]],
    ['aborts with one stable pod down', { goal: abort, stable: '4/3', current: '2/2', live: 50, on: split }, [0, ...split]],
    ['does not abort onto no pods at all', { goal: abort, stable: '4/0', current: '2/2', live: 50, on: split }, [50, ...split]],
    ['returns the canary selector after the drain', { goal: abort, current: '2/2', live: 0, on: split, drained: true }, [0, ...idle]],
    ['keeps the weight under a full promotion', { goal: promoteFull, current: '4/3', live: 25, on: split }, [25, ...split]],
    ['lets it follow the new pods when stable cannot cope', { goal: promoteFull, stable: '4/1', current: '4/3', live: 25, on: split }, [75, ...split]],
    ['keeps the former stable selected until it has drained', { goal: rest, old: '4/4', live: 100, on: ['old', 'stable'] }, [100, 'old', 'stable']],
    ['switches the stable selector before the weight returns', { goal: rest, old: '4/4', live: 100, on: ['old', 'stable'], drained: true }, [100, ...idle]],
    ['gives the proxy time to see that switch', { goal: rest, live: 100, on: idle }, [100, ...idle]],
    ['then returns the weight', { goal: rest, live: 100, on: idle, drained: true }, [0, ...idle]],
    ['takes over no selector until every pod is available', { goal: rest, stable: '4/3', live: 0, on: [undefined, undefined] }, [0, undefined, undefined]],
    ['takes them over then', { goal: rest, live: 0, on: [undefined, undefined] }, [0, ...idle]],
  ];
  for (const [name, given, wanted] of rows) it(name, () => expect(order(given)).to.deep.equal(wanted));
});
