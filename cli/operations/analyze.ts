// One measurement, taken as the controller takes it, for a run that is stored nowhere.
import { setTimeout as sleep } from 'node:timers/promises';
import { isComparison } from '../../controller/analysis/compare/metric.ts';
import { conditionsOf, type NoDataPolicy } from '../../controller/analysis/judge.ts';
import { measure, release } from '../../controller/analysis/providers/measure.ts';
import type { MeasureDependencies } from '../../controller/analysis/providers/provider.ts';
import type { MeasurementRequest } from '../../controller/analysis/questions.ts';
import { providerNames, type RunMetric } from '../../controller/analysis/run-rules.ts';
import type { StringMap } from '../../controller/api/objects.ts';
import type { AnalysisRun, Measurement } from '../../controller/api/types.ts';
import { replay } from './replay-comparison.ts';

export interface Trial extends Pick<Measurement, 'phase' | 'value' | 'message' | 'metadata'> {
  readonly name: string;
  readonly provider: string;
  readonly dryRun: boolean;
  readonly successCondition?: string;
  readonly failureCondition?: string;
}

export interface TrialOptions {
  readonly noData: NoDataPolicy;
  readonly keepJobs: boolean;
  readonly dependenciesOf: (request: MeasurementRequest) => MeasureDependencies;
  readonly onWait: (metric: string, metadata: StringMap) => void;
  readonly onLeftBehind: (error: unknown) => void;
}

export async function tryMetric(
  run: AnalysisRun,
  { index, metric, dryRun }: RunMetric,
  options: TrialOptions,
): Promise<Trial> {
  const first: MeasurementRequest = { run, metricIndex: index, sequence: 1, noData: options.noData };
  const dependencies = options.dependenciesOf(first);
  const [provider = ''] = providerNames(metric);
  const judgesItself = provider === 'job' || provider === 'kayenta';
  const conditions = judgesItself ? [] : conditionsOf(metric).map(({ field, source }) => [field, source] as const);
  const described = { name: metric.name, provider, dryRun, ...Object.fromEntries(conditions) };
  if (isComparison(metric))
    return { name: metric.name, provider, dryRun, ...(await replay(first, metric, dependencies)) };
  let measurement: Measurement | undefined;
  try {
    for (;;) {
      const answer = await measure({ ...first, measurement }, dependencies);
      if (answer.kind === 'unresolvable') return { ...described, phase: 'Error', message: answer.message };
      const { phase, value, message, metadata = {} } = answer.measurement;
      if (answer.pollAfterMs === undefined) {
        return { ...described, phase, value, message, metadata: { ...answer.metricMetadata, ...metadata } };
      }
      if (measurement === undefined) options.onWait(metric.name, metadata);
      measurement = answer.measurement;
      await sleep(answer.pollAfterMs, undefined, { signal: dependencies.signal });
    }
  } finally {
    // No run owns the Job, so nothing else would remove it.
    const mayHaveJob = provider === 'job' && (measurement !== undefined || dependencies.signal.aborted);
    if (mayHaveJob && !options.keepJobs) {
      await release({ ...first, measurement, action: 'cleanUp' }, dependencies).catch(options.onLeftBehind);
    }
  }
}
