// Simulated releases, judged by the comparison and by the two things that people use in its place.
import type { Criteria, Sides } from '../../../controller/analysis/compare/sequential-test.ts';
import { type Ending, endingOf, type Traffic } from '../../../controller/analysis/compare/simulate.ts';

/** A comparison's defaults. */
export const CRITERIA: Criteria = { toleratedRatio: 1.5, negligibleRate: 0.001, minSamples: 500, risk: 0.05 };
const SHARES = [0.05, 0.1, 0.25, 0.5].flatMap((share) => new Array<number>(10).fill(share));

export function traffic(requests: number, stableRate: number, canaryRate: number, burstiness = 0): Traffic {
  return { requests, shares: SHARES, stableRate, canaryRate, burstiness };
}

export const CASES: readonly Traffic[] = [
  ...[0, 0.5, 1].map((burstiness) => traffic(5000, 0.01, 0.01, burstiness)),
  ...[0, 0.5, 1].map((burstiness) => traffic(5000, 0.01, 0.02, burstiness)),
  ...[0.015, 0.05, 0.5].map((canaryRate) => traffic(5000, 0.01, canaryRate)),
  traffic(5000, 0, 0),
  ...[0.01, 0.02, 0.05].map((canaryRate) => traffic(500, 0.01, canaryRate)),
  ...[0.001, 0.002].map((canaryRate) => traffic(500, 0.001, canaryRate)),
  traffic(500, 0, 0),
  ...[0.01, 0.02, 0.1].map((canaryRate) => traffic(50, 0.01, canaryRate)),
];

function failsAt(index: number, windows: readonly Sides[]): Ending {
  return index < 0 ? { phase: 'Successful', windows: windows.length } : { phase: 'Failed', windows: index + 1 };
}

export const JUDGES: Readonly<Record<string, (windows: readonly Sides[], traffic: Traffic) => Ending>> = {
  comparison: (windows) => endingOf(windows, CRITERIA),

  /** The tolerated rate as a condition, with `failureLimit: 2`. It is told stable's true rate. */
  threshold(windows, { stableRate }) {
    const limit = Math.max(stableRate * CRITERIA.toleratedRatio, CRITERIA.negligibleRate);
    let failures = 0;
    const isLastStraw = ({ canary }: Sides): boolean => canary.bad > limit * canary.total && ++failures > 2;
    return failsAt(windows.findIndex(isLastStraw), windows);
  },

  /** One-sided at 5%, on the sums so far, after every window. */
  zTest(windows) {
    let [x, n, y, m] = [0, 0, 0, 0];
    const isSignificant = ({ canary, stable }: Sides): boolean => {
      [x, n, y, m] = [x + canary.bad, n + canary.total, y + stable.bad, m + stable.total];
      const pooled = (x + y) / (n + m);
      return x / n - y / m > 1.645 * Math.sqrt(pooled * (1 - pooled) * (1 / n + 1 / m));
    };
    return failsAt(windows.findIndex(isSignificant), windows);
  },
};
