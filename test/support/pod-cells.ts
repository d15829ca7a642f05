import { formatAge } from '../../controller/pods/format-age.ts';
import type { PodSummary } from '../../controller/pods/pod-summary.ts';

/** What `kubectl get pods` prints: `1/2`, `Init:CrashLoopBackOff`, `3 (41s ago)`. */
export function formatCells(pod: PodSummary, now: number) {
  const ago = pod.restarts > 0 && pod.lastRestartAt !== undefined ? ` (${formatAge(now - pod.lastRestartAt)} ago)` : '';
  return {
    ready: `${pod.readyContainers}/${pod.totalContainers}`,
    status: pod.status,
    restarts: `${pod.restarts}${ago}`,
  };
}
