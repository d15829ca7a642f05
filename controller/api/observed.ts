import { WORKLOAD_GENERATION } from './keys.ts';
import type { Workload } from './objects.ts';
import type { Rollout } from './types.ts';

/** Whether the status was computed from this spec. Without the workload, the controller's own note of it must do. */
export function isObserved({ metadata, spec, status }: Rollout, workload?: Workload): boolean {
  if (String(status?.observedGeneration) !== String(metadata.generation)) return false;
  if (spec.workloadRef == null) return true;
  const generation = workload?.metadata.generation ?? metadata.annotations?.[WORKLOAD_GENERATION];
  const observed = status?.workloadObservedGeneration;
  // A workload that could not be resolved has no observed generation, and the Rollout says why.
  if (generation === undefined || (!observed && status?.phase === 'Degraded')) return true;
  return String(generation) === String(observed);
}
