// One measurement of a comparison: counts the window since the last one, and adds it to the evidence in the run.
import { describeProblem } from '../../api/problem.ts';
import { messageOf } from '../../kube/errors.ts';
import { showValue } from '../../validation/suggest.ts';
import { HASH_ARGUMENTS } from '../compare/metric.ts';
import { type Progress, readProgress, writeProgress } from '../compare/progress.ts';
import { addWindow, type Counts, findingOf, NO_EVIDENCE, PHASE_OF_FINDING } from '../compare/sequential-test.ts';
import { type Comparison, fillQuery, QUERY_FIELDS, readComparison } from '../compare/settings.ts';
import { describeFinding, describeRates } from '../compare/wording.ts';
import { EVENT_COUNTERS } from './event-counters.ts';
import type { Provider, ProviderContext, VerdictReading } from './provider.ts';

type Side = keyof typeof HASH_ARGUMENTS;

interface Window {
  readonly until: number;
  readonly seconds: number;
}

export const compare: Provider<unknown> = {
  async start(_, context) {
    const result = context.run.status?.metricResults?.find(({ name }) => name === context.metric.name);
    const before = result?.measurements?.map(readProgress).findLast((it) => it !== undefined);
    try {
      return await measureWindow(before, context);
    } catch (error) {
      // The evidence rides along, or a few errors would push it out of the measurements that the run keeps.
      return { kind: 'verdict', phase: 'Error', message: messageOf(error), metadata: before && writeProgress(before) };
    }
  },
};

async function measureWindow(before: Progress | undefined, context: ProviderContext): Promise<VerdictReading> {
  const { comparison, problems } = readComparison(context.metric, context.run.spec.metrics);
  if (problems.length > 0) throw new Error(problems.map(describeProblem).join('; '));
  if (hashOf('canary', context) === hashOf('stable', context)) {
    throw new Error(`both sides have the hash ${hashOf('canary', context)}, so there is nothing to compare`);
  }
  const until = 1000 * Math.floor((context.asOf ?? context.now()) / 1000);
  const seconds = Math.floor((before === undefined ? comparison.windowMs : until - before.until) / 1000);
  if (seconds < 1) throw new Error("the controller's clock is behind the end of the last window");

  const count = (side: Side): ReturnType<typeof countSide> => countSide(side, { until, seconds }, comparison, context);
  const [canary, stable] = await Promise.all([count('canary'), count('stable')]);
  const latest = { canary: canary.counts, stable: stable.counts };
  const progress: Progress = {
    until,
    windows: (before?.windows ?? 0) + 1,
    latest,
    evidence: addWindow(before?.evidence ?? NO_EVIDENCE, latest, comparison),
    badQueryWorks: before?.badQueryWorks === true || canary.badQueryWorks || stable.badQueryWorks,
  };
  const finding = progress.badQueryWorks ? findingOf(progress.evidence, latest, comparison) : 'undecided';
  return {
    kind: 'verdict',
    phase: PHASE_OF_FINDING[finding],
    value: describeRates(progress.evidence),
    message: describeFinding(finding, progress, comparison),
    metadata: writeProgress(progress),
  };
}

/** It goes into a query as it is, so it may hold only what a label's value may. */
function hashOf(side: Side, { run }: ProviderContext): string {
  const name = HASH_ARGUMENTS[side];
  const hash = run.spec.args?.find((arg) => arg.name === name)?.value ?? '';
  if (/^[\w.-]+$/.test(hash)) return hash;
  throw new Error(`the argument ${name} is ${showValue(hash)}: give it the pod template hash of that side`);
}

async function countSide(
  side: Side,
  { until, seconds }: Window,
  comparison: Comparison,
  context: ProviderContext,
): Promise<{ counts: Counts; badQueryWorks: boolean }> {
  const counter = EVENT_COUNTERS[comparison.source];
  const values = { hash: hashOf(side, context), window: counter.formatWindow(seconds) };
  const [bad, total = 0] = await Promise.all(
    QUERY_FIELDS.map(async (field) => {
      const series = await counter.count(comparison.connection, fillQuery(comparison[field], values), until, context);
      const sum = series.reduce((a, b) => a + b, 0);
      // Counts are estimated from samples, so a difference of two may fall a little below 0.
      if (!Number.isFinite(sum) || sum <= -1) throw new Error(`${field} gives ${sum} for ${side}, which is no count`);
      return series.length === 0 ? undefined : Math.max(sum, 0);
    }),
  );
  if (bad !== undefined && bad > 1.5 * total + 1) {
    throw new Error(`badQuery gives ${Math.round(bad)} for ${side}, but totalQuery only ${Math.round(total)}`);
  }
  return { counts: { bad: Math.min(bad ?? 0, total), total }, badQueryWorks: bad !== undefined };
}
