import { readProgress } from '../../controller/analysis/compare/progress.ts';
import type { Sides } from '../../controller/analysis/compare/sequential-test.ts';
import { ARGUMENT_PREFIX, fillTags } from '../../controller/analysis/substitute.ts';
import { RUN_UID_LABEL } from '../../controller/api/keys.ts';
import { byCreation } from '../../controller/api/objects.ts';
import type { AnalysisRun } from '../../controller/api/types.ts';
import type { Job } from './related.ts';

/** A Job in another namespace has no owner, but every Job has this. */
export interface Counts {
  readonly successful: number;
  readonly failed: number;
  readonly inconclusive: number;
  readonly error: number;
}

export interface MeasurementView {
  readonly status: string;
  readonly value?: string;
  readonly message?: string;
  readonly startedAt?: string;
  readonly job?: string;
  /** What a comparison counted in this measurement's window. */
  readonly window?: Sides;
}

export interface MetricView {
  readonly name: string;
  readonly provider: string;
  readonly status: string;
  readonly message?: string;
  readonly dryRun: boolean;
  /** With the run's plain arguments filled in. */
  readonly successCondition?: string;
  readonly failureCondition?: string;
  readonly counts: Counts;
  /** The ones that the run has kept, oldest first. */
  readonly measurements: readonly MeasurementView[];
}

export interface JobView {
  readonly name: string;
  readonly createdAt?: string;
  readonly status: 'Running' | 'Successful' | 'Failed';
}

export interface AnalysisRunView {
  readonly name: string;
  readonly namespace?: string;
  readonly createdAt?: string;
  readonly status: string;
  readonly message?: string;
  readonly counts: Counts;
  readonly metrics: readonly MetricView[];
  readonly jobs: readonly JobView[];
}

export function analysisRunView(run: AnalysisRun, jobs: readonly Job[]): AnalysisRunView {
  const { name, namespace, creationTimestamp, uid } = run.metadata;
  return {
    name,
    namespace,
    createdAt: creationTimestamp,
    status: run.status?.phase || 'Pending',
    message: run.status?.message,
    counts: addUp(run.status?.metricResults ?? []),
    metrics: metricViews(run),
    jobs: jobs
      .filter((job) => job.metadata.labels?.[RUN_UID_LABEL] === uid)
      .sort(byCreation)
      .map(jobView),
  };
}

function addUp(results: readonly Partial<Counts>[]): Counts {
  const sum = (key: keyof Counts): number => results.reduce((total, result) => total + (result[key] ?? 0), 0);
  return {
    successful: sum('successful'),
    failed: sum('failed'),
    inconclusive: sum('inconclusive'),
    error: sum('error'),
  };
}

function metricViews({ spec, status }: AnalysisRun): MetricView[] {
  const plainValue = (tag: string): string | undefined =>
    spec.args?.find((arg) => ARGUMENT_PREFIX + arg.name === tag && arg.valueFrom == null)?.value;
  const fill = (condition?: string): string | undefined =>
    condition ? fillTags(condition, ({ name }) => plainValue(name) ?? `{{${name}}}`) : undefined;

  return (spec.metrics ?? []).map((metric) => {
    const result = status?.metricResults?.find((it) => it.name === metric.name);
    return {
      name: metric.name,
      provider: Object.keys(metric.provider ?? {}).join(','),
      status: result?.phase ?? 'Pending',
      message: result?.message,
      dryRun: result?.dryRun === true,
      successCondition: fill(metric.successCondition),
      failureCondition: fill(metric.failureCondition),
      counts: addUp(result === undefined ? [] : [result]),
      measurements: (result?.measurements ?? []).map(({ phase, value, message, startedAt, metadata }) => ({
        status: phase,
        value,
        message,
        startedAt,
        job: metadata?.['job-name'],
        window: phase === 'Error' ? undefined : readProgress({ metadata })?.latest,
      })),
    };
  });
}

function jobView({ metadata, status }: Job): JobView {
  const holds = (type: string): boolean =>
    (status?.conditions ?? []).some((it) => it.type === type && it.status === 'True');
  const outcome = holds('Failed') ? 'Failed' : holds('Complete') ? 'Successful' : 'Running';
  return { name: metadata.name, createdAt: metadata.creationTimestamp, status: outcome };
}
