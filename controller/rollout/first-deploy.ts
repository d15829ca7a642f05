// A first deploy is stable at once and has no gate to wait at. So a member whose turn has not come gets only a status.
import { mergePatchBetween } from '../api/json.ts';
import { EMPTY_PLAN, type Plan, targetOf, type Write } from '../api/plan.ts';
import type { GroupRecord } from '../api/release/group-record.ts';
import { rolledBackClause, statusMessage, WAITING_FOR_GROUP } from '../api/release/wording.ts';
import { ROLLOUTS } from '../api/resources.ts';
import { formatTime } from '../api/time.ts';
import type { Group } from './group/member.ts';
import { predecessorsOf } from './group/membership.ts';
import { STATUS_WRITE } from './observe/effects.ts';
import type { ObservedRollout } from './observe/observed-rollout.ts';
import { storedRecord, whyMemberWaits } from './release/in-group.ts';
import { type Conditions, withoutCondition } from './status/conditions.ts';
import { releaseNumber, withGroupRecord } from './status/group-status.ts';
import { withConvention } from './status/kstatus.ts';
import type { PhaseReport } from './status/phase.ts';
import { presentGenerations } from './status/status-fields.ts';

interface Wait {
  readonly report: PhaseReport;
  readonly isAborted: boolean;
  readonly knownRollbacks: readonly string[];
}

/** An abort, or the rollback of a member that it comes after, holds until it is retried or gets a new template. */
function waitOf(observed: ObservedRollout, group: Group): Wait | undefined {
  const { rollout, stored, current } = observed;
  const record = storedRecord(observed);
  const hasNewTemplate = record?.firstHash !== undefined && record.firstHash !== current.hash;
  const startsAfresh = record === undefined || hasNewTemplate || stored.abort === false;
  const knownRollbacks = group.others
    .flatMap(({ rollback }) => rollback ?? [])
    .filter((id) => startsAfresh || record.knownRollbacks?.includes(id));
  const retry = `"kubectl rollouts retry rollout ${rollout.metadata.name}"`;

  const predecessors = predecessorsOf(group.self, group.others);
  const back = group.others.find(
    ({ name, rollback }) => predecessors.has(name) && rollback !== undefined && !knownRollbacks.includes(rollback),
  );
  const why = back
    ? `${rolledBackClause(back.name)}; it starts when either gets a new template, or after ${retry}`
    : whyMemberWaits(group);
  const isAborted = stored.abort === true && !hasNewTemplate && (record ?? why) !== undefined;
  if (isAborted) {
    const message = statusMessage('RolloutAborted', `its first deploy waits for a new template, or for ${retry}`);
    return { report: { phase: 'Degraded', message }, isAborted, knownRollbacks };
  }
  if (why === undefined) return undefined;
  return { report: { phase: 'Paused', message: statusMessage(WAITING_FOR_GROUP, why) }, isAborted, knownRollbacks };
}

/** Undefined unless the Rollout has no ReplicaSet yet, and its group makes it wait. */
export function holdFirstDeploy(observed: ObservedRollout): Plan | undefined {
  const { rollout, snapshot, stored, current, revisions, creation, settings, effects, now } = observed;
  const { group } = snapshot;
  const isFirst = creation !== undefined && revisions.length === 1 && !stored.stableRS && !stored.currentPodHash;
  const wait = group !== undefined && isFirst ? waitOf(observed, group) : undefined;
  if (group === undefined || wait === undefined) return undefined;

  const { report, isAborted, knownRollbacks } = wait;
  const record: GroupRecord = {
    stage: 'Queued',
    group: group.name,
    stepHash: stored.currentStepHash,
    release: releaseNumber(group, storedRecord(observed)),
    firstHash: current.hash,
    knownRollbacks: knownRollbacks.length === 0 ? undefined : knownRollbacks,
  };
  // The template has been taken. An earlier refusal or timeout would keep the barrier closed for those it waits for.
  const standing = ['InvalidSpec', 'Progressing'].reduce<Conditions>(withoutCondition, stored.conditions ?? []);
  const status = mergePatchBetween(stored, {
    ...stored,
    ...presentGenerations(observed),
    ...report,
    abort: isAborted || undefined,
    abortedAt: isAborted ? (stored.abortedAt ?? formatTime(now)) : undefined,
    conditions: withConvention(withGroupRecord(standing, record, now), settings, report, now),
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
