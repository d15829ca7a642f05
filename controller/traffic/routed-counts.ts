// How many pods each side of a routed canary needs.
import type { SetCanaryScale } from '../api/types.ts';

export interface Sizing {
  readonly replicas: number;
  readonly maxWeight: number;
  /** `dynamicStableScale`: stable shrinks as traffic leaves it. */
  readonly dynamic: boolean;
  readonly minPods: number;
}

export function podsFor(weight: number, { replicas, maxWeight }: Sizing): number {
  return Math.ceil((replicas * weight) / maxWeight);
}

/** The weight that so many pods can carry. */
export function weightFor(pods: number, { replicas, maxWeight }: Sizing): number {
  return pods >= replicas ? maxWeight : Math.floor((maxWeight * pods) / replicas);
}

function atLeastMinimum(count: number, { minPods, replicas }: Sizing): number {
  return count === 0 ? 0 : Math.max(count, Math.min(minPods, replicas));
}

export function canaryCount(sizing: Sizing, stepWeight: number, scale?: SetCanaryScale): number {
  if (scale?.replicas === undefined) return atLeastMinimum(podsFor(scale?.weight ?? stepWeight, sizing), sizing);
  return sizing.dynamic ? atLeastMinimum(scale.replicas, sizing) : scale.replicas;
}

/** A dynamic stable has pods for the step and for the weight that it has now, whichever needs more. */
export function stableCount(sizing: Sizing, stepWeight: number, stableWeight: number, scale?: SetCanaryScale): number {
  if (!sizing.dynamic) return sizing.replicas;
  const sizingWeight = scale?.replicas === undefined ? (scale?.weight ?? stepWeight) : 0;
  return atLeastMinimum(podsFor(Math.max(sizing.maxWeight - sizingWeight, stableWeight), sizing), sizing);
}

/**
 * An abort under a dynamic stable walks back through the steps, so that both sides are never at full size together.
 * With steps 20, 50 and 80 and ten replicas, 8 canary pods go back to 50, then 5 to 20, then 2 to 0.
 */
export function stepBack(sizing: Sizing, weights: readonly number[], covered: number): number {
  return weights.findLast((weight) => canaryCount(sizing, weight) < covered) ?? 0;
}
