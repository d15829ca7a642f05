// How a ReplicaSet that traffic has left is taken down: a deadline first, and then to zero.
import { SCALE_DOWN_DEADLINE, SERVED_UNTIL } from '../../api/keys.ts';
import { formatTime, parseTime } from '../../api/time.ts';
import { combine, type Effects } from '../observe/effects.ts';
import type { Situation } from '../observe/observed-rollout.ts';
import { annotationOf, newestFirst, type Side } from '../observe/revision.ts';
import { DEFAULT_SCALE_DOWN_DELAY_SECONDS } from '../spec/spec.ts';

/** Leaves a side as it is, with no deadline. More than `replicas` pods are never needed. */
export function keepUp({ replicas }: Situation, { name, size }: Side): Effects {
  return { changes: [{ name, size: Math.min(size, replicas), annotations: { [SCALE_DOWN_DEADLINE]: null } }] };
}

interface Retirement {
  readonly delaySeconds: number;
  /** Bring an existing deadline forward if it is later than the delay. */
  readonly hurry?: boolean;
  readonly wasStable?: boolean;
}

/** For a side that nothing sends traffic to any more. The delay is never shorter than the drain. */
export function retire(situation: Situation, side: Side, { delaySeconds, hurry, wasStable }: Retirement): Effects {
  const { now, settings, replicas } = situation;
  const { name, size } = side;
  const waitMs = Math.max(delaySeconds, settings.drainSeconds) * 1000;
  const due = Math.ceil((now + waitMs) / 1000) * 1000;
  const stored = parseTime(annotationOf(side, SCALE_DOWN_DEADLINE));
  const deadline = stored !== undefined && hurry !== true ? stored : Math.min(stored ?? due, waitMs === 0 ? now : due);

  if (size === 0 || now >= deadline) {
    return { changes: [{ name, size: 0, annotations: { [SCALE_DOWN_DEADLINE]: null, [SERVED_UNTIL]: null } }] };
  }
  const text = formatTime(deadline);
  const annotations =
    deadline === stored ? undefined : { [SCALE_DOWN_DEADLINE]: text, [SERVED_UNTIL]: wasStable ? text : null };
  return { changes: [{ name, size: Math.min(size, replicas), annotations }], wakeAt: deadline };
}

interface OldSides {
  readonly sides: readonly Side[];
  readonly delaySeconds: number;
  readonly revisionLimit?: number;
  readonly isInUse: (side: Side) => boolean;
  /** False while a router or a load balancer has not confirmed where traffic goes. */
  readonly trafficIsKnown: boolean;
  readonly formerStable?: Side;
}

export function retireOld(situation: Situation, old: OldSides): Effects {
  const { delaySeconds, revisionLimit = Infinity } = old;
  let waiting = 0;
  const effects = newestFirst(old.sides).map((side): Effects => {
    if (side.size > 0 && old.isInUse(side)) return keepUp(situation, side);
    if (side.size > 0 && !old.trafficIsKnown) {
      return { changes: [{ name: side.name, size: Math.min(side.size, situation.replicas) }] };
    }
    const hurry = side.size > 0 && ++waiting > revisionLimit;
    return retire(situation, side, {
      delaySeconds: hurry ? 0 : delaySeconds,
      hurry,
      wasStable: side === old.formerStable,
    });
  });
  return combine(...effects);
}

/** An aborted side keeps its size until stable is whole again and its delay has passed. A delay of 0 means for ever. */
export function retireAborted(situation: Situation, trafficHasLeft: boolean, delaySeconds?: number): Effects {
  const { current, stable, replicas } = situation;
  const started = annotationOf(current, SCALE_DOWN_DEADLINE) !== undefined;
  const mayGo = delaySeconds !== 0 && trafficHasLeft && (started || stable.available >= replicas);
  if (!mayGo) return keepUp(situation, current);
  return retire(situation, current, { delaySeconds: delaySeconds ?? DEFAULT_SCALE_DOWN_DELAY_SECONDS });
}
