import { HASH_LABEL, SCALE_DOWN_DEADLINE } from '../../controller/api/keys.ts';
import { byCreation, isControlledBy, type ReplicaSet } from '../../controller/api/objects.ts';
import type { Pod, PodTemplateSpec } from '../../controller/api/types.ts';
import { nameContainer } from '../../controller/pods/blocker.ts';
import { crashLoopOf } from '../../controller/pods/crash-loop.ts';
import { columnsOf } from '../../controller/pods/kubectl-columns.ts';
import type { ContainerRole } from '../../controller/pods/pod-summary.ts';
import { isSidecar } from '../../controller/pods/pod.ts';
import { summarizePod } from '../../controller/pods/summarize-pod.ts';

export interface PodView {
  readonly name: string;
  readonly createdAt?: string;
  /** kubectl's STATUS, READY and RESTARTS. */
  readonly status: string;
  readonly ready: string;
  readonly restarts: number;
  readonly health: 'ready' | 'progressing' | 'failing' | 'leaving';
  /** What holds the pod up: `sidecar "proxy" is not ready`. */
  readonly problem?: string;
}

export interface ContainerView {
  readonly name: string;
  readonly role: ContainerRole;
  readonly image: string;
}

export interface ReplicaSetView {
  readonly name: string;
  readonly createdAt?: string;
  readonly hash?: string;
  readonly status: 'Healthy' | 'Progressing' | 'ScaledDown' | 'ReplicaFailure';
  readonly message?: string;
  readonly desired: number;
  readonly available: number;
  /** `stable`, `canary`, `active`, `preview`, `ping`, `pong`. */
  readonly tags: readonly string[];
  readonly scaleDownAt?: string;
  readonly containers: readonly ContainerView[];
  readonly pods: readonly PodView[];
}

export interface ImageView {
  readonly image: string;
  readonly tags: readonly string[];
}

export const hashOf = (replicaSet: ReplicaSet): string | undefined => replicaSet.metadata.labels?.[HASH_LABEL];

export function podView(pod: Pod, now: number, kubernetes?: string): PodView {
  const summary = summarizePod(pod);
  const looping = crashLoopOf(summary, now)?.container;
  const problem = looping === undefined ? summary.blocker?.text : `${nameContainer(looping)} is crash-looping`;
  const failing = looping !== undefined || summary.blocker?.isError === true || pod.status?.phase === 'Failed';
  const otherwise = summary.leaving ? 'leaving' : summary.ready ? 'ready' : 'progressing';
  return {
    name: pod.metadata.name,
    createdAt: pod.metadata.creationTimestamp,
    status: columnsOf(pod, kubernetes).status,
    ready: `${summary.readyContainers}/${summary.totalContainers}`,
    restarts: summary.restarts,
    health: failing && pod.metadata.deletionTimestamp === undefined ? 'failing' : otherwise,
    problem: summary.leaving ? undefined : problem,
  };
}

/** App containers first, because they say most about a revision. */
export function containerViews(template: PodTemplateSpec | undefined): ContainerView[] {
  const view = (role: ContainerRole, { name, image }: { name?: string; image?: string }): ContainerView => ({
    name: name ?? '',
    role,
    image: image ?? '',
  });
  return [
    ...(template?.spec?.containers ?? []).map((container) => view('app', container)),
    ...(template?.spec?.initContainers ?? []).map((it) => view(isSidecar(it) ? 'sidecar' : 'init', it)),
  ];
}

export function replicaSetView(
  replicaSet: ReplicaSet,
  tags: readonly string[],
  pods: readonly Pod[],
  now: number,
  kubernetes?: string,
): ReplicaSetView {
  const { metadata, spec, status } = replicaSet;
  const desired = spec.replicas ?? 1;
  const available = status?.availableReplicas ?? 0;
  const failure = status?.conditions?.find((it) => it.type === 'ReplicaFailure' && it.status === 'True');
  const settling = available < desired || (status?.observedGeneration ?? 0) < (metadata.generation ?? 0);
  const otherwise = settling ? 'Progressing' : desired === 0 ? 'ScaledDown' : 'Healthy';
  return {
    name: metadata.name,
    createdAt: metadata.creationTimestamp,
    hash: hashOf(replicaSet),
    status: failure === undefined ? otherwise : 'ReplicaFailure',
    message: failure?.message,
    desired,
    available,
    tags,
    scaleDownAt: metadata.annotations?.[SCALE_DOWN_DEADLINE],
    containers: containerViews(spec.template),
    pods: pods
      .filter((pod) => isControlledBy(pod, replicaSet))
      .sort(byCreation)
      .map((pod) => podView(pod, now, kubernetes)),
  };
}

/** The images that run, each with the roles of the ReplicaSets that run it. */
export function imagesOf(replicaSets: readonly Pick<ReplicaSetView, 'desired' | 'tags' | 'containers'>[]): ImageView[] {
  const images = new Map<string, Set<string>>();
  for (const { containers, tags } of replicaSets.filter((replicaSet) => replicaSet.desired > 0)) {
    for (const { image } of containers) images.set(image, new Set([...(images.get(image) ?? []), ...tags]));
  }
  return [...images.keys()].sort().map((image) => ({ image, tags: [...(images.get(image) ?? [])] }));
}
