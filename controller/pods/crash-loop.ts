import type { ContainerSummary, PodSummary } from './pod-summary.ts';

const RESTARTS_OF_A_LOOP = 2;
/** After a run this long the kubelet, too, forgets the crashes before it. */
const LONG_RUN_MS = 600_000;
const RECOVERY_MS = 60_000;

interface CrashLoop {
  readonly container: ContainerSummary;
  /** When it stops counting if nothing else happens. Absent while a container is down. */
  readonly until?: number;
}

/** The first crash-looping container, with the time at which none is left. The pod may be Ready between crashes. */
export function crashLoopOf(pod: PodSummary, now: number): CrashLoop | undefined {
  const container = pod.leaving ? undefined : pod.containers.find((each) => now < loopEndOf(each));
  if (container === undefined) return undefined;
  const until = Math.max(...pod.containers.map(loopEndOf));
  return until === Infinity ? { container } : { container, until };
}

/** The container is crash-looping before this time: Infinity while it is down, -Infinity if it is in no loop. */
export function loopEndOf(container: ContainerSummary): number {
  const { role, state, reason, exitCode, restarts, lastRunMs = Infinity, runningSince = Infinity } = container;
  if (state === 'waiting' && reason === 'CrashLoopBackOff') return Infinity;
  const succeeded = role === 'init' && exitCode === 0;
  // For most of a back-off the kubelet shows just the exit, and has not counted the restart that is due.
  const ends = restarts + (state === 'terminated' ? 1 : 0);
  if (succeeded || ends < RESTARTS_OF_A_LOOP || lastRunMs >= LONG_RUN_MS) return -Infinity;
  return runningSince + RECOVERY_MS;
}
