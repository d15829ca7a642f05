/** A pod field that the model's API server would drop. */
export const LOST_FIELD = 'gatedOff';

export const hashOf = (object) => object.metadata.labels?.['rollouts-pod-template-hash'];
export const tagOfPod = (pod) => pod.metadata.labels.version;
export const tagOfReplicaSet = (replicaSet) => replicaSet.spec.template.metadata.labels.version;

export function templateOf(tag) {
  const spec = { containers: [{ name: 'app', image: `app:${tag}` }], fromTheFuture: { keep: [tag, false, 0] } };
  return { metadata: { labels: { app: 'web', version: tag } }, spec };
}

/** Ready between two crashes, which is all that a ReplicaSet sees of it. */
export function crashed(pod, now) {
  const proxy = { name: 'proxy', role: 'sidecar', ready: true, restarts: 3, state: 'running', lastRunMs: 1000 };
  return { ...pod, ready: true, readyChangedAt: now, restarts: 3, containers: [proxy] };
}

export const isLooping = (pod) => pod.restarts > 0;

export function podsOf(objects, hash) {
  return objects.all('Pod').filter((pod) => hashOf(pod) === hash);
}

export function replicaSetOf(objects, hash) {
  return objects.all('ReplicaSet').find((replicaSet) => hashOf(replicaSet) === hash);
}

/** The pods that every cache agrees can serve. */
export function servingIn(objects, hash, counts = () => true) {
  const replicaSet = replicaSetOf(objects, hash);
  const ready = podsOf(objects, hash).filter((pod) => pod.ready && counts(pod)).length;
  return Math.min(replicaSet?.spec.replicas ?? 0, replicaSet?.status?.availableReplicas ?? 0, ready);
}

/** Without the pod that a restart adds. */
export function sizeOf({ metadata, spec }) {
  return spec.replicas - Number(metadata.annotations['outrider/with-spare'] === String(spec.replicas));
}

/** Another member of its group has taken it back to stable. */
export const isStopped = (status) =>
  status?.conditions?.some(({ type, reason }) => type === 'Group' && reason === 'Stopped') === true;

/** A change of strategy waits for as long as the spec is invalid. */
export const strategyIsInForce = ({ spec, status }) =>
  (spec.strategy.canary === undefined) === (status?.currentStepHash === undefined);
