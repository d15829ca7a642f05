// The ReplicaSet controller of a model cluster. It stores each pod as a `PodSummary`, which is all that the plan reads.
import { controllerOf, type ReplicaSet } from '../api/objects.ts';
import { PODS, REPLICA_SETS } from '../api/resources.ts';
import type { PodSummary } from '../pods/pod-summary.ts';
import type { ModelApi, ModelObjects } from './model-api.ts';

function podsByOwner(objects: ModelObjects): Map<string, PodSummary[]> {
  const owned = new Map<string, PodSummary[]>();
  for (const pod of objects.all<PodSummary>(PODS.kind)) {
    const owner = controllerOf(pod)?.uid ?? '';
    const siblings = owned.get(owner);
    if (siblings === undefined) owned.set(owner, [pod]);
    else siblings.push(pod);
  }
  return owned;
}

function newPod(api: ModelApi, { metadata, spec }: ReplicaSet): PodSummary {
  const owner = { apiVersion: 'apps/v1', kind: REPLICA_SETS.kind, name: metadata.name, uid: metadata.uid ?? '' };
  const { labels, annotations } = spec.template.metadata ?? {};
  const name = `${metadata.name}-${api.version}`;
  return {
    kind: PODS.kind,
    metadata: {
      name,
      namespace: metadata.namespace,
      labels,
      annotations,
      ownerReferences: [{ ...owner, controller: true }],
    },
    readyContainers: 0,
    totalContainers: 1,
    status: 'Running',
    restarts: 0,
    ready: false,
    readyChangedAt: api.now,
    leaving: false,
    containers: [],
  };
}

export function setReady(api: ModelApi, pod: PodSummary, ready: boolean): void {
  if (pod.ready !== ready) api.put({ ...pod, ready, readyContainers: Number(ready), readyChangedAt: api.now });
}

/** Makes each ReplicaSet's pods match its size, and writes its status. Returns when a pod next becomes available. */
export function syncReplicaSets(api: ModelApi): number | undefined {
  const owned = podsByOwner(api);
  let nextAvailable = Infinity;
  for (const replicaSet of api.all<ReplicaSet>(REPLICA_SETS.kind)) {
    const { replicas = 1, minReadySeconds = 0 } = replicaSet.spec;
    // As in Kubernetes, pods that are not ready go first, and then the youngest.
    const pods = (owned.get(replicaSet.metadata.uid ?? '') ?? []).sort(
      (a, b) => Number(b.ready) - Number(a.ready) || a.readyChangedAt - b.readyChangedAt,
    );
    for (const surplus of pods.splice(replicas))
      api.remove(PODS.kind, surplus.metadata.name, surplus.metadata.namespace);
    while (pods.length < replicas) pods.push(api.put(newPod(api, replicaSet)));

    const availableAt = pods.filter((pod) => pod.ready).map((pod) => pod.readyChangedAt + minReadySeconds * 1000);
    for (const time of availableAt) if (time > api.now) nextAvailable = Math.min(nextAvailable, time);
    const status = {
      replicas,
      readyReplicas: availableAt.length,
      availableReplicas: availableAt.filter((time) => time <= api.now).length,
      observedGeneration: replicaSet.metadata.generation,
    };
    api.put({ ...replicaSet, status });
  }
  return nextAvailable === Infinity ? undefined : nextAvailable;
}
