// A Rollout in the JSON that the API of Argo Rollouts' dashboard gives.
import type { KubeObject } from '../../controller/api/objects.ts';
import type { AnalysisRun, Rollout } from '../../controller/api/types.ts';
import type { AnalysisRunView } from '../view/analysis-run-view.ts';
import { templateOf, type Related } from '../view/related.ts';
import type { PodView, ReplicaSetView } from '../view/replica-set-view.ts';
import { rolloutView } from '../view/rollout-view.ts';

const ICONS: Readonly<Record<string, string>> = {
  Healthy: '✔',
  Successful: '✔',
  Progressing: '◌',
  Running: '◌',
  Pending: '◷',
  Paused: '॥',
  ScaledDown: '•',
  Degraded: '✖',
  Failed: '✖',
  Error: '⚠',
  ReplicaFailure: '⚠',
  Inconclusive: '?',
};
const POD_ICONS: Readonly<Record<PodView['health'], string>> = {
  ready: '✔',
  progressing: '◌',
  failing: '⚠',
  leaving: '◌',
};

/** That API leaves out zeros, and empty strings and lists. */
function compact(fields: object): object {
  return Object.fromEntries(
    Object.entries(fields).filter(([, it]) => (Array.isArray(it) ? it.length > 0 : Boolean(it))),
  );
}

export function argoInfo(rollout: Rollout, related: Related, now: number): object {
  const view = rolloutView(rollout, related, now);
  const metaOf = (objects: readonly KubeObject[], name: string): object => {
    const { namespace, uid, creationTimestamp } = objects.find((it) => it.metadata.name === name)?.metadata ?? {};
    return { name, namespace, uid, creationTimestamp };
  };
  const stateOf = ({ status }: { status: string }): object => ({ status, icon: ICONS[status] });

  const replicaSet = (it: ReplicaSetView, revision: number): object =>
    compact({
      objectMeta: metaOf(related.replicaSets, it.name),
      ...stateOf(it),
      revision,
      ...Object.fromEntries(it.tags.map((tag) => [tag, true])),
      replicas: related.replicaSets.find(({ metadata }) => metadata.name === it.name)?.status?.replicas,
      available: it.available,
      scaleDownDeadline: it.scaleDownAt,
      images: it.containers.filter(({ role }) => role === 'app').map(({ image }) => image),
      initContainerImages: it.containers.filter(({ role }) => role !== 'app').map(({ image }) => image),
      pods: it.pods.map(({ name, status, health, ready, restarts }) =>
        compact({ objectMeta: metaOf(related.pods, name), status, icon: POD_ICONS[health], ready, restarts }),
      ),
    });
  const run = (it: AnalysisRunView, revision: number): object => {
    const { spec, status } = related.analysisRuns.find(({ metadata }) => metadata.name === it.name) as AnalysisRun;
    return compact({
      objectMeta: metaOf(related.analysisRuns, it.name),
      ...stateOf(it),
      revision,
      ...it.counts,
      jobs: it.jobs.map((job) => ({ objectMeta: metaOf(related.jobs, job.name), ...stateOf(job) })),
      nonJobInfo: it.metrics.flatMap(({ name, measurements }) =>
        measurements
          .filter(({ job }) => job === undefined)
          .map(({ value, status, startedAt }) => compact({ value, status, metricName: name, startedAt })),
      ),
      metrics: (spec.metrics ?? []).map(({ name, successCondition, count, inconclusiveLimit, failureLimit }) =>
        compact({ name, successCondition, count, inconclusiveLimit, failureLimit }),
      ),
      specAndStatus: { spec, status },
    });
  };

  const { name, namespace, uid, resourceVersion, generation, creationTimestamp, labels, annotations } =
    rollout.metadata;
  const pod = templateOf(rollout, related.workload)?.spec;
  return compact({
    objectMeta: { name, namespace, uid, resourceVersion, generation, creationTimestamp, labels, annotations },
    ...stateOf(view),
    message: view.message,
    strategy: view.strategy,
    step: view.step && `${view.step.index}/${view.step.count}`,
    setWeight: view.setWeight?.toString(),
    actualWeight: view.actualWeight?.toString(),
    ...view.replicas,
    restartedAt: rollout.status?.restartedAt ?? 'Never',
    generation: rollout.status?.observedGeneration?.toString(),
    replicaSets: view.revisions.flatMap(({ replicaSets, revision }) =>
      replicaSets.map((it) => replicaSet(it, revision)),
    ),
    analysisRuns: view.revisions.flatMap(({ analysisRuns, revision }) => analysisRuns.map((it) => run(it, revision))),
    experiments: view.revisions.flatMap(({ experiments, revision }) =>
      experiments.map((it) =>
        compact({
          objectMeta: metaOf(related.experiments, it.name),
          ...stateOf(it),
          revision,
          message: it.message,
          replicaSets: it.replicaSets.map((each) => replicaSet(each, 0)),
          analysisRuns: it.analysisRuns.map((each) => run(each, 0)),
        }),
      ),
    ),
    containers: pod?.containers?.map(({ name, image }) => ({ name, image })),
    initContainers: pod?.initContainers?.map(({ name, image }) => ({ name, image })),
    steps: rollout.spec.strategy?.canary?.steps,
  });
}
