// The order within a group: names in `outrider/after` that no member has, and members that wait for each other.
import { isJsonObject } from '../../../controller/api/json.ts';
import type { Problem } from '../../../controller/api/problem.ts';
import { API_VERSION, ROLLOUTS } from '../../../controller/api/resources.ts';
import { type Membership, membershipOf, reach } from '../../../controller/rollout/group/membership.ts';
import { cycleProblems, unknownPredecessor, unknownPredecessors } from '../../../controller/rollout/group/problems.ts';
import { closest } from '../../../controller/validation/suggest.ts';
import type { Manifest } from '../../manifests/manifest.ts';
import { type IndexOptions, ManifestIndex, namesOf } from './file-references.ts';

/** A value that is no string is for the structural check to report. */
function membershipIn(manifest: Manifest): Membership {
  const { metadata } = manifest.object;
  const written = isJsonObject(metadata) && isJsonObject(metadata.annotations) ? metadata.annotations : {};
  const texts = Object.entries(written).filter((it): it is [string, string] => typeof it[1] === 'string');
  return membershipOf({ name: namesOf(manifest).name ?? '', annotations: Object.fromEntries(texts) });
}

export function groupProblems(manifests: readonly Manifest[], options: IndexOptions): [Manifest, Problem][] {
  const rollouts = manifests.filter(({ object }) => object.apiVersion === API_VERSION && object.kind === ROLLOUTS.kind);
  const members = new Map(rollouts.map((it) => [it, membershipIn(it)]));
  const ordered = [...members].filter(([, { group, after }]) => group !== undefined && after.length > 0);
  if (ordered.length === 0) return [];
  const index = new ManifestIndex(rollouts, options);
  const namespaceOf = (it: Manifest): string => namesOf(it).namespace || (options.namespace ?? 'default');

  return ordered.flatMap(([manifest, self]) => {
    const named = (name: string): Membership[] =>
      index
        .nearest(manifest, ROLLOUTS, name)
        .flatMap((it) => members.get(it) ?? [])
        .filter(({ group }) => group === self.group);
    // Of several overlays that are equally near, none says what this one is applied with.
    const only = (name: string): Membership[] => (named(name).length === 1 ? named(name) : []);
    const before = reach([self.name], (name) => (name === self.name ? self.after : (only(name)[0]?.after ?? [])));
    const cycles = cycleProblems(self, [...before.keys()].flatMap(only));

    const unknown = unknownPredecessors(self, self.after.flatMap(named)).flatMap((name) => {
      const beside = [...members].filter(
        ([it, { group }]) => it !== manifest && group === self.group && namespaceOf(it) === namespaceOf(manifest),
      );
      const others = beside.map(([, member]) => member);
      // A Rollout that the files lack may be on the cluster, unless they show that the name is a mistake.
      const isMistake =
        options.complete === true ||
        index.nearest(manifest, ROLLOUTS, name).length > 0 ||
        beside.some(([{ file }]) => file === manifest.file) ||
        closest(
          name,
          others.map((it) => it.name),
        ) !== undefined;
      return isMistake ? unknownPredecessor(self, name, others) : [];
    });
    return [...unknown, ...cycles].map((problem): [Manifest, Problem] => [manifest, problem]);
  });
}
