// Why a pod is not ready. The text ends up in a Rollout's status, where every change costs a write, so it holds
// nothing that changes with time (restart counts, back-off times) or that differs between the pods of one ReplicaSet.
import type { Pod } from '../api/types.ts';
import type { Blocker, ContainerRole } from './pod-summary.ts';
import { conditionHolds, conditionOf, RESTARTING_ALL, type ObservedContainer } from './pod.ts';

const ROLE_NAMES: Readonly<Record<ContainerRole, string>> = {
  init: 'init container',
  sidecar: 'sidecar',
  app: 'container',
};
/** A kubelet alternates between the first two for as long as a pull fails. */
const PULL_FAILURES = new Set([
  'ErrImagePull',
  'ImagePullBackOff',
  'ErrImageNeverPull',
  'InvalidImageName',
  'ImageInspectError',
  'RegistryUnavailable',
  'SignatureValidationFailed',
]);
const ORDINARY_WAITS = new Set(['', 'ContainerCreating', 'PodInitializing', RESTARTING_ALL]);
const LONGEST_QUOTE = 200;

export function nameContainer({ name, role }: { readonly name: string; readonly role: ContainerRole }): string {
  return `${ROLE_NAMES[role]} "${name}"`;
}

export function blockerOf(pod: Pod, containers: readonly ObservedContainer[]): Blocker {
  // The exits that come with a deliberate restart are no fault. If it repeats, the crash-loop rule reports it.
  const waitsToRestart = containers.some(({ status }) => status?.state?.waiting?.reason === RESTARTING_ALL);
  const restarting = waitsToRestart || conditionHolds(pod, 'AllContainersRestarting');
  for (const container of containers) {
    const fault = restarting && container.status?.state?.terminated ? undefined : faultOf(container);
    if (fault !== undefined) return blockedBy(container, fault, true);
  }
  if (restarting) return { text: 'all containers are restarting', isError: false };
  if (containers.every(({ status }) => status === undefined)) return { text: schedulingStateOf(pod), isError: false };

  const awaited = containers.find(holdsUpLaterContainers) ?? containers.find(isUnready);
  if (awaited !== undefined) return blockedBy(awaited, delayOf(awaited), false);

  const gate = pod.spec?.readinessGates?.find(({ conditionType = '' }) => !conditionHolds(pod, conditionType));
  const text = gate ? `readiness gate "${gate.conditionType}" is not met` : 'the node does not report readiness';
  return { text, isError: false };
}

function blockedBy({ role, spec: { name } }: ObservedContainer, predicate: string, isError: boolean): Blocker {
  const container = { name, role };
  return { container, text: `${nameContainer(container)} ${predicate}`, isError };
}

const isUnready = ({ role, status }: ObservedContainer): boolean => role !== 'init' && status?.ready !== true;

function holdsUpLaterContainers({ role, status }: ObservedContainer): boolean {
  if (role === 'init') return status?.state?.terminated === undefined;
  return role === 'sidecar' && status?.started !== true && status?.ready !== true;
}

function faultOf({ role, spec, status }: ObservedContainer): string | undefined {
  const { waiting, terminated } = status?.state ?? {};
  if (terminated !== undefined) {
    const { exitCode = 0, reason } = terminated;
    if (role === 'init' && exitCode === 0) return undefined;
    return reason === 'OOMKilled' ? 'has run out of memory (OOMKilled)' : `has exited with code ${exitCode}`;
  }
  const reason = waiting?.reason ?? '';
  if (ORDINARY_WAITS.has(reason)) return undefined;
  if (reason === 'CrashLoopBackOff') return 'is crash-looping';
  if (PULL_FAILURES.has(reason)) return `cannot pull image "${shorten(spec.image ?? '')}"`;
  // This one message names the missing Secret or key. A reference to the pod itself, if any, comes last.
  const detail = reason === 'CreateContainerConfigError' ? waiting?.message?.split(' (pod: ')[0] : undefined;
  return `cannot start (${reason}${detail ? `: ${shorten(detail)}` : ''})`;
}

function delayOf({ role, spec, status }: ObservedContainer): string {
  if (status?.state?.running === undefined) return 'has not started';
  if (role === 'init') return 'has not finished';
  return spec.startupProbe != null && status.started !== true ? 'has not passed its startup probe' : 'is not ready';
}

function schedulingStateOf(pod: Pod): string {
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.status === 'True') return 'no container has started';
  return `scheduling is pending${scheduled?.reason ? ` (${scheduled.reason})` : ''}`;
}

const shorten = (text: string): string => (text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text);
