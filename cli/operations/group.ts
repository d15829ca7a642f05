// The verbs for a whole group. Each picks the members that it is for, and does to them what it does to one Rollout.
import { isControlledBy } from '../../controller/api/objects.ts';
import { abortStands, readRelease } from '../../controller/api/release/read.ts';
import { isStopped } from '../../controller/api/release/release.ts';
import { ROLLOUTS } from '../../controller/api/resources.ts';
import type { Signature } from '../../controller/api/signature.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { memberOf } from '../../controller/rollout/group/member.ts';
import { groupOf, membershipOf, predecessorsOf } from '../../controller/rollout/group/membership.ts';
import { didYouMean } from '../../controller/validation/suggest.ts';
import { isPromoted, positionOf, revisionOf } from '../view/rollout-health.ts';
import { candidatesOf } from './earlier-revisions.ts';
import { readForRequest } from './guarded-write.ts';
import { type Named, type OperationResult, Refusal } from './operation.ts';
import { promote } from './promote.ts';
import { readReplicaSets, readWorkload } from './read.ts';
import { abort, retry } from './requests.ts';
import { retryPatch } from './retry-inconclusive.ts';
import { rollback, rollbackTarget } from './rollback.ts';
import { refuseOtherConfig } from './rollback-config.ts';

/** A group by its own name, or by that of a member. */
export type GroupChoice = { readonly group: string } | { readonly member: string };

export interface FoundGroup extends Named {
  /** Each after those that it comes after. */
  readonly members: readonly Rollout[];
}

/** What is to be done, one member at a time. Making the list changes nothing, so a refusal leaves the group whole. */
export type GroupVerb = (
  client: KubeClient,
  group: FoundGroup,
  signature: Signature,
) => Promise<(() => Promise<OperationResult>)[]>;

const namedAs = ({ metadata: { namespace = '', name } }: Rollout): Named => ({ namespace, name });

function missingGroup(name: string, rollouts: readonly Rollout[], namespace: string): Refusal {
  const isMember = rollouts.some(({ metadata }) => metadata.name === name && groupOf(metadata) !== undefined);
  const groups = rollouts.flatMap(({ metadata }) => groupOf(metadata) ?? []);
  const hint = isMember ? `for the group of that Rollout, write "${name} --group"` : didYouMean(name, groups);
  return new Refusal(`no Rollout of the namespace ${namespace} is in the group '${name}'${hint ? `; ${hint}` : ''}`);
}

export async function findGroup(client: KubeClient, namespace: string, choice: GroupChoice): Promise<FoundGroup> {
  const rollouts = await client.list<Rollout>({ resource: ROLLOUTS, namespace });
  const name =
    'group' in choice
      ? choice.group
      : groupOf((await client.get({ resource: ROLLOUTS, namespace, name: choice.member })).metadata);
  if (name === undefined) throw new Refusal(`rollout '${Object.values(choice).join()}' is in no group`);
  const found = rollouts.filter(({ metadata }) => groupOf(metadata) === name && metadata.deletionTimestamp == null);
  if (found.length === 0) throw missingGroup(name, rollouts, namespace);

  const all = found.map(({ metadata }) => membershipOf(metadata));
  const ranks = new Map(found.map((it) => [it, predecessorsOf(membershipOf(it.metadata), all).size]));
  return { namespace, name, members: found.sort((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0)) };
}

/** A member that was just applied would look as if it had no release. */
async function observedMembers(client: KubeClient, { members }: FoundGroup): Promise<Rollout[]> {
  return Promise.all(members.map(async (it) => (await readForRequest(client, namedAs(it), {})).rollout));
}

const nothingToDo =
  ({ name }: FoundGroup, what: string) =>
  (): Promise<OperationResult> =>
    Promise.resolve({ message: `no member of group '${name}' ${what}`, unchanged: true });

const isHeldBack = (rollout: Rollout): boolean =>
  !isPromoted(rollout) && (abortStands(readRelease(rollout)) || isStopped(readRelease(rollout).release));

export const abortGroup: GroupVerb = async (client, group, signature) => {
  const members = await observedMembers(client, group);
  const updating = members.filter((it) => !isPromoted(it) || memberOf(it).state === 'unobserved');
  if (updating.length === 0) return [nothingToDo(group, 'is updating; "rollback --group" undoes its last release')];
  return updating.map((it) => () => abort(client, namedAs(it), { signature }));
};

export const retryGroup: GroupVerb = (client, group, signature) => {
  const due = group.members.filter((it) => isHeldBack(it) || retryPatch(it) !== undefined);
  if (due.length === 0) return Promise.resolve([nothingToDo(group, 'is aborted, stopped or inconclusive')]);
  // The cause first, or the others would only be stopped again.
  due.sort((a, b) => Number(abortStands(readRelease(b))) - Number(abortStands(readRelease(a))));
  return Promise.resolve(due.map((it) => () => retry(client, namedAs(it), { signature })));
};

export function promoteGroup(full: boolean): GroupVerb {
  return async (client, group, signature) => {
    const updating = (await observedMembers(client, group)).filter((it) => !isPromoted(it));
    const culprit = updating.find((it) => abortStands(readRelease(it))) ?? updating.find(isHeldBack);
    if (culprit !== undefined) {
      throw new Refusal(
        `rollout '${culprit.metadata.name}' is ${abortStands(readRelease(culprit)) ? 'aborted' : 'stopped'}; nothing was ` +
          `changed. "retry rollout --group ${group.name}" starts the group's release again`,
      );
    }
    const due = updating.filter((it) => full || positionOf(it).paused);
    if (due.length === 0) return [nothingToDo(group, full ? 'is updating' : 'is at a pause')];
    const promotion = full ? 'full' : 'next';
    return due.map((it) => () => promote(client, namedAs(it), { promotion, signature, ifPosition: positionOf(it) }));
  };
}

/** The members of the group's last release that have not gone back already. One that had no part in it stays. */
export function membersToRollBack(members: readonly Rollout[]): Rollout[] {
  const seen = members.map((rollout) => ({ rollout, ...memberOf(rollout) }));
  const last = Math.max(...seen.map(({ release }) => release));
  return seen
    .filter(({ rollout, stage, release }) =>
      isPromoted(rollout) ? stage === 'Promoted' && release === last : rollout.status?.stableRS !== undefined,
    )
    .map(({ rollout }) => rollout);
}

export const rollBackGroup: GroupVerb = async (client, group, signature) => {
  const members = membersToRollBack(await observedMembers(client, group));
  if (members.length === 0) {
    throw new Refusal(
      `group '${group.name}' has no release that is left to roll back; nothing was changed. "rollback NAME" takes one member further back`,
    );
  }
  const replicaSets = await readReplicaSets(client, group.namespace);
  // Those that came last go first, since they may need the others.
  const steps = members.reverse().map(async (rollout) => {
    const own = replicaSets.filter((it) => isControlledBy(it, rollout));
    const candidates = candidatesOf(rollout, await readWorkload(client, rollout), own);
    const target = rollbackTarget(rollout, candidates);
    await refuseOtherConfig(client, rollout, candidates, target);
    const ifRevision = memberOf(rollout).state === 'invalid' ? undefined : revisionOf(rollout);
    return () => rollback(client, namedAs(rollout), { signature, toRevision: target.revision, ifRevision });
  });
  return Promise.all(steps);
};
