// The Job of one measurement.
import { createHash } from 'node:crypto';
import { RUN_UID_LABEL } from '../../api/keys.ts';
import { controllerReference, type KubeObject, type ObjectCondition } from '../../api/objects.ts';
import { ANALYSIS_RUNS, JOBS } from '../../api/resources.ts';
import type { JobMetric, JobSpec } from '../../api/types.ts';
import type { ProviderContext } from './provider.ts';

const METRIC_NAME_ANNOTATION = 'analysisrun.argoproj.io/metric-name';
/** A Job's name is the value of a label on its pods. */
const LONGEST_NAME = 63;
/** The pods of an Indexed Job have the host name `<job>-<index>`, in which there can be no dot. */
const LONGEST_INDEXED_NAME = 56;

export interface Job extends KubeObject {
  readonly spec: JobSpec;
  readonly status?: {
    readonly active?: number;
    readonly ready?: number;
    readonly conditions?: readonly ObjectCondition[];
  };
}

type Measuring = Pick<ProviderContext, 'run' | 'metric' | 'sequence'>;

/** `<run uid>.<metric>.<sequence>`. A metric's name that must be cut or changed gets a digest, so none collide. */
export function jobName({ spec }: JobMetric, { run, metric, sequence }: Measuring): string {
  const indexed = spec.completionMode === 'Indexed';
  const named = (middle: string): string => [run.metadata.uid, middle, sequence].join(indexed ? '-' : '.');
  const room = (indexed ? LONGEST_INDEXED_NAME : LONGEST_NAME) - named('').length;
  const isValid = metric.name.split('.').every((part) => /^[a-z\d]([a-z\d-]*[a-z\d])?$/.test(part));
  if (isValid && !indexed && metric.name.length <= room) return named(metric.name);
  const digest = createHash('sha256').update(metric.name).digest('hex').slice(0, 8);
  const words =
    metric.name
      .toLowerCase()
      .slice(0, Math.max(room - digest.length - 1, 0))
      .match(/[a-z\d]+/g) ?? [];
  return named([...words, digest].join('-'));
}

/** The spec is carried as it was written, with one more label on its pods. */
export function jobOf(config: JobMetric, measuring: Measuring, namespace: string, owned: boolean): Job {
  const { metadata = {}, spec } = config;
  const { run, metric } = measuring;
  const label = { [RUN_UID_LABEL]: run.metadata.uid ?? '' };
  const podMetadata = { ...spec.template?.metadata, labels: { ...spec.template?.metadata?.labels, ...label } };
  return {
    apiVersion: 'batch/v1',
    kind: JOBS.kind,
    metadata: {
      name: jobName(config, measuring),
      namespace,
      labels: { ...metadata.labels, ...label },
      annotations: {
        ...metadata.annotations,
        'analysisrun.argoproj.io/name': run.metadata.name,
        'analysisrun.argoproj.io/namespace': run.metadata.namespace ?? '',
        [METRIC_NAME_ANNOTATION]: metric.name,
      },
      ...(owned && { ownerReferences: [controllerReference(run, ANALYSIS_RUNS.kind)] }),
    },
    spec: { ...spec, template: { ...spec.template, metadata: podMetadata } },
  };
}

export function belongsTo({ metadata }: Job, { run, metric }: Measuring): boolean {
  return (
    metadata.labels?.[RUN_UID_LABEL] === run.metadata.uid &&
    metadata.annotations?.[METRIC_NAME_ANNOTATION] === metric.name
  );
}
