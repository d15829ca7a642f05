// Proxies learn of a change later than the API server does. A drain counts from when the change was seen in force.
import { TRAFFIC_SINCE } from '../../api/keys.ts';
import { parseTime } from '../../api/time.ts';
import { type Effects, replicaSetWriteId } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf, type Revision } from '../observe/revision.ts';

export interface Drain {
  readonly drained: boolean;
  /**
   * The writes that drop a record of another state. A route that is put back before them would make the record look
   * true again. One that is refused, or may wait for a creation, is not listed: a right route matters more.
   */
  readonly drops: readonly string[];
  /** Starts the clock if something waits on it, and drops records that no longer hold. */
  readonly record: (traffic: { readonly settled: boolean; readonly awaited: boolean }) => Effects;
}

/** `state` names the live weights, routes and selectors. With no record of it, the drain starts again. */
export function readDrain(
  { revisions, stable, current, settings, snapshot, now }: ObservedRollout,
  state: string,
): Drain {
  const startOf = (revision: Revision): number | undefined => {
    const [time, ...rest] = annotationOf(revision, TRAFFIC_SINCE)?.split(' ') ?? [];
    return rest.join(' ') === state ? parseTime(time) : undefined;
  };
  const keeper = revisions.find((revision) => startOf(revision) !== undefined);
  const drainMs = settings.drainSeconds * 1000;
  const endsAt = ((keeper && startOf(keeper)) ?? Infinity) + drainMs;
  const drained = drainMs === 0 || now >= endsAt;

  const record: Drain['record'] = ({ settled, awaited }) => {
    const starts = settled && awaited && keeper === undefined && drainMs > 0;
    const changes = revisions
      .filter((revision) => !settled || revision !== keeper)
      .map((revision) => {
        const text =
          starts && revision === (stable.replicaSet === undefined ? current : stable)
            ? `${new Date(now).toISOString()} ${state}`
            : null;
        return { name: revision.name, annotations: { [TRAFFIC_SINCE]: text } };
      });
    return { changes, wakeAt: awaited && !drained && keeper !== undefined ? endsAt : undefined };
  };
  const isRefused = (id: string): boolean => snapshot.failures.some((it) => it.id === id && (it.code ?? 500) < 500);
  const drops = revisions
    .filter(
      (revision) =>
        current.replicaSet !== undefined && revision !== keeper && annotationOf(revision, TRAFFIC_SINCE) !== undefined,
    )
    .map(({ name }) => replicaSetWriteId(name))
    .filter((id) => !isRefused(id));
  return { drained, drops, record };
}
