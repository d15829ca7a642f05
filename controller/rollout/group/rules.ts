// What the other members mean for one whose release is under way. Each rule gives its reason in words, or nothing.
import type { GroupStage } from '../../api/release/group-record.ts';
import { rolledBackClause } from '../../api/release/wording.ts';
import { showValue } from '../../validation/suggest.ts';
import type { Member, MemberState } from './member.ts';
import { predecessorsOf, reach } from './membership.ts';

/** A member stops twice: before it takes all traffic, and before its promotion. Each is named for the stage it needs. */
export type Barrier = 'Passed' | 'Complete';

export interface Members {
  readonly self: Member;
  readonly others: readonly Member[];
}

const MOST_NAMED = 5;
const LONGEST_CAUSE = 300;

function listed(clauses: readonly string[]): string | undefined {
  const more = clauses.length - MOST_NAMED;
  return [...clauses.slice(0, MOST_NAMED), ...(more > 0 ? [`and ${more} more`] : [])].join(', ') || undefined;
}

export const isFinishing = (stage: GroupStage | undefined): boolean => stage === 'Finishing' || stage === 'Complete';

export function whyStopped(others: readonly Member[], knownRollbacks: readonly string[]): string | undefined {
  const aborted = others.find(({ state }) => state === 'aborted');
  if (aborted !== undefined) {
    const cause = aborted.abortCause === undefined ? '' : ` (${aborted.abortCause.slice(0, LONGEST_CAUSE)})`;
    return `"${aborted.name}" is aborted${cause}`;
  }
  const back = others.find(({ rollback }) => rollback !== undefined && !knownRollbacks.includes(rollback));
  return back && rolledBackClause(back.name);
}

export function whyVersionsDiffer({ self, others }: Members): string | undefined {
  const show = (version: string | undefined): string => (version === undefined ? 'none' : showValue(version));
  const differing = others.filter(({ version }) => version !== self.version);
  const theirs = listed(differing.map(({ name, version }) => `"${name}" has ${show(version)}`));
  return theirs && `the members differ in their group-version: this one has ${show(self.version)}, ${theirs}`;
}

interface Queue {
  /** Those that come after a member which is not promoted. */
  readonly behind: ReadonlyMap<string, string>;
  /** Those that the barrier has let through, and that are not promoted yet. */
  readonly finishing: readonly Member[];
}

function queueOf({ self, others }: Members): Queue {
  const members = [self, ...others];
  const followers = new Map(members.map(({ name }): [string, string[]] => [name, []]));
  for (const { name, after } of members) for (const first of after) followers.get(first)?.push(name);
  const unpromoted = members.filter((it) => it === self || it.state !== 'promoted');
  const behind = reach(
    unpromoted.map(({ name }) => name),
    (name) => followers.get(name) ?? [],
  );
  return { behind, finishing: unpromoted.filter(({ name, stage }) => isFinishing(stage) && !behind.has(name)) };
}

/** Members are promoted one by one. A queued one waits for the last of them, or it would close the barrier on it. */
function isQueued({ name, stage }: Member, { behind, finishing }: Queue): boolean {
  return behind.has(name) || (stage === 'Queued' && finishing.length > 0);
}

export function whyQueued(members: Members): string | undefined {
  const { self, others } = members;
  if (self.after.length === 0) return undefined;
  const queue = queueOf(members);
  if (!isQueued(self, queue)) return undefined;
  const predecessors = predecessorsOf(self, others);
  const first = others.filter(({ name, state }) => predecessors.has(name) && state !== 'promoted');
  const names = (first.length > 0 ? first : queue.finishing).map(({ name }) => `"${name}"`);
  return `it starts after the promotion of ${listed(names) ?? 'the members before it'}`;
}

const LAGS: Readonly<Record<Exclude<MemberState, 'promoted'>, string>> = {
  aborted: 'is aborted',
  unobserved: 'has a change that its controller has yet to see',
  invalid: 'has a spec that was refused',
  deploying: 'has yet to become healthy for the first time',
  updating: 'has not passed its last gate',
};

export function whyBarrierIsClosed(members: Members, barrier: Barrier): string | undefined {
  const queue = queueOf(members);
  // Several that go first do so together.
  const isFirst = members.self.stage === 'Passed' && members.self.goesFirst;
  const lags = members.others.flatMap((member) => {
    const { name, state, stage, goesFirst } = member;
    const isOutside = (state === 'updating' || state === 'deploying') && isQueued(member, queue);
    if (state === 'promoted' || isOutside) return [];
    if (state === 'updating' && stage === 'Stopped') return `"${name}" is stopped`;
    if (state !== 'updating' || !(stage === 'Passed' || isFinishing(stage))) return `"${name}" ${LAGS[state]}`;
    if (barrier === 'Passed')
      return goesFirst && !isFirst ? `"${name}" must first show that its new revision works` : [];
    return stage === 'Complete' ? [] : `"${name}" is not yet ready to be promoted`;
  });
  return listed(lags);
}
