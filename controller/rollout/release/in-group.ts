// What its group does to one release: stops it, holds it, or lets it past a barrier.
import { answerTo, type ListQuestion } from '../../api/plan.ts';
import { type GroupRecord, hasEnded, readGroupRecord } from '../../api/release/group-record.ts';
import { readRelease } from '../../api/release/read.ts';
import { type AbortCause, isStopped, type Release } from '../../api/release/release.ts';
import { ROLLOUTS } from '../../api/resources.ts';
import type { Rollout } from '../../api/types.ts';
import type { Group } from '../group/member.ts';
import {
  type Barrier,
  isFinishing,
  type Members,
  whyBarrierIsClosed,
  whyQueued,
  whyStopped,
  whyVersionsDiffer,
} from '../group/rules.ts';
import type { Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { goesForward } from './under-freeze.ts';

const RELIST_MS = 1000;
/** An older list is no better than the cache. */
const LIST_COUNTS_MS = 3000;

/** The group that binds this release. None binds a fast track back to a proven revision. */
function groupBinding(observed: ObservedRollout, release: Release): Group | undefined {
  const { group } = observed.snapshot;
  if (group === undefined || release.kind === 'progressing' || isStopped(release)) return group;
  return goesForward(observed, release) ? group : undefined;
}

export function storedRecord({ stored, snapshot }: ObservedRollout): GroupRecord | undefined {
  const record = readGroupRecord(stored);
  return record?.group === snapshot.group?.name ? record : undefined;
}

/** A rollback stops the attempts that were under way. A new template or a `retry` accepts it. */
export function knownRollbacks(observed: ObservedRollout): string[] {
  const { rollout, stored, current, snapshot } = observed;
  const rollbacks = (snapshot.group?.others ?? []).flatMap(({ rollback }) => rollback ?? []);
  const record = storedRecord(observed);
  // A stopped release has no `abort` in its status, so a `retry` shows as the value false.
  const isRetried =
    readRelease(rollout).commands.includes('retry') || (record?.stage === 'Stopped' && stored.abort === false);
  if (record === undefined || hasEnded(record) || record.hash !== current.hash || isRetried) return rollbacks;
  return rollbacks.filter((id) => record.knownRollbacks?.includes(id));
}

export function stopCause(observed: ObservedRollout, release: Release): AbortCause | undefined {
  const group = groupBinding(observed, release);
  const why = group && whyStopped(group.others, knownRollbacks(observed));
  return why === undefined ? undefined : { kind: 'group', detail: `stopped with its group, since ${why}` };
}

export const whyMemberWaits = (members: Members): string | undefined =>
  whyVersionsDiffer(members) ?? whyQueued(members);

/** Why the release may not start. One that has started stands still for the same reasons. */
export function whyGroupHolds(observed: ObservedRollout, release: Release): string | undefined {
  const group = groupBinding(observed, release);
  return group && whyMemberWaits(group);
}

export type BarrierAnswer =
  | { readonly kind: 'open' | 'unconfirmed'; readonly effects: Effects }
  | { readonly kind: 'closed'; readonly why: string; readonly effects?: Effects };

/** A cache that has stalled would show a member as ready long after its abort, so the API server is asked too. */
export function askBarrier(observed: ObservedRollout, release: Release, barrier: Barrier): BarrierAnswer {
  const { rollout, snapshot, current, now } = observed;
  const group = groupBinding(observed, release);
  if (group === undefined) return { kind: 'open', effects: {} };
  const why = whyBarrierIsClosed(group, barrier);
  if (why !== undefined) return { kind: 'closed', why };

  const key = `group/${current.hash}/${barrier}`;
  const { namespace } = rollout.metadata;
  const question: ListQuestion = { kind: 'list', key, resource: ROLLOUTS, namespace, refreshMs: RELIST_MS };
  const answer = answerTo<readonly Rollout[]>(snapshot, question);
  const effects = { questions: [question] };
  const unconfirmed = (obstacle?: string): BarrierAnswer => ({
    kind: 'unconfirmed',
    effects: { ...effects, obstacle, wakeAt: now + RELIST_MS },
  });
  if (answer?.ok === false) return unconfirmed(`its group cannot be read: ${answer.message}`);
  if (answer === undefined || now - answer.at > LIST_COUNTS_MS) return unconfirmed();
  const fresh = { self: group.self, others: group.othersAmong(answer.value) };
  const objection =
    whyStopped(fresh.others, knownRollbacks(observed)) ?? whyMemberWaits(fresh) ?? whyBarrierIsClosed(fresh, barrier);
  return objection === undefined ? { kind: 'open', effects } : unconfirmed();
}

/** A canary whose steps are behind it, and that would now take all traffic. */
export function isPastItsSteps({ rollout }: ObservedRollout, release: Release): boolean {
  if (release.stepHash === undefined) return false;
  const steps = rollout.spec.strategy?.canary?.steps ?? [];
  return release.kind === 'fastTrack' || (release.kind === 'progressing' && (release.stepIndex ?? 0) >= steps.length);
}

/** Once let through, it goes on to all traffic, whatever becomes of the barrier behind it. */
export function wasLetThrough(observed: ObservedRollout, { stepHash }: Release): boolean {
  const record = storedRecord(observed);
  return isFinishing(record?.stage) && record?.hash === observed.current.hash && record.stepHash === stepHash;
}

/** Such a canary keeps the pods and the weight of its last step. */
export function waitsAtLastStep(observed: ObservedRollout, release: Release): boolean {
  if (observed.snapshot.group === undefined || !isPastItsSteps(observed, release)) return false;
  return !wasLetThrough(observed, release) && askBarrier(observed, release, 'Passed').kind !== 'open';
}
