// One line of `list`: what a Rollout says about itself.
import type { Workload } from '../../controller/api/objects.ts';
import { abortStands, readRelease } from '../../controller/api/release/read.ts';
import { readGroupRecord } from '../../controller/api/release/group-record.ts';
import { isStopped } from '../../controller/api/release/release.ts';
import { isUnderFreeze, waitsForGroup } from '../../controller/api/release/wording.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { groupOf } from '../../controller/rollout/group/membership.ts';
import { stepWeight } from '../../controller/rollout/spec/steps.ts';
import { healthOf, revisionOf, type Health } from './rollout-health.ts';

export interface RolloutSummary extends Health {
  readonly name: string;
  readonly namespace?: string;
  readonly createdAt?: string;
  readonly revision?: number;
  readonly strategy?: 'Canary' | 'BlueGreen';
  /** For a canary with steps. `index` counts the finished ones. */
  readonly step?: { readonly index: number; readonly count: number };
  readonly setWeight?: number;
  /** Set while a freeze holds its release. */
  readonly underFreeze?: true;
  readonly group?: string;
  /** Set while another member's abort or rollback keeps its release stopped. */
  readonly stopped?: true;
  /** Set while a member of a group has the revision that a `rollback` gave it. */
  readonly rolledBack?: true;
  readonly replicas: {
    readonly desired: number;
    readonly current: number;
    readonly updated: number;
    readonly ready: number;
    readonly available: number;
  };
}

/** Never throws: under a loose CRD a stored Rollout may have any shape, and it must not hide the others. */
export function rolloutSummary(rollout: Rollout, workload?: Workload): RolloutSummary {
  const { metadata, spec, status } = rollout as Partial<Rollout> & Pick<Rollout, 'metadata'>;
  const count = (value: unknown, otherwise = 0): number => (typeof value === 'number' ? value : otherwise);
  const basics = {
    name: metadata.name,
    namespace: metadata.namespace,
    createdAt: metadata.creationTimestamp,
    revision: revisionOf(rollout),
  };
  const replicas = {
    desired: count(spec?.replicas, 1),
    current: count(status?.replicas),
    updated: count(status?.updatedReplicas),
    ready: count(status?.readyReplicas),
    available: count(status?.availableReplicas),
  };
  try {
    return {
      ...basics,
      ...healthOf(rollout, workload),
      ...progressOf(rollout),
      ...(isUnderFreeze(status) && { underFreeze: true }),
      ...(groupOf(metadata) && { group: groupOf(metadata) }),
      ...(isStopped(readRelease(rollout).release) && { stopped: true }),
      ...(readGroupRecord(status)?.rollback !== undefined && { rolledBack: true }),
      replicas,
    };
  } catch {
    return { ...basics, status: 'Unknown', message: 'the Rollout is malformed', awaitsApproval: false, replicas };
  }
}

function progressOf(rollout: Rollout): Pick<RolloutSummary, 'strategy' | 'step' | 'setWeight'> {
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  if (canary == null) return blueGreen == null ? {} : { strategy: 'BlueGreen' };
  const count = canary.steps?.length ?? 0;
  const stored = readRelease(rollout);
  const index = stored.release.stepIndex;
  // A member keeps the weight of its last step at the barrier, and has none before it starts.
  const isHeld = waitsForGroup(rollout.status) && readGroupRecord(rollout.status)?.stage !== 'Complete';
  const held = rollout.status?.updatedReplicas ? stepWeight(canary, Math.min(index ?? 0, count - 1)) : 0;
  return {
    strategy: 'Canary',
    step: count === 0 || index == null ? undefined : { index, count },
    setWeight: abortStands(stored) || isStopped(stored.release) ? 0 : isHeld ? held : stepWeight(canary, index ?? 0),
  };
}
