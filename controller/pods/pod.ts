// Reading a whole pod, before it is reduced to its summary.
import type { Container, ContainerStatus, Pod, PodCondition } from '../api/types.ts';
import type { ContainerRole } from './pod-summary.ts';

export interface ObservedContainer {
  readonly role: ContainerRole;
  readonly spec: Container;
  /** Absent until a node reports on it. */
  readonly status?: ContainerStatus;
}

/** The reason that the kubelet gives each container of a pod that a `RestartAllContainers` rule restarts. */
export const RESTARTING_ALL = 'RestartingAllContainers';

export const canRestartAll = ({ restartPolicyRules }: Container): boolean =>
  restartPolicyRules?.some(({ action }) => action === 'RestartAllContainers') === true;

export const isSidecar = (initContainer: Container): boolean => initContainer.restartPolicy === 'Always';

export const hasEnded = (pod: Pod): boolean => pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';

export function conditionOf(pod: Pod, type: string): PodCondition | undefined {
  return pod.status?.conditions?.find((condition) => condition.type === type);
}

export const conditionHolds = (pod: Pod, type: string): boolean => conditionOf(pod, type)?.status === 'True';

/** In the order in which they start. Ephemeral containers have no bearing on readiness and are left out. */
export function containersOf(pod: Pod): ObservedContainer[] {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const observe = (role: ContainerRole, spec: Container): ObservedContainer => {
    const statuses = role === 'app' ? containerStatuses : initContainerStatuses;
    return { role, spec, status: statuses.find((status) => status.name === spec.name) };
  };
  return [
    ...(pod.spec?.initContainers ?? []).map((spec) => observe(isSidecar(spec) ? 'sidecar' : 'init', spec)),
    ...(pod.spec?.containers ?? []).map((spec) => observe('app', spec)),
  ];
}
