// Everything that `get rollout` and the dashboard show of one Rollout.
import { STAGED } from '../../controller/api/keys.ts';
import { byCreation, isControlledBy, type KubeObject } from '../../controller/api/objects.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { maxWeightOf } from '../../controller/rollout/spec/steps.ts';
import { analysisRunView, type AnalysisRunView } from './analysis-run-view.ts';
import { type ConfigChange, configChangesBetween } from './config-changes.ts';
import { experimentView, taggedByTemplate, type ExperimentView } from './experiment-view.ts';
import { templateOf, type Related } from './related.ts';
import {
  containerViews,
  hashOf,
  imagesOf,
  replicaSetView,
  type ContainerView,
  type ImageView,
  type ReplicaSetView,
} from './replica-set-view.ts';
import { standingOf, type RevisionStanding } from './revision-standing.ts';
import { isPromoted, revisionOf } from './rollout-health.ts';
import { rolloutSummary, type RolloutSummary } from './rollout-summary.ts';

export interface RevisionView extends Partial<RevisionStanding> {
  /** 0 for objects that have none. */
  readonly revision: number;
  /** Against the revision before, with versioned configuration. */
  readonly configChanges?: readonly ConfigChange[];
  readonly replicaSets: readonly ReplicaSetView[];
  readonly experiments: readonly ExperimentView[];
  readonly analysisRuns: readonly AnalysisRunView[];
}

export interface RolloutView extends RolloutSummary {
  /** The canary's share of the traffic. */
  readonly actualWeight?: number;
  readonly images: readonly ImageView[];
  /** Those of the present template. */
  readonly containers: readonly ContainerView[];
  /** Newest first. */
  readonly revisions: readonly RevisionView[];
}

export function rolloutView(rollout: Rollout, related: Related, now: number): RolloutView {
  const summary = rolloutSummary(rollout, related.workload);
  const revisions = revisionViews(rollout, related, now);
  const replicaSets = revisions.flatMap((revision) => revision.replicaSets);
  const ofExperiments = revisions.flatMap((it) => it.experiments).flatMap((it) => it.replicaSets.map(taggedByTemplate));
  return {
    ...summary,
    actualWeight: summary.strategy === 'Canary' ? actualWeight(rollout, replicaSets) : undefined,
    images: imagesOf([...replicaSets, ...ofExperiments]),
    containers: containerViews(templateOf(rollout, related.workload)),
    revisions,
  };
}

/** The roles that the ReplicaSet with this hash has. */
export function tagsOf({ spec, status }: Rollout, hash: string | undefined): string[] {
  if (hash === undefined) return [];
  const stable = hash === status?.stableRS;
  if (spec.strategy?.canary == null) {
    const active = hash === status?.blueGreen?.activeSelector;
    const preview = !active && (hash === status?.blueGreen?.previewSelector || hash === status?.currentPodHash);
    return [stable && 'stable', active && 'active', preview && 'preview'].filter((tag) => tag !== false);
  }
  if (!stable && hash !== status?.currentPodHash) return [];
  const role = stable ? 'stable' : 'canary';
  if (spec.strategy.canary.pingPong == null) return [role];
  return [role, stable === (status?.canary?.stablePingPong === 'ping') ? 'ping' : 'pong'];
}

function revisionViews(rollout: Rollout, related: Related, now: number): RevisionView[] {
  const own = <Item extends KubeObject>(items: readonly Item[]): Item[] =>
    items.filter((item) => isControlledBy(item, rollout)).sort(byCreation);
  const [replicaSets, experiments, runs] = [
    own(related.replicaSets).filter(({ metadata }) => metadata.annotations?.[STAGED] === undefined),
    own(related.experiments),
    own(related.analysisRuns),
  ];
  const numbers = new Set([...replicaSets, ...experiments, ...runs].map((item) => revisionOf(item) ?? 0));
  const ordered = replicaSets.toSorted((a, b) => (revisionOf(a) ?? 0) - (revisionOf(b) ?? 0));

  return [...numbers]
    .sort((a, b) => b - a)
    .map((revision) => {
      const belongs = (item: KubeObject): boolean => (revisionOf(item) ?? 0) === revision;
      const replicaSet = replicaSets.find(belongs);
      return {
        revision,
        ...(replicaSet && standingOf(rollout, replicaSet)),
        configChanges: replicaSet && configChangesBetween(ordered[ordered.indexOf(replicaSet) - 1], replicaSet),
        replicaSets: replicaSets
          .filter(belongs)
          .map((it) => replicaSetView(it, tagsOf(rollout, hashOf(it)), related.pods, now, related.kubernetes)),
        experiments: experiments.filter(belongs).map((it) => experimentView(it, related, now)),
        analysisRuns: runs.filter(belongs).map((it) => analysisRunView(it, related.jobs)),
      };
    });
}

function actualWeight(rollout: Rollout, replicaSets: readonly ReplicaSetView[]): number {
  const { spec, status } = rollout;
  if (isPromoted(rollout)) return maxWeightOf(spec.strategy?.canary ?? {});
  if (spec.strategy?.canary?.trafficRouting != null) return status?.canary?.weights?.canary?.weight ?? 0;
  const total = replicaSets.reduce((sum, replicaSet) => sum + replicaSet.available, 0);
  const canary = replicaSets.find((replicaSet) => replicaSet.tags.includes('canary'))?.available ?? 0;
  return total === 0 ? 0 : Math.floor((100 * canary) / total);
}
