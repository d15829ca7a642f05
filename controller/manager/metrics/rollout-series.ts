import type { Rollout } from '../../api/types.ts';
import { type Family, gaugeOf, oneOf } from './exposition.ts';

const PHASES = ['Completed', 'Progressing', 'Paused', 'Timeout', 'Error', 'Abort'];
const PHASE_BY_REASON = new Map([
  ['NewReplicaSetAvailable', 'Completed'],
  ['RolloutPaused', 'Paused'],
  ['ProgressDeadlineExceeded', 'Timeout'],
  ['RolloutAborted', 'Abort'],
  ['ReplicaSetCreateError', 'Error'],
]);
const ROUTERS = [
  ['alb', 'ALB'],
  ['ambassador', 'Ambassador'],
  ['istio', 'Istio'],
  ['nginx', 'Nginx'],
  ['smi', 'SMI'],
  ['appMesh', 'AppMesh'],
] as const;

/** Not `status.phase`: existing dashboards and alerts expect these words. */
function phaseOf({ status }: Rollout): string {
  if (status?.conditions?.some(({ type }) => type === 'InvalidSpec')) return 'InvalidSpec';
  return (
    PHASE_BY_REASON.get(status?.conditions?.find(({ type }) => type === 'Progressing')?.reason ?? '') ?? 'Progressing'
  );
}

function strategyOf({ spec }: Rollout): string {
  return spec.strategy?.blueGreen ? 'blueGreen' : spec.strategy?.canary ? 'canary' : 'none';
}

function routerOf({ spec }: Rollout): string {
  return ROUTERS.findLast(([field]) => spec.strategy?.canary?.trafficRouting?.[field] !== undefined)?.[1] ?? '';
}

export function rolloutSeries(rollouts: () => Iterable<Rollout>): Family[] {
  const replicas = (which: string, help: string, count: (rollout: Rollout) => number | undefined): Family =>
    gaugeOf(rollouts, `rollout_info_replicas_${which}`, help, (it) => [[{}, count(it) ?? 0]]);
  return [
    gaugeOf(rollouts, 'rollout_info', 'A Rollout, with its strategy, router and phase.', (it) => [
      [{ strategy: strategyOf(it), traffic_router: routerOf(it), phase: phaseOf(it) }, 1],
    ]),
    gaugeOf(rollouts, 'rollout_phase', "1 for a Rollout's phase and 0 for the others. Prefer rollout_info.", (it) =>
      oneOf(PHASES, phaseOf(it), { strategy: strategyOf(it) }),
    ),
    replicas('desired', 'Pods that a Rollout asks for.', ({ spec }) => spec.replicas ?? 1),
    replicas('updated', "Pods of a Rollout's newest revision.", ({ status }) => status?.updatedReplicas),
    replicas('available', 'Available pods of a Rollout.', ({ status }) => status?.availableReplicas),
    replicas(
      'unavailable',
      'Pods of a Rollout that are not available.',
      ({ status }) => (status?.replicas ?? 0) - (status?.availableReplicas ?? 0),
    ),
  ];
}
