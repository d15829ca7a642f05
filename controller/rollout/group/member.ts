// A member of a group as the others see it. All of this is in its Rollout, so it may have another controller.
import type { Workload } from '../../api/objects.ts';
import { isObserved } from '../../api/observed.ts';
import { type GroupStage, readGroupRecord } from '../../api/release/group-record.ts';
import { abortStands, readRelease } from '../../api/release/read.ts';
import { readRollbackRequest, type RollbackRequest } from '../../api/release/rollback-request.ts';
import { abortCauseIn, templateWasNotTaken } from '../../api/release/wording.ts';
import type { Rollout } from '../../api/types.ts';
import { groupOf, type Membership, membershipOf } from './membership.ts';

export type MemberState =
  | 'aborted'
  /** Its status is older than its spec, which may have a new template. */
  | 'unobserved'
  /** Likewise, since the spec was refused. */
  | 'invalid'
  | 'updating'
  /** A first deploy is stable at once, which says nothing until its pods have served. */
  | 'deploying'
  | 'promoted';

export interface Member extends Membership {
  readonly state: MemberState;
  readonly stage?: GroupStage;
  readonly goesFirst?: boolean;
  /** The number of the group's release that it last took part in, or 0. */
  readonly release: number;
  readonly abortCause?: string;
  readonly rollback?: string;
}

export interface Group {
  readonly name: string;
  readonly self: Member;
  /** By name. */
  readonly others: readonly Member[];
  /** The other members among these Rollouts of the namespace. */
  readonly othersAmong: (rollouts: readonly Rollout[]) => Member[];
}

/** It begins with the hash of the revision that the rollback goes to. */
export const rollbackId = ({ to, leaves, at }: RollbackRequest): string => `${to}/${leaves}/${at}`;

function stateOf(rollout: Rollout, workload: Workload | undefined): MemberState {
  const stored = readRelease(rollout);
  const isStable = stored.release.kind === 'stable';
  if (!isStable && abortStands(stored)) return 'aborted';
  if (!isObserved(rollout, workload)) return 'unobserved';
  if (templateWasNotTaken(rollout)) return 'invalid';
  if (!isStable) return 'updating';
  return rollout.status?.conditions?.some(({ type }) => type === 'Healthy') ? 'promoted' : 'deploying';
}

export function memberOf(rollout: Rollout, workload?: Workload): Member {
  const { metadata, status = {} } = rollout;
  const found = readGroupRecord(status);
  const record = found?.group === groupOf(metadata) ? found : undefined;
  const request = readRollbackRequest(rollout);
  return {
    ...membershipOf(metadata),
    state: stateOf(rollout, workload),
    stage: record?.stage,
    goesFirst: record?.goesFirst,
    release: record?.release ?? 0,
    abortCause: status.abortedAt == null ? undefined : abortCauseIn(status),
    rollback: request === undefined ? record?.rollback : rollbackId(request),
  };
}

/** `membersOf` may give more than the members. One that is being deleted has left. */
export function groupAround(
  rollout: Rollout,
  membersOf: (group: string) => readonly Rollout[],
  workloadOf: (member: Rollout) => Workload | undefined,
): Group | undefined {
  const name = groupOf(rollout.metadata);
  if (name === undefined) return undefined;
  const othersAmong = (rollouts: readonly Rollout[]): Member[] =>
    rollouts
      .filter(({ metadata }) => groupOf(metadata) === name && metadata.name !== rollout.metadata.name)
      .filter(({ metadata }) => metadata.deletionTimestamp == null)
      .map((it) => ({ ...it, spec: it.spec ?? {} }))
      .map((it) => memberOf(it, workloadOf(it)))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  return { name, self: memberOf(rollout), others: othersAmong(membersOf(name)), othersAmong };
}
