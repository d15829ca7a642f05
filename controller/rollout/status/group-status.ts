// What a member's status says about its group: the record that the others read, and what it waits for.
import {
  formatGroupRecord,
  GROUP_CONDITION,
  type GroupRecord,
  type GroupStage,
  hasEnded,
} from '../../api/release/group-record.ts';
import { isStopped } from '../../api/release/release.ts';
import { readRollbackRequest } from '../../api/release/rollback-request.ts';
import { hasTemplates } from '../gates/analysis.ts';
import { type Group, rollbackId } from '../group/member.ts';
import { whyBarrierIsClosed, whyQueued } from '../group/rules.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { knownRollbacks, storedRecord, whyGroupHolds } from '../release/in-group.ts';
import { isHalted, isRetried } from '../release/state.ts';
import type { Decision } from '../strategies/decision.ts';
import { type Conditions, withoutCondition, withStatement } from './conditions.ts';

/** Undefined for a Rollout that has had no update since it joined. */
function stageAtRest({ happened }: Decision, before: GroupRecord | undefined): GroupStage | undefined {
  const last = happened.findLast(
    (it) => it.kind === 'transition' && it.to.kind === 'stable' && it.command.kind !== 'newSteps',
  );
  if (last?.kind !== 'transition') return before && (hasEnded(before) ? before.stage : 'Promoted');
  const { command } = last;
  if (command.kind !== 'promote') return 'Returned';
  return command.why === 'firstDeploy' ? undefined : 'Promoted';
}

function stageOf(group: Group, decision: Decision, before: GroupRecord | undefined): GroupStage | undefined {
  const { release, barrier, isLetThrough } = decision;
  if (release.kind === 'stable') return stageAtRest(decision, before);
  if (release.kind === 'aborted') return isStopped(release) ? 'Stopped' : 'Aborted';
  if (whyQueued(group) !== undefined) return 'Queued';
  return barrier ?? (isLetThrough ? 'Finishing' : 'Updating');
}

/** A member joins the release that others are in, or else begins the next. */
export function releaseNumber({ others }: Group, before: GroupRecord | undefined): number {
  if (before !== undefined && !hasEnded(before)) return before.release;
  const underway = others.filter(({ stage }) => stage !== undefined && !hasEnded({ stage }));
  if (underway.length > 0) return Math.max(...underway.map(({ release }) => release));
  return Math.max(before?.release ?? 0, ...others.map(({ release }) => release)) + 1;
}

/** It stays on the record until the member is retried or gets another template. */
function rollbackOf(observed: ObservedRollout, before: GroupRecord | undefined): string | undefined {
  const { rollout, current } = observed;
  const request = readRollbackRequest(rollout);
  if (request !== undefined) return rollbackId(request);
  const stays = before?.hash === current.hash || before?.rollback?.startsWith(`${current.hash}/`);
  return stays && !isRetried(observed) ? before?.rollback : undefined;
}

/**
 * A canary without steps reaches the barrier with no new pod, and before its analysis has begun. A member that was let
 * through may have got stuck since. Neither is a reason for the others to take all traffic.
 */
function goesFirst(observed: ObservedRollout, decision: Decision, stage: GroupStage, before?: GroupRecord): boolean {
  if (stage !== 'Passed' && stage !== 'Finishing') return false;
  const { rollout, current, replicas } = observed;
  const { release, hold, waitingFor } = decision;
  const hasNoPod = hold.available === 0 && replicas > 0;
  const isUnmeasured =
    release.kind === 'progressing' &&
    hasTemplates(rollout.spec.strategy?.canary?.analysis) &&
    release.runs.Background === undefined;
  if (hasNoPod || isUnmeasured) return true;
  const isStuck = hold.since !== undefined || waitingFor === 'scaledToZero' || isHalted(observed, release);
  return stage === 'Finishing' && (isStuck || (before?.goesFirst === true && before.hash === current.hash));
}

function nextRecord(observed: ObservedRollout, group: Group, decision: Decision): GroupRecord | undefined {
  const before = storedRecord(observed);
  const stage = stageOf(group, decision, before);
  if (stage === undefined) return undefined;
  const isAtRest =
    stage === 'Returned' || (stage === 'Promoted' && observed.stored.stableRS === decision.release.stableHash);
  const known = hasEnded({ stage }) ? [] : knownRollbacks(observed);
  return {
    stage,
    group: group.name,
    hash: observed.current.hash || undefined,
    stepHash: decision.release.stepHash,
    release: isAtRest ? (before?.release ?? 0) : releaseNumber(group, before),
    rollback: rollbackOf(observed, before),
    knownRollbacks: known.length === 0 ? undefined : known,
    goesFirst: goesFirst(observed, decision, stage, before) || undefined,
  };
}

export function withGroupRecord(conditions: Conditions, record: GroupRecord | undefined, now: number): Conditions {
  if (record === undefined) return withoutCondition(conditions, GROUP_CONDITION);
  return withStatement(conditions, { type: GROUP_CONDITION, status: 'True', ...formatGroupRecord(record) }, now);
}

export function groupRecordOf(observed: ObservedRollout, decision: Decision): GroupRecord | undefined {
  const { group } = observed.snapshot;
  return group && nextRecord(observed, group, decision);
}

export function whyWaitingForGroup(observed: ObservedRollout, decision: Decision): string | undefined {
  const { release, waitingFor, barrier = 'Passed' } = decision;
  const { group } = observed.snapshot;
  if (waitingFor === 'group') return whyGroupHolds(observed, release);
  return waitingFor === 'barrier' && group !== undefined ? whyBarrierIsClosed(group, barrier) : undefined;
}
