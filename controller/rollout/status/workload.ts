// `workloadRef.scaleDown`: the Deployment that a Rollout takes over gives up its pods, until the Rollout is first healthy.
import { normal, targetOf, warning, type Write } from '../../api/plan.ts';
import { DEPLOYMENTS } from '../../api/resources.ts';
import { parseTime } from '../../api/time.ts';
import type { Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { sum } from '../observe/revision.ts';
import { serviceNamesOf } from '../revisions/services.ts';
import { conditionOf } from './conditions.ts';

export interface HandOver {
  /** The `Healthy` condition is what records that the hand-over is done, so it waits for that. */
  readonly unfinished: boolean;
  readonly effects: Effects;
}

export function planHandOver(observed: ObservedRollout, healthy: boolean): HandOver {
  const { rollout, snapshot, stored, revisions, replicas, settings, now } = observed;
  const { workload } = snapshot;
  const { kind, scaleDown } = rollout.spec.workloadRef ?? {};
  const applies = kind === 'Deployment' && (scaleDown === 'onsuccess' || scaleDown === 'progressively');
  if (!applies || workload === undefined || observed.specState.kind !== 'sound')
    return { unfinished: false, effects: {} };

  const { name } = workload.metadata;
  const size = workload.spec?.replicas ?? 1;
  if (conditionOf(stored.conditions, 'Healthy') !== undefined) {
    const message =
      `Deployment ${name} has ${size} replicas beside this Rollout, which has taken its place (scaleDown: ${scaleDown}). ` +
      `If Git sets its spec.replicas, remove the field there, and scale it to 0`;
    return { unfinished: false, effects: { notices: size > 0 ? [warning('WorkloadReplicasConflict', message)] : [] } };
  }

  // Services switch to the Rollout's pods when all are available, and the Deployment's last pods drain from then.
  const available = conditionOf(stored.conditions, 'Available');
  const availableSince = available?.status === 'True' ? parseTime(available.lastTransitionTime) : undefined;
  const drainMs = serviceNamesOf(rollout).length === 0 ? 0 : settings.drainSeconds * 1000;
  const drainedAt = drainMs === 0 ? now : (availableSince ?? now) + drainMs + 1000;
  const ready = sum(revisions, (revision) => revision.available);
  const gradual = scaleDown === 'progressively' && ready > 0 && ready < replicas;
  const wanted = healthy && now >= drainedAt ? 0 : gradual ? replicas - ready : size;
  const wakeAt = healthy && now < drainedAt ? drainedAt : undefined;
  if (wanted === size) return { unfinished: size > 0, effects: { wakeAt } };

  const write: Write = {
    id: 'workload',
    ...targetOf(DEPLOYMENTS, workload),
    verb: 'edit',
    patch: { metadata: { uid: workload.metadata.uid }, spec: { replicas: wanted } },
    events: [normal('ScalingDeployment', `Scaled Deployment ${name} from ${size} to ${wanted}`)],
  };
  return { unfinished: true, effects: { writes: [write], wakeAt } };
}
