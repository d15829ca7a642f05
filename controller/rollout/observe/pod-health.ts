// Whether a revision that lacks pods is still getting them, or is stuck.
import { earliest } from '../../api/plan.ts';
import { parseTime } from '../../api/time.ts';
import { crashLoopOf } from '../../pods/crash-loop.ts';
import type { Revision } from './revision.ts';

/** A pod that has not been ready for this long is no longer taken to be on its way. */
const STARTUP_GRACE_MS = 120_000;

/** When the revision counts as stuck, which may be in the past. Undefined while it lacks no pod, or all are starting. */
export function stuckAt(revision: Revision, now: number): number | undefined {
  if (revision.replicaSet === undefined) return now;
  if (revision.available >= revision.size) return undefined;
  if (revision.pods.some((pod) => pod.blocker?.isError === true || crashLoopOf(pod, now))) return now;
  return earliest(...revision.pods.filter((pod) => !pod.ready).map((pod) => pod.readyChangedAt + STARTUP_GRACE_MS));
}

/** Until when a revision that is being brought up from few pods or none may be waited for. */
export function startingUntil(revision: Revision, wanted: number, now: number): number | undefined {
  if (revision.replicaSet === undefined || revision.available >= wanted) return undefined;
  const created = revision.pods.map((pod) => parseTime(pod.metadata.creationTimestamp) ?? 0);
  const until = (earliest(...created) ?? now) + STARTUP_GRACE_MS;
  return now < until && (stuckAt(revision, now) ?? Infinity) > now ? until : undefined;
}
