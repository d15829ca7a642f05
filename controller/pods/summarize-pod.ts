import { parseTime } from '../api/time.ts';
import type { ContainerStateTerminated, Pod } from '../api/types.ts';
import { blockerOf } from './blocker.ts';
import { columnsOf } from './kubectl-columns.ts';
import type { ContainerSummary, PodSummary } from './pod-summary.ts';
import { canRestartAll, conditionOf, containersOf, hasEnded, RESTARTING_ALL, type ObservedContainer } from './pod.ts';

/** Reads the pod and never its template, so a sidecar that a webhook injected counts like any other. */
export function summarizePod(pod: Pod): PodSummary {
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp } = pod.metadata;
  const { labels, annotations, ownerReferences } = pod.metadata;
  const { readyContainers, totalContainers, status, restarts, lastRestartAt } = columnsOf(pod);
  const containers = containersOf(pod);
  const readiness = conditionOf(pod, 'Ready');
  const ready = readiness?.status === 'True';
  const leaving = deletionTimestamp !== undefined || hasEnded(pod);

  // Literals without spreads give every summary one compact shape in memory.
  return {
    metadata: {
      name,
      namespace,
      uid,
      resourceVersion,
      creationTimestamp,
      deletionTimestamp,
      labels,
      annotations,
      ownerReferences,
    },
    readyContainers,
    totalContainers,
    status,
    restarts,
    lastRestartAt,
    ready,
    readyChangedAt: parseTime(readiness?.lastTransitionTime) ?? parseTime(creationTimestamp) ?? 0,
    leaving,
    containers: containers.map((container) => summarizeContainer(container, containers)),
    blocker: ready || leaving ? undefined : blockerOf(pod, containers),
  };
}

function summarizeContainer(container: ObservedContainer, all: readonly ObservedContainer[]): ContainerSummary {
  const { role, spec, status } = container;
  const { waiting, running, terminated } = status?.state ?? {};
  return {
    name: spec.name,
    role,
    ready: status?.ready === true,
    restarts: status?.restartCount ?? 0,
    state: terminated ? 'terminated' : running ? 'running' : 'waiting',
    reason: (terminated ?? waiting)?.reason,
    exitCode: terminated && (terminated.exitCode ?? 0),
    runningSince: parseTime(running?.startedAt),
    lastRunMs: lastRunMsOf(container, all),
  };
}

function lastRunMsOf({ spec, status }: ObservedContainer, all: readonly ObservedContainer[]): number | undefined {
  const run = status?.state?.terminated ?? status?.lastState?.terminated;
  if (run?.reason !== RESTARTING_ALL) return durationOf(run);
  // The kubelet keeps no times of a run that a restart of all containers ended. It counts as short, so that repeated
  // restarts are a loop, but only for a container that can have caused them.
  const isBystander = !canRestartAll(spec) && all.some((other) => canRestartAll(other.spec));
  return isBystander ? undefined : 0;
}

function durationOf(run: ContainerStateTerminated | undefined): number | undefined {
  const finishedAt = parseTime(run?.finishedAt);
  if (finishedAt === undefined) return undefined;
  // A container that could not start at all reports the epoch as its start.
  const startedAt = parseTime(run?.startedAt) ?? 0;
  return startedAt <= 0 ? 0 : Math.max(0, finishedAt - startedAt);
}
