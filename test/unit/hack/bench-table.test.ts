import { expect } from 'chai';
import { type Results, tableOf } from '../../../hack/bench/controller/table.ts';

describe("the benchmark's table", () => {
  const wave = (seconds: number, unfinished = 0) => ({ rollouts: 500, seconds, unfinished });
  const cases: [name: string, results: Results, line: string][] = [
    [
      'meets a target at its limit',
      { canary: { outrider: { writes: 20 }, tuned: { writes: 40 } } },
      '| One canary: writes | 20 | 40 | 0.50× tuned, at most 0.5×: met |',
    ],
    [
      'shows a missed target as missed',
      { canary: { outrider: { writes: 21 }, tuned: { writes: 40 } } },
      '| One canary: writes | 21 | 40 | 0.53× tuned, at most 0.5×: **missed** |',
    ],
    [
      'judges nothing without the other side',
      { canary: { outrider: { writes: 20 } } },
      '| One canary: writes | 20 |  |',
    ],
    [
      'gives a wave that was cut off as a lower bound',
      { wave: { outrider: wave(30), shipped: wave(60, 7) } },
      '| Wave of 500: until Healthy, s | 30 | more than 60 |  |',
    ],
    [
      'never calls a wave that Outrider did not finish met',
      { wave: { outrider: wave(30, 1), tuned: wave(60) } },
      '| Wave of 500: until Healthy, s | more than 30 | 60 | 0.50× tuned, at most 0.55×: **missed** |',
    ],
    [
      'holds the largest fleet to both its growth and its size',
      { fleet: { outrider: { 'peakMegabytes@1000': 100, 'peakMegabytes@10000': 700 } } },
      '| 10,000 settled: peak memory, MB | 700 | grows 7.00×, at most 10×: met; at most 600: **missed** |',
    ],
    [
      "holds a take-over to the other's, and that of a larger fleet to its own",
      { 'take-over': { outrider: { 'abortMs@20': 10, 'abortMs@100': 25 }, tuned: { 'abortMs@20': 200 } } },
      '| Take-over at 100: until an abort acts, ms | 25 |  | grows 2.50×, at most 2×: **missed** |',
    ],
    [
      'shows a neighbour that never finished as missed',
      { neighbour: { outrider: { aloneMs: 900, 'ms@replies': Infinity } } },
      '| A release beside costly replies, ms | timed out | Infinity× alone, at most 1.5×: **missed** |',
    ],
  ];
  for (const [name, results, line] of cases) it(name, () => void expect(tableOf(results).split('\n')).to.include(line));
});
