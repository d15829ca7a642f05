// The weights of stable and canary in a list that may have other applications' backends, whose share must not change.
import { RouteFault, type RouteRequest } from './definition.ts';

interface PairWeights {
  readonly stable: number;
  readonly canary: number;
  /** What every other weight of the list is to be multiplied by. */
  readonly factor: number;
}

const gcd = (a: number, b: number): number => (b > 0 ? gcd(b, a % b) : a);

/**
 * Beside others the pair keeps its sum. If that is too coarse the whole list is scaled: stable 3 and another 1 become
 * stable 270, canary 30 and the other 100 at a weight of 10.
 */
export function pairWeights(
  { split, maxWeight }: RouteRequest,
  live: { readonly stable: number; readonly canary: number; readonly others: readonly number[] },
  where: string,
): PairWeights {
  const { weight } = split.canary;
  if (!live.others.some((other) => other > 0)) return { stable: maxWeight - weight, canary: weight, factor: 1 };
  const sum = live.stable + live.canary;
  if (weight === 0) return { stable: sum, canary: 0, factor: 1 };
  if (!(sum > 0)) throw new RouteFault(`${where}: other backends have all the weight: give some to the stable Service`);
  const factor = maxWeight / gcd(sum, maxWeight);
  const canary = (sum * factor * weight) / maxWeight;
  return { stable: sum * factor - canary, canary, factor };
}
