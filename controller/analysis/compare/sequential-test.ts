// A test of "is the canary worse than stable?" that stays valid when it is looked at after every window.
//
// Each claim is a gambler who starts with a wealth of 1 and bets once a window. While the claim is false the bets are
// fair at best, so the wealth reaches 20 with a chance of at most 1 in 20, however long the game lasts (Ville's
// inequality). A window, and not a request, is the unit because errors come in bursts. docs/compare.md has the method.

export interface Counts {
  readonly bad: number;
  readonly total: number;
}

export interface Sides {
  readonly canary: Counts;
  readonly stable: Counts;
}

export interface Criteria {
  /** How many times stable's rate the canary may have. Above 1. */
  readonly toleratedRatio: number;
  /** A rate that passes whatever stable's is. */
  readonly negligibleRate: number;
  readonly minSamples: number;
  /** The chance of a wrong verdict that is accepted. */
  readonly risk: number;
}

/** One wealth for each of `STAKES`. */
type Wealth = readonly number[];

/** All that the test remembers. The counts are those of every window so far. */
export interface Evidence extends Sides {
  readonly worse: Wealth;
  readonly tolerable: Wealth;
  readonly negligible: Wealth;
  /** The canary's bad events beyond those that the tolerated ratio would give it. */
  readonly excess: number;
}

export type Finding = 'grosslyWorse' | 'worse' | 'tolerable' | 'negligible' | 'undecided';

/** Small stakes win on a slight difference, and large ones win fast on a plain one. */
const STAKES = [0.2, 0.4, 0.6, 0.8, 0.95];
const EVEN = STAKES.map(() => 1);
const NONE: Counts = { bad: 0, total: 0 };
export const NO_EVIDENCE: Evidence = {
  canary: NONE,
  stable: NONE,
  worse: EVEN,
  tolerable: EVEN,
  negligible: EVEN,
  excess: 0,
};

/** One window alone fails a canary whose rate is this far above stable's, both as a difference and as a ratio. */
const GROSS = { difference: 0.25, ratio: 5, deviations: 4 };

interface Surprise {
  /** Bad events of the canary, less the expected number. */
  readonly excess: number;
  readonly variance: number;
}

function binomialSurprise(hits: number, trials: number, chance: number): Surprise {
  return { excess: hits - trials * chance, variance: trials * chance * (1 - chance) };
}

/**
 * With 250 of 5,000 requests and 1.5 times stable's rate, the canary expects 375 / (375 + 4,750) = 7.3% of all bad
 * events. That share stays the same in an outage that hits both sides alike.
 */
function surpriseAtRatio({ canary, stable }: Sides, ratio: number): Surprise {
  if (canary.total === 0 || stable.total === 0) return { excess: 0, variance: 0 };
  const share = (ratio * canary.total) / (ratio * canary.total + stable.total);
  return binomialSurprise(canary.bad, canary.bad + stable.bad, share);
}

/**
 * From -1 to 1, which about two standard deviations reach, so that no burst decides alone. The scale is at least one
 * event, or a rare event would be clipped, and cost less than the quiet windows around it had won.
 */
function score({ excess, variance }: Surprise): number {
  return Math.max(-1, Math.min(1, excess / Math.sqrt(4 * variance + 1)));
}

const bet = (wealth: Wealth, outcome: number): Wealth =>
  STAKES.map((stake, index) => (wealth[index] ?? 1) * (1 + stake * outcome));
const meanOf = (wealth: Wealth): number => wealth.reduce((a, b) => a + b) / wealth.length;
const add = (a: Counts, b: Counts): Counts => ({ bad: a.bad + b.bad, total: a.total + b.total });

/** The window must overlap no earlier one. */
export function addWindow(before: Evidence, window: Sides, { toleratedRatio, negligibleRate }: Criteria): Evidence {
  // No two sets of pods are quite alike, so "worse" begins a fifth of the way to what is tolerated.
  const alike = surpriseAtRatio(window, 1 + (toleratedRatio - 1) / 5);
  const tolerated = surpriseAtRatio(window, toleratedRatio);
  const negligible = binomialSurprise(window.canary.bad, window.canary.total, negligibleRate);
  return {
    canary: add(before.canary, window.canary),
    stable: add(before.stable, window.stable),
    worse: bet(before.worse, score(alike)),
    tolerable: bet(before.tolerable, -score(tolerated)),
    negligible: bet(before.negligible, -score(negligible)),
    excess: before.excess + tolerated.excess,
  };
}

/** Wilson's bound on a rate: the lower one for negative `deviations`. */
function rateBound({ bad, total }: Counts, deviations: number): number {
  const square = deviations ** 2;
  return (bad + square / 2 + deviations * Math.sqrt((bad * (total - bad)) / total + square / 4)) / (total + square);
}

function isGross({ canary, stable }: Sides, { toleratedRatio }: Criteria): boolean {
  if (canary.total === 0 || stable.total === 0) return false;
  const [least, most] = [rateBound(canary, -GROSS.deviations), rateBound(stable, GROSS.deviations)];
  return least > most + GROSS.difference && least > most * Math.max(GROSS.ratio, toleratedRatio);
}

/** `evidence` includes the `latest` window. */
export function findingOf(evidence: Evidence, latest: Sides, criteria: Criteria): Finding {
  const isShown = (wealth: Wealth): boolean => meanOf(wealth) >= 1 / criteria.risk;
  if (isGross(latest, criteria)) return 'grosslyWorse';
  if (isShown(evidence.worse)) return 'worse';
  const { bad, total } = evidence.canary;
  if (total < criteria.minSamples) return 'undecided';
  // The bets forgive a terrible window among good ones, so a pass needs the plain sums to agree.
  if (isShown(evidence.tolerable) && evidence.excess <= 0) return 'tolerable';
  if (isShown(evidence.negligible) && bad <= total * criteria.negligibleRate) return 'negligible';
  return 'undecided';
}

/** No canary passes sooner, however good it is. */
export function fewestWindows({ risk }: Criteria): number {
  let windows = 0;
  for (let wealth: Wealth = EVEN; meanOf(wealth) < 1 / risk; windows++) wealth = bet(wealth, 1);
  return windows;
}

export const PHASE_OF_FINDING = {
  grosslyWorse: 'Failed',
  worse: 'Failed',
  tolerable: 'Successful',
  negligible: 'Successful',
  undecided: 'Inconclusive',
} as const satisfies Record<Finding, string>;
