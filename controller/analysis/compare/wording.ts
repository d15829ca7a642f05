// A comparison's state, in words.
import type { Progress } from './progress.ts';
import type { Counts, Criteria, Finding, Sides } from './sequential-test.ts';

export const percentOf = (share: number): string => `${Number((100 * share).toPrecision(3))}%`;
const whole = (count: number): string => String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
const rateOf = ({ bad, total }: Counts): string => (total === 0 ? 'no events' : percentOf(bad / total));
const withCounts = (counts: Counts): string =>
  counts.total === 0 ? rateOf(counts) : `${rateOf(counts)} bad (${whole(counts.bad)} of ${whole(counts.total)})`;

export const describeRates = ({ canary, stable }: Sides): string => `${rateOf(canary)} against ${rateOf(stable)}`;

function conclusion(finding: Finding, { evidence, badQueryWorks }: Progress, criteria: Criteria): string {
  if (finding === 'grosslyWorse') return 'The canary is far worse than stable';
  if (finding === 'worse') return 'The canary is worse than stable';
  if (finding === 'tolerable') return `The canary is within ${criteria.toleratedRatio} times stable's rate`;
  if (finding === 'negligible')
    return `The canary is below the negligible rate of ${percentOf(criteria.negligibleRate)}`;
  if (evidence.canary.total === 0) return 'Undecided, since totalQuery finds no events of the canary';
  if (!badQueryWorks) return 'Undecided, since badQuery finds nothing (if that means 0, add "or vector(0)")';
  const isShort = evidence.canary.total < criteria.minSamples;
  return isShort ? `Undecided, and short of minSamples (${whole(criteria.minSamples)})` : 'Undecided';
}

export function describeFinding(finding: Finding, progress: Progress, criteria: Criteria): string {
  const { windows, latest, evidence } = progress;
  const isOfLatest = finding === 'grosslyWorse' && windows > 1;
  const { canary, stable } = isOfLatest ? latest : evidence;
  const span = isOfLatest ? `window ${windows}` : windows === 1 ? '1 window' : `${windows} windows`;
  const counts = `the canary had ${withCounts(canary)} and stable ${withCounts(stable)}`;
  return `${conclusion(finding, progress, criteria)}: in ${span} ${counts}`;
}
