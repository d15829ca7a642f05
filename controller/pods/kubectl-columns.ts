// The READY, STATUS and RESTARTS columns of `kubectl get pods`, as the API server fills them.
import { parseTime } from '../api/time.ts';
import type { ContainerStateTerminated, ContainerStatus, Pod } from '../api/types.ts';
import { compareMinors } from '../schema/pod-schema.ts';
import type { PodSummary } from './pod-summary.ts';
import { conditionHolds, hasEnded, isSidecar } from './pod.ts';

type Columns = Pick<PodSummary, 'readyContainers' | 'totalContainers' | 'status' | 'restarts' | 'lastRestartAt'>;

/** `kubernetes` is the API server's minor. Without it, the columns are those of the newest. */
export function columnsOf(pod: Pod, kubernetes?: string): Columns {
  const sidecarNames = (pod.spec?.initContainers ?? []).filter(isSidecar).map(({ name }) => name);
  const sidecar = (status: ContainerStatus): boolean => sidecarNames.includes(status.name);
  const succeeded = ({ state }: ContainerStatus): boolean =>
    state?.terminated !== undefined && !state.terminated.exitCode;

  // The columns take no notice of the init containers after the first one that the pod still waits for.
  const inits = pod.status?.initContainerStatuses ?? [];
  const awaited = inits.find((status) => !succeeded(status) && !(sidecar(status) && status.started === true));
  const passed = awaited === undefined ? inits : inits.slice(0, inits.indexOf(awaited));
  const reached = awaited === undefined ? inits : [...passed, awaited];

  // A sidecar that goes down later is awaited again, but by then the app containers count.
  const initialized = awaited === undefined || conditionHolds(pod, 'Initialized');
  const apps = initialized ? (pod.status?.containerStatuses ?? []) : [];
  const readyApps = apps.filter((status) => status.ready === true && status.state?.running && !reasonOf(status));
  const readySidecars = passed.filter((status) => status.ready === true && !succeeded(status));

  const appStatus = apps.map(reasonOf).find((reason) => reason !== undefined);
  const initStatus =
    awaited && `Init:${initReasonOf(awaited) ?? `${passed.length}/${pod.spec?.initContainers?.length ?? 0}`}`;
  let status = appStatus ?? initStatus ?? phaseOf(pod);
  if (status === 'Completed') {
    // One container has completed, but the others may tell more. A failure among them shows from 1.35.
    const showsFailure = kubernetes === undefined || compareMinors(kubernetes, '1.35') >= 0;
    const failure = showsFailure ? apps.find(({ state }) => state?.terminated?.exitCode) : undefined;
    if (readyApps.length > 0 && conditionHolds(pod, 'Ready')) status = 'Running';
    else status = (failure && reasonOf(failure)) ?? (readyApps.length > 0 ? 'NotReady' : status);
  }

  const counted = initialized ? [...reached.filter(sidecar), ...apps] : reached;
  const crashTimes = counted.flatMap(({ lastState }) => parseTime(lastState?.terminated?.finishedAt) ?? []);
  return {
    readyContainers: readySidecars.length + readyApps.length,
    totalContainers: sidecarNames.length + (pod.spec?.containers?.length ?? 0),
    status: deletionOf(pod) ?? status,
    restarts: counted.reduce((sum, { restartCount = 0 }) => sum + restartCount, 0),
    lastRestartAt: crashTimes.length === 0 ? undefined : Math.max(...crashTimes),
  };
}

function phaseOf({ status }: Pod): string {
  const gated = status?.conditions?.some(({ type, reason }) => type === 'PodScheduled' && reason === 'SchedulingGated');
  return gated ? 'SchedulingGated' : status?.reason || (status?.phase ?? '');
}

function deletionOf(pod: Pod): string | undefined {
  if (pod.metadata.deletionTimestamp === undefined) return undefined;
  if (pod.status?.reason === 'NodeLost') return 'Unknown';
  return hasEnded(pod) ? undefined : 'Terminating';
}

function exitReasonOf({ reason, signal, exitCode = 0 }: ContainerStateTerminated): string {
  return reason || (signal ? `Signal:${signal}` : `ExitCode:${exitCode}`);
}

function reasonOf({ state }: ContainerStatus): string | undefined {
  return state?.waiting?.reason || (state?.terminated && exitReasonOf(state.terminated));
}

function initReasonOf({ state }: ContainerStatus): string | undefined {
  if (state?.terminated) return exitReasonOf(state.terminated);
  const reason = state?.waiting?.reason;
  return reason && reason !== 'PodInitializing' ? reason : undefined;
}
