// The rules for a group's annotations. Argo Rollouts reads none of them, so `--compat=argo` softens none.
import { AFTER, GROUP, GROUP_VERSION } from '../../api/keys.ts';
import type { ObjectMeta } from '../../api/objects.ts';
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import { labelValueFault, nameProblems } from '../../validation/names.ts';
import { refusal } from '../../validation/rule.ts';
import { didYouMean, showValue } from '../../validation/suggest.ts';
import { type Membership, membershipOf, MOST_MEMBERS, predecessorsOf } from './membership.ts';

const pathOf = (key: string): Path => ['metadata', 'annotations', key];
const MOST_NAMES_CHECKED = 20;

/** Those that need no other Rollout. */
export function membershipProblems(metadata: ObjectMeta): Problem[] {
  const { name, group, after } = membershipOf(metadata);
  if (group === undefined) {
    return [AFTER, GROUP_VERSION]
      .filter((key) => metadata.annotations?.[key])
      .map((key) => refusal('MissingGroup', pathOf(key), 'the Rollout is in no group', `add the annotation ${GROUP}`));
  }
  const problems = nameProblems(group, pathOf(GROUP), 'name of a group', labelValueFault);
  if (!after.includes(name)) return problems;
  return [...problems, refusal('GroupCycle', pathOf(AFTER), 'it comes after itself', 'name another member')];
}

/** The names in `outrider/after` that no member has. */
export function unknownPredecessors(self: Membership, others: readonly Membership[]): string[] {
  const names = new Set([self, ...others].map(({ name }) => name));
  return self.after.filter((name) => !names.has(name)).slice(0, MOST_NAMES_CHECKED);
}

export function unknownPredecessor({ group }: Membership, name: string, others: readonly Membership[]): Problem {
  const names = others.map((it) => it.name);
  const hint = didYouMean(name, names) ?? `name a Rollout of this namespace that has the same ${GROUP}`;
  return refusal(
    'UnknownMember',
    pathOf(AFTER),
    `the group ${showValue(group)} has no Rollout ${showValue(name)}`,
    hint,
  );
}

export function cycleProblems(self: Membership, others: readonly Membership[]): Problem[] {
  const reachedFrom = predecessorsOf(self, others);
  if (!reachedFrom.has(self.name) || self.after.includes(self.name)) return [];
  const cycle = [self.name];
  do cycle.unshift(reachedFrom.get(cycle[0] ?? '') ?? self.name);
  while (cycle[0] !== self.name);
  const message = `these members wait for each other: ${cycle.join(' after ')}`;
  return [refusal('GroupCycle', pathOf(AFTER), message, `take ${AFTER} off the one that is to go first`)];
}

export function orderProblems(self: Membership, others: readonly Membership[]): Problem[] {
  if (others.length >= MOST_MEMBERS) {
    const message = `the group has ${others.length + 1} members, and at most ${MOST_MEMBERS} are allowed`;
    return [refusal('TooLarge', pathOf(GROUP), message, 'split it into smaller groups')];
  }
  const unknown = unknownPredecessors(self, others).map((name) => unknownPredecessor(self, name, others));
  return [...unknown, ...cycleProblems(self, others)];
}
