import { nameContainer } from './blocker.ts';
import { crashLoopOf, loopEndOf } from './crash-loop.ts';
import type { PodSummary } from './pod-summary.ts';

/** A pod that is merely slow goes unmentioned this long, so that a healthy update costs no extra status write. */
const SLOW_POD_GRACE_MS = 10_000;
const SEVERITY = { slow: 0, error: 1, crashLoop: 2 };

export interface Explanation {
  /** Such as `sidecar "proxy" is not ready in 2 of 3 pods`. */
  readonly text?: string;
  /** When the text may change although no pod does. */
  readonly wakeAt?: number;
}

interface Finding {
  readonly cause?: { readonly text: string; readonly severity: number };
  readonly changesAt?: number;
}

/** Names the most severe cause among the pods, and of equally severe ones the most common. Leaving pods do not count. */
export function explainPods(pods: readonly PodSummary[], now: number): Explanation {
  const findings = pods.filter((pod) => !pod.leaving).map((pod) => examine(pod, now));
  const causes = new Map<string, { text: string; severity: number; count: number }>();
  let wakeAt = Infinity;
  for (const { cause, changesAt = Infinity } of findings) {
    wakeAt = Math.min(wakeAt, changesAt);
    if (cause !== undefined) causes.set(cause.text, { ...cause, count: (causes.get(cause.text)?.count ?? 0) + 1 });
  }
  const [main] = [...causes.values()].sort(
    (a, b) => b.severity - a.severity || b.count - a.count || (a.text < b.text ? -1 : 1),
  );
  return {
    ...(main && {
      text: `${main.text} in ${main.count} of ${findings.length} ${findings.length === 1 ? 'pod' : 'pods'}`,
    }),
    ...(wakeAt !== Infinity && { wakeAt }),
  };
}

function examine(pod: PodSummary, now: number): Finding {
  const looping = crashLoopOf(pod, now)?.container;
  if (looping !== undefined) {
    const text = `${nameContainer(looping)} is crash-looping`;
    return { cause: { text, severity: SEVERITY.crashLoop }, changesAt: loopEndOf(looping) };
  }
  if (pod.blocker === undefined) return {};
  const { text, isError } = pod.blocker;
  if (isError) return { cause: { text, severity: SEVERITY.error } };
  const dueAt = pod.readyChangedAt + SLOW_POD_GRACE_MS;
  return now < dueAt ? { changesAt: dueAt } : { cause: { text, severity: SEVERITY.slow } };
}
