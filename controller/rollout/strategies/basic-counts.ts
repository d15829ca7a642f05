// The arithmetic of a canary without a router, where the share of pods is the share of traffic.
import { sum } from '../observe/revision.ts';
import type { UpdateLimits } from '../spec/spec.ts';

export interface Counts {
  readonly stable: number;
  readonly canary: number;
}

export interface Pool {
  readonly size: number;
  readonly available: number;
}

/**
 * The whole pods whose share is nearest to the weight. With surge the total may rest at one more than `replicas`:
 * 5% of 10 is 1 of 11 (9.1%) rather than 1 of 10.
 */
export function targetCounts(replicas: number, weight: number, surge: number): Counts {
  if (replicas === 0) return { stable: 0, canary: 0 };
  const up = Math.ceil((replicas * weight) / 100);
  const down = Math.floor((replicas * weight) / 100);
  const mayEmptyASide = weight === 0 || weight === 100 || (replicas === 1 && surge === 0);
  const mayRoundDown = (total: number): boolean => (total * weight) % 100 !== 50 && (down > 0 || mayEmptyASide);

  const candidates: [canary: number, total: number][] = [];
  if (up < replicas || mayEmptyASide) candidates.push([up, replicas]);
  if (mayRoundDown(replicas)) candidates.push([down, replicas]);
  if (surge > 0) candidates.push([up, replicas + 1]);
  if (surge > 0 && mayRoundDown(replicas + 1)) candidates.push([down, replicas + 1]);

  // Compared as whole numbers, so that a tie is exact and goes to the earlier candidate.
  const error = ([canary, total]: [number, number]): number => Math.abs(canary * 100 - weight * total);
  const [canary, total] = candidates.reduce<[number, number]>(
    (best, next) => (error(next) * best[1] < error(best) * next[1] ? next : best),
    candidates[0] ?? [replicas - 1, replicas],
  );
  return { stable: total - canary, canary };
}

export interface Standing {
  readonly replicas: number;
  readonly limits: UpdateLimits;
  readonly target: Counts;
  readonly stable: Pool;
  readonly canary: Pool;
  /** Newest first. */
  readonly old: readonly Pool[];
}

/** One move toward the target that keeps within the surge and above the floor of available pods. */
export function nextCounts(standing: Standing): Counts & { readonly old: readonly number[] } {
  const { replicas, limits, target, stable, canary, old } = standing;
  const ceiling = replicas + limits.surge;
  const floor = replicas - limits.unavailable;
  const oldSize = sum(old, (pool) => pool.size);

  let room = Math.max(ceiling - stable.size - canary.size - oldSize, 0);
  const grow = (size: number, wanted: number): number => {
    const added = Math.min(Math.max(wanted - size, 0), room);
    room -= added;
    return size + added;
  };
  const next = { stable: grow(stable.size, target.stable), canary: grow(canary.size, target.canary) };

  if (oldSize > 0) {
    // Old ones drain first. Meanwhile the other two give up only pods that serve nobody, which frees room.
    let spare = stable.available + canary.available + sum(old, (pool) => pool.available) - floor;
    const drained = old.map(({ available }) => {
      const removed = Math.min(Math.max(spare, 0), available);
      spare -= removed;
      return available - removed;
    });
    const trim = (side: keyof Counts): number => Math.min(next[side], Math.max(target[side], standing[side].available));
    return { stable: trim('stable'), canary: trim('canary'), old: drained };
  }

  // The draining side counts by its size, so that its own crashing pods cannot block the move.
  const [draining, other] =
    canary.size > target.canary ? (['canary', 'stable'] as const) : (['stable', 'canary'] as const);
  const surplus = standing[draining].size + standing[other].available - floor;
  if (surplus > 0 && standing[draining].size > target[draining]) {
    next[draining] = Math.max(standing[draining].size - surplus, target[draining]);
  }

  // `replicas` was lowered: 5 and 5 under a new count of 4 become 2 and 5 above, and 2 and 3 here.
  const excess = surplus > 0 ? next.stable + next.canary - ceiling : 0;
  if (excess > 0) {
    const needed = Math.max(floor - Math.min(standing[draining].available, next[draining]), target[other]);
    const fromOther = Math.min(excess, Math.max(next[other] - needed, 0));
    next[other] -= fromOther;
    const serving = Math.min(standing[draining].available, floor - Math.min(standing[other].available, next[other]));
    next[draining] = Math.max(
      next[draining] - (excess - fromOther),
      Math.min(next[draining], Math.max(target[draining], serving)),
    );
  }
  // New pods that serve nobody never keep the total above the ceiling.
  const above = Math.min(next.stable, replicas) + next.canary - ceiling;
  if (above > 0) next.canary = Math.max(next.canary - above, Math.min(next.canary, canary.available));
  return { ...next, old: old.map(() => 0) };
}
