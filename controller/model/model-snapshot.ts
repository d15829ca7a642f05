// The snapshot of a model cluster's one Rollout, and the answers to its questions.
import { memoize } from '../api/memoize.ts';
import type { KubeObject, ReplicaSet, Service } from '../api/objects.ts';
import type { ListQuestion, Question, ReadQuestion, PreviousResults } from '../api/plan.ts';
import {
  ANALYSIS_RUNS,
  ANALYSIS_TEMPLATES,
  EXPERIMENTS,
  PODS,
  REPLICA_SETS,
  ROLLOUTS,
  SERVICES,
} from '../api/resources.ts';
import { DEFAULT_SETTINGS, settingsFor } from '../api/settings.ts';
import type { AnalysisTemplate, Rollout } from '../api/types.ts';
import { cacheReplicaSet } from '../pods/identity/cached-replica-set.ts';
import type { PodSummary } from '../pods/pod-summary.ts';
import type { TemplateVerdict } from '../pods/template/verdict.ts';
import type { RolloutSnapshot } from '../rollout/observe/snapshot.ts';
import { DEFAULT_ROUTER_OPTIONS } from '../traffic/core/router.ts';
import type { ModelObjects } from './model-api.ts';
import { podsByOwner } from './model-pods.ts';

const OWN_KINDS = [ROLLOUTS, REPLICA_SETS, PODS, SERVICES, ANALYSIS_RUNS, ANALYSIS_TEMPLATES, EXPERIMENTS].map(
  ({ kind }) => kind,
);
const cached = memoize((replicaSet: ReplicaSet) => cacheReplicaSet(replicaSet));

export function routerObjects(objects: ModelObjects): KubeObject[] {
  return objects.allKinds().flatMap((kind) => (OWN_KINDS.includes(kind) ? [] : objects.all(kind)));
}

export function modelSnapshot(objects: ModelObjects, rollout: Rollout, previous: PreviousResults): RolloutSnapshot {
  return {
    rollout,
    ...previous,
    settings: settingsFor(rollout.metadata.annotations, DEFAULT_SETTINGS),
    fleetDialect: 'v1.9',
    problems: [],
    prunedPaths: [],
    replicaSets: objects.all<ReplicaSet>(REPLICA_SETS.kind).map(cached),
    pods: podsByOwner(objects),
    services: new Map(objects.all<Service>(SERVICES.kind).map((service) => [service.metadata.name, service])),
    analysisRuns: objects.all(ANALYSIS_RUNS.kind),
    experiments: objects.all(EXPERIMENTS.kind),
    findTemplate: (name) => objects.one<AnalysisTemplate>(ANALYSIS_TEMPLATES.kind, name),
    routers: { synced: true, options: DEFAULT_ROUTER_OPTIONS, objects: routerObjects(objects) },
  };
}

function asPod({ metadata, ready }: PodSummary): object {
  return { metadata, status: { phase: 'Running', conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }] } };
}

/** The model's API server stores every template whole. */
export function answerInModel(objects: ModelObjects, question: Question): unknown {
  if (question.kind === 'checkTemplate') return { problems: [], lost: [] } satisfies TemplateVerdict;
  const { resource, name } = question as ReadQuestion;
  if (question.kind === 'read') return objects.one(resource.kind, name);
  if (question.kind !== 'list') throw new Error(`a model cluster cannot answer a question of kind "${question.kind}"`);
  const { kind } = (question as ListQuestion).resource;
  return kind === PODS.kind ? objects.all<PodSummary>(kind).map(asPod) : objects.all(kind);
}
