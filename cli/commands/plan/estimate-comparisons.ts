// How long each comparison of a Rollout needs, by simulated releases at the traffic that the rehearsal found.
import { isComparison } from '../../../controller/analysis/compare/metric.ts';
import { type Comparison, parseNumber, readComparison } from '../../../controller/analysis/compare/settings.ts';
import { endingOf, simulateReleases, tally } from '../../../controller/analysis/compare/simulate.ts';
import { percentOf } from '../../../controller/analysis/compare/wording.ts';
import { mergeTemplates } from '../../../controller/analysis/merge.ts';
import { checkRun } from '../../../controller/analysis/run-rules.ts';
import { formatDuration, parseDuration } from '../../../controller/api/time.ts';
import type { AnalysisTemplate, Metric, Rollout, RolloutAnalysis } from '../../../controller/api/types.ts';
import { renderTable } from '../../terminal/style.ts';
import type { Row } from './rehearse.ts';

const RELEASES = 200;

export interface Load {
  readonly requestsPerSecond: number;
  readonly badRate: number;
}

interface Odds {
  /** The share of the simulated releases that end this way before the limit. */
  readonly chance: number;
  /** The median among those. */
  readonly seconds?: number;
}

export interface Estimate {
  readonly metric: string;
  /** Counted from 1. For background analysis, the first step with this share. */
  readonly step?: number;
  readonly background: boolean;
  /** The canary's, in percent. */
  readonly share: number;
  readonly limitSeconds: number;
  /** For a canary that is as good as stable. */
  readonly passes: Odds;
  /** For a canary with `worseRate`. */
  readonly fails: Odds;
  readonly worseRate: number;
}

export function readLoad(requests: string, rate: string): Load {
  const [requestsPerSecond, badRate] = [parseNumber(requests, false), parseNumber(rate, true)];
  if (!(requestsPerSecond > 0 && requestsPerSecond <= 1e9)) {
    throw new Error(`--requests-per-second is "${requests}": write a number above 0, such as 50 or 0.5`);
  }
  if (!(badRate >= 0 && badRate < 1)) throw new Error(`--bad-rate is "${rate}": write a share, such as 0.01 or 1%`);
  return { requestsPerSecond, badRate };
}

function comparisonsIn(block: RolloutAnalysis | undefined, templates: readonly AnalysisTemplate[]): Metric[] {
  const args = (block?.args ?? []).map(({ name, value }) => ({ name, value: value ?? '1' }));
  const request = { templates: block?.templates ?? [], args, hashes: { stable: 'stable', canary: 'canary' } };
  const merged = mergeTemplates(request, (name, clusterScope) =>
    templates.find((it) => it.metadata.name === name && (it.kind === 'ClusterAnalysisTemplate') === clusterScope),
  );
  const checked = merged.ok ? checkRun(merged.spec) : undefined;
  return checked?.ok ? checked.metrics.map(({ metric }) => metric).filter(isComparison) : [];
}

function estimate(
  comparison: Comparison,
  share: number,
  delayMs: number,
  { requestsPerSecond, badRate }: Load,
): Pick<Estimate, 'limitSeconds' | 'passes' | 'fails' | 'worseRate'> {
  const { windowMs, mostWindows, toleratedRatio, negligibleRate } = comparison;
  const secondsOf = (windows: number): number => (delayMs + windows * windowMs) / 1000;
  const odds = (canaryRate: number, phase: 'Successful' | 'Failed'): Odds => {
    const shares = new Array<number>(mostWindows).fill(share / 100);
    const traffic = { requests: (requestsPerSecond * windowMs) / 1000, shares, stableRate: badRate, canaryRate };
    const endings = simulateReleases(traffic, RELEASES, 1).map((windows) => endingOf(windows, comparison));
    const { share: chance, windows } = tally(endings, phase);
    return { chance, seconds: windows && secondsOf(windows) };
  };
  // Twice what is tolerated: a canary that the user plainly wants stopped.
  const worseRate = Math.min(2 * Math.max(badRate * toleratedRatio, negligibleRate), 1);
  return {
    limitSeconds: secondsOf(mostWindows),
    passes: odds(badRate, 'Successful'),
    fails: odds(worseRate, 'Failed'),
    worseRate,
  };
}

export function estimateComparisons(
  { spec }: Rollout,
  templates: readonly AnalysisTemplate[],
  rows: readonly Row[],
  load: Load,
): Estimate[] {
  const { steps = [], analysis } = spec.strategy?.canary ?? {};
  const splitting = rows.filter(({ step = 0, share }) => step > (analysis?.startingStep ?? 0) && share % 100 > 0);
  const firstOfShare = splitting.filter((row) => row === splitting.find(({ share }) => share === row.share));
  const uses = [
    ...rows.map((row) => ({ row, background: false, block: steps[(row.step ?? 0) - 1]?.analysis })),
    ...firstOfShare.map((row) => ({ row, background: true, block: analysis })),
  ];
  return uses.flatMap(({ row: { step, share }, background, block }) =>
    comparisonsIn(block, templates).flatMap((metric, _, all) => {
      const { comparison, problems } = readComparison(metric, all);
      if (problems.length > 0) return [];
      const delayMs = parseDuration(metric.initialDelay ?? '') ?? 0;
      return { metric: metric.name, step, background, share, ...estimate(comparison, share, delayMs, load) };
    }),
  );
}

export function renderEstimates(estimates: readonly Estimate[]): string[] {
  if (estimates.length === 0) return ['No canary step or background analysis has a comparison in these files.'];
  const describe = ({ chance, seconds }: Odds): string =>
    seconds === undefined ? 'never' : `${Math.round(100 * chance)}%, in about ${formatDuration(1000 * seconds)}`;
  return renderTable([
    ['STEP', 'COMPARISON', 'TRAFFIC', 'LIMIT', 'PASSES A SOUND CANARY', 'FAILS A BAD ONE', 'WHOSE RATE IS'],
    ...estimates.map((it) => [
      String(it.step),
      it.background ? `${it.metric} (background)` : it.metric,
      percentOf(it.share / 100),
      formatDuration(1000 * it.limitSeconds),
      describe(it.passes),
      describe(it.fails),
      percentOf(it.worseRate),
    ]),
  ]);
}
