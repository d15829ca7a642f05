// The manifest that a Rollout came from, and what it has that the stored object lacks.
import { memoize } from '../../../../controller/api/memoize.ts';
import {
  isControlledBy,
  type KubeObject,
  type ManagedFields,
  managedFieldsOf,
  type ReplicaSet,
} from '../../../../controller/api/objects.ts';
import { valueAt } from '../../../../controller/api/paths.ts';
import { ROLLOUTS } from '../../../../controller/api/resources.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import { type CachedReplicaSet, cacheReplicaSet } from '../../../../controller/pods/identity/cached-replica-set.ts';
import {
  type Causes,
  explainGaps,
  findGaps,
  ownsLastApplied,
} from '../../../../controller/pods/template/manifest-gaps.ts';
import { lastAppliedOf } from '../../../../controller/schema/crd-skew.ts';
import { type Objects, orNone } from './facts.ts';

export interface Source {
  /** Such as `its last-applied configuration`. */
  readonly name: string;
  readonly manifest: unknown;
  /** The field manager that applied it. */
  readonly manager?: string;
}

export function helmOwnerOf({ metadata: { annotations = {} } }: KubeObject): string | undefined {
  const name = annotations['meta.helm.sh/release-name'];
  return name && `${annotations['meta.helm.sh/release-namespace']}/${name}`;
}

export function isManifestOf({ metadata }: Rollout, manifest: unknown, defaultNamespace: string): boolean {
  return (
    valueAt(manifest, ['kind']) === ROLLOUTS.kind &&
    valueAt(manifest, ['metadata', 'name']) === metadata.name &&
    (valueAt(manifest, ['metadata', 'namespace']) ?? defaultNamespace) === metadata.namespace
  );
}

/** A file comes first. Of Helm and kubectl, it is the one that wrote last. */
export function sourceOf(facts: Objects, rollout: Rollout): Source | undefined {
  const file = facts.rendered.find(({ object }) => isManifestOf(rollout, object, facts.defaultNamespace));
  if (file !== undefined) return { name: file.file, manifest: file.object };

  const entries = managedFieldsOf(rollout);
  const [byKubectl, byHelm] = [entries.find(ownsLastApplied), entries.find(({ manager }) => manager === 'helm')];
  const owner = helmOwnerOf(rollout);
  const release = facts.releases.find(({ namespace, name }) => `${namespace}/${name}` === owner);
  const released = release?.objects.find((it) => isManifestOf(rollout, it, release.namespace));
  const applied = lastAppliedOf(rollout);
  if (released !== undefined && (applied === undefined || (byHelm?.time ?? '') >= (byKubectl?.time ?? ''))) {
    return { name: `Helm release ${owner}`, manifest: released, manager: 'helm' };
  }
  const name = 'its last-applied configuration';
  return applied === undefined ? undefined : { name, manifest: applied, manager: byKubectl?.manager };
}

/** Without a manifest, lost fields cannot be found. A server-side apply loses none: it is refused instead. */
export function isUntraceable(facts: Objects, rollout: Rollout): boolean {
  const safe = managedFieldsOf(rollout).some(({ operation, subresource }) => operation === 'Apply' && !subresource);
  return !safe && sourceOf(facts, rollout) === undefined;
}

const byNamespace = memoize((objects: readonly KubeObject[]) => {
  const groups = new Map<string | undefined, KubeObject[]>();
  for (const object of objects) {
    const { namespace } = object.metadata;
    if (groups.get(namespace)?.push(object) === undefined) groups.set(namespace, [object]);
  }
  return groups;
});

export function beside<Item extends KubeObject>({ metadata }: KubeObject, objects: readonly Item[]): Item[] {
  return (byNamespace(objects).get(metadata.namespace) ?? []) as Item[];
}

export const cached: (replicaSet: ReplicaSet) => CachedReplicaSet = memoize(cacheReplicaSet);

export function ownedBy<Item extends KubeObject>(owner: KubeObject, objects: readonly Item[]): Item[] {
  return beside(owner, objects).filter((it) => isControlledBy(it, owner));
}

export function lossesFrom(facts: Objects, rollout: Rollout, source: Source): Causes | undefined {
  const isApplier = ({ manager }: ManagedFields): boolean => manager === source.manager;
  const gaps = findGaps(source.manifest, rollout, isApplier);
  const served = facts.served.ok ? facts.served.value.get(ROLLOUTS.kind) : undefined;
  return gaps && explainGaps(gaps, served, ownedBy(rollout, orNone(facts.replicaSets)).map(cached));
}
