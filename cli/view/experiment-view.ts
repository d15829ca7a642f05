import { isFinal } from '../../controller/analysis/phase.ts';
import { byCreation, isControlledBy, type KubeObject, type ReplicaSet } from '../../controller/api/objects.ts';
import { formatTime, parseDuration, parseTime } from '../../controller/api/time.ts';
import type { Experiment } from '../../controller/api/types.ts';
import { analysisRunView, type AnalysisRunView } from './analysis-run-view.ts';
import type { Related } from './related.ts';
import { imagesOf, replicaSetView, type ImageView, type ReplicaSetView } from './replica-set-view.ts';

const TEMPLATE_NAME = 'experiment.argoproj.io/template-name';

export interface ExperimentSummary {
  readonly name: string;
  readonly namespace?: string;
  readonly createdAt?: string;
  readonly status: string;
  readonly message?: string;
  readonly duration?: string;
  /** Set while its duration runs. */
  readonly endsAt?: string;
}

export interface ExperimentView extends ExperimentSummary {
  readonly images: readonly ImageView[];
  readonly replicaSets: readonly (ReplicaSetView & { readonly template?: string })[];
  readonly analysisRuns: readonly AnalysisRunView[];
}

export function experimentSummary({ metadata, spec, status }: Experiment): ExperimentSummary {
  const duration = spec?.duration || undefined;
  const endsAt = (parseTime(status?.availableAt) ?? NaN) + (parseDuration(String(duration)) ?? NaN);
  return {
    name: metadata.name,
    namespace: metadata.namespace,
    createdAt: metadata.creationTimestamp,
    status: status?.phase || 'Pending',
    message: status?.message,
    duration,
    endsAt: Number.isNaN(endsAt) || isFinal(status?.phase) ? undefined : formatTime(endsAt),
  };
}

export function experimentView(experiment: Experiment, related: Related, now: number): ExperimentView {
  const own = <Item extends KubeObject>(items: readonly Item[]): Item[] =>
    items.filter((item) => isControlledBy(item, experiment)).sort(byCreation);
  const replicaSets = own<ReplicaSet>(related.replicaSets).map((replicaSet) => ({
    ...replicaSetView(replicaSet, [], related.pods, now, related.kubernetes),
    template: replicaSet.metadata.annotations?.[TEMPLATE_NAME],
  }));
  return {
    ...experimentSummary(experiment),
    images: imagesOf(replicaSets.map(taggedByTemplate)),
    replicaSets,
    analysisRuns: own(related.analysisRuns).map((run) => analysisRunView(run, related.jobs)),
  };
}

export function taggedByTemplate(replicaSet: ExperimentView['replicaSets'][number]): ReplicaSetView {
  return { ...replicaSet, tags: replicaSet.template === undefined ? [] : [`Σ:${replicaSet.template}`] };
}
