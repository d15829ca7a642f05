// Made-up releases, for the estimates of `outrider plan` and for the benchmark. The same seed gives the same releases.
import { addWindow, type Criteria, findingOf, NO_EVIDENCE, PHASE_OF_FINDING, type Sides } from './sequential-test.ts';

export interface Traffic {
  /** Of both sides together, in one window. */
  readonly requests: number;
  /** The canary's share of them, from 0 to 1, for each window. */
  readonly shares: readonly number[];
  readonly stableRate: number;
  readonly canaryRate: number;
  /** Each side's rate in each window is multiplied by a log-normal factor of its own, with this σ and a mean of 1. */
  readonly burstiness?: number;
}

export interface Ending {
  readonly phase: 'Failed' | 'Successful' | 'Inconclusive';
  /** How many it took. */
  readonly windows: number;
}

/** Marsaglia's xorshift. It gives numbers between 0 and 1, and never either. */
function uniformFrom(seed: number): () => number {
  let state = Math.imul(seed, 0x9e3779b1) || 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

const normal = (uniform: () => number): number =>
  Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());

/** Exact for a small mean, by skipping from one hit to the next. A large one is as good as normal. */
function binomial(trials: number, chance: number, uniform: () => number): number {
  if (chance <= 0) return 0;
  if (chance > 0.5) return trials - binomial(trials, 1 - chance, uniform);
  const mean = trials * chance;
  if (mean > 50) return Math.max(0, Math.round(mean + Math.sqrt(mean * (1 - chance)) * normal(uniform)));
  let hits = -1;
  for (let trial = 0; trial <= trials; hits++) trial += Math.ceil(Math.log(uniform()) / Math.log1p(-chance));
  return hits;
}

export function simulateReleases(traffic: Traffic, releases: number, seed: number): Sides[][] {
  const { requests, shares, stableRate, canaryRate, burstiness = 0 } = traffic;
  const uniform = uniformFrom(seed);
  const side = (expected: number, rate: number): Sides['canary'] => {
    const total = Math.floor(expected + uniform());
    const burst = burstiness === 0 ? 1 : Math.exp(burstiness * normal(uniform) - burstiness ** 2 / 2);
    return { total, bad: binomial(total, rate * burst, uniform) };
  };
  return Array.from({ length: releases }, () =>
    shares.map((share) => ({
      canary: side(requests * share, canaryRate),
      stable: side(requests * (1 - share), stableRate),
    })),
  );
}

export function endingOf(windows: readonly Sides[], criteria: Criteria): Ending {
  let evidence = NO_EVIDENCE;
  for (const [index, window] of windows.entries()) {
    evidence = addWindow(evidence, window, criteria);
    const phase = PHASE_OF_FINDING[findingOf(evidence, window, criteria)];
    if (phase !== 'Inconclusive') return { phase, windows: index + 1 };
  }
  return { phase: 'Inconclusive', windows: windows.length };
}

/** The share of the endings that have this phase, and the median number of windows that those took. */
export function tally(endings: readonly Ending[], phase: Ending['phase']): { share: number; windows?: number } {
  const lengths = endings.flatMap((it) => (it.phase === phase ? [it.windows] : [])).sort((a, b) => a - b);
  return { share: lengths.length / endings.length, windows: lengths[lengths.length >> 1] };
}
