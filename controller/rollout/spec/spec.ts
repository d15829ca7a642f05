// Reads a Rollout's spec with its defaults, which are applied in memory and never written back.
import type { ReplicaProgressThreshold, Rollout } from '../../api/types.ts';

export const DEFAULT_SCALE_DOWN_DELAY_SECONDS = 30;

export function replicasOf(rollout: Rollout): number {
  return Math.max(rollout.spec.replicas ?? 1, 0);
}

export function progressDeadlineSecondsOf(rollout: Rollout): number {
  return rollout.spec.progressDeadlineSeconds ?? 600;
}

export interface UpdateLimits {
  readonly surge: number;
  readonly unavailable: number;
}

/** Any string is a percentage, with or without its sign. */
function resolveAmount(amount: number | string, replicas: number, round: (value: number) => number): number {
  const pods = typeof amount === 'number' ? amount : round((Number.parseInt(amount, 10) * replicas) / 100);
  return pods > 0 ? pods : 0;
}

export function updateLimits(
  strategy: { readonly maxSurge?: number | string; readonly maxUnavailable?: number | string },
  replicas: number,
): UpdateLimits {
  const surge = resolveAmount(strategy.maxSurge ?? '25%', replicas, Math.ceil);
  const unavailable = resolveAmount(strategy.maxUnavailable ?? '25%', replicas, Math.floor);
  // With no room either way, nothing could ever move.
  return { surge, unavailable: Math.min(surge === 0 && unavailable === 0 ? 1 : unavailable, replicas) };
}

/** Whether enough of the wanted pods are available to go on. No threshold is met by no pods at all. */
export function meetsThreshold(available: number, wanted: number, threshold?: ReplicaProgressThreshold): boolean {
  if (available >= wanted) return true;
  if (threshold === undefined || available === 0) return false;
  if (threshold.type === 'Percent') return available * 100 >= threshold.value * wanted;
  return threshold.type === 'Pods' && available >= threshold.value;
}
