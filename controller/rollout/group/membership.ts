// What a Rollout's annotations say about its group.
import { AFTER, GROUP, GROUP_VERSION } from '../../api/keys.ts';
import { memoize } from '../../api/memoize.ts';
import type { ObjectMeta, StringMap } from '../../api/objects.ts';

/** Each member's pass reads all others. A longer list of names than this must have one that is unknown. */
export const MOST_MEMBERS = 100;

export interface Membership {
  readonly name: string;
  readonly group?: string;
  readonly version?: string;
  /** The members that must be promoted before this one starts. */
  readonly after: readonly string[];
}

export function groupOf({ annotations }: Pick<ObjectMeta, 'annotations'>): string | undefined {
  return annotations?.[GROUP] || undefined;
}

const afterIn = memoize((annotations: StringMap): readonly string[] => [
  ...new Set((annotations[AFTER] ?? '').split(/[\s,]+/).filter(Boolean)),
]);

export function membershipOf(metadata: ObjectMeta): Membership {
  const { name, annotations } = metadata;
  const after = annotations == null ? [] : afterIn(annotations).slice(0, MOST_MEMBERS);
  return { name, group: groupOf(metadata), version: annotations?.[GROUP_VERSION] || undefined, after };
}

/** Each name that `next` leads to from `starts`, with the name that it was first reached from. */
export function reach(starts: readonly string[], next: (name: string) => readonly string[]): Map<string, string> {
  const reached = new Map<string, string>();
  const open = [...starts];
  for (const from of open) {
    for (const name of next(from)) {
      if (reached.has(name)) continue;
      reached.set(name, from);
      open.push(name);
    }
  }
  return reached;
}

/** Those that a member comes after, directly or through others. In a cycle, that includes itself. */
export function predecessorsOf(self: Membership, others: readonly Membership[]): Map<string, string> {
  const after = new Map([...others, self].map((it) => [it.name, it.after]));
  return reach([self.name], (name) => after.get(name) ?? []);
}
