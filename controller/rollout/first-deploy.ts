// A first deploy is stable at once and has no gate to wait at. So a member whose turn has not come gets only a status.
import { mergePatchBetween } from '../api/json.ts';
import { EMPTY_PLAN, type Plan, targetOf, type Write } from '../api/plan.ts';
import { statusMessage, WAITING_FOR_GROUP } from '../api/release/wording.ts';
import { ROLLOUTS } from '../api/resources.ts';
import { STATUS_WRITE } from './observe/effects.ts';
import type { ObservedRollout } from './observe/observed-rollout.ts';
import { storedRecord, whyMemberWaits } from './release/in-group.ts';
import { withoutCondition } from './status/conditions.ts';
import { releaseNumber, withGroupRecord } from './status/group-status.ts';
import { withConvention } from './status/kstatus.ts';
import { presentGenerations } from './status/status-fields.ts';

/** Undefined unless the Rollout has no ReplicaSet yet, and its group makes it wait. */
export function holdFirstDeploy(observed: ObservedRollout): Plan | undefined {
  const { rollout, snapshot, stored, revisions, creation, settings, effects, now } = observed;
  const { group } = snapshot;
  const isFirst = creation !== undefined && revisions.length === 1 && !stored.stableRS && !stored.currentPodHash;
  const why = group !== undefined && isFirst ? whyMemberWaits(group) : undefined;
  if (group === undefined || why === undefined) return undefined;

  const report = { phase: 'Paused', message: statusMessage(WAITING_FOR_GROUP, why) } as const;
  const release = releaseNumber(group, storedRecord(observed));
  const record = { stage: 'Queued', group: group.name, stepHash: stored.currentStepHash, release } as const;
  const conditions = withGroupRecord(withoutCondition(stored.conditions ?? [], 'InvalidSpec'), record, now);
  const status = mergePatchBetween(stored, {
    ...stored,
    ...presentGenerations(observed),
    ...report,
    conditions: withConvention(conditions, settings, report, now),
  });
  const patch = { metadata: { resourceVersion: rollout.metadata.resourceVersion }, status };
  const write: Write = {
    id: STATUS_WRITE,
    ...targetOf(ROLLOUTS, rollout),
    verb: 'patch',
    subresource: 'status',
    patch,
  };
  return { ...EMPTY_PLAN, writes: status === undefined ? [] : [write], questions: effects.questions ?? [] };
}
