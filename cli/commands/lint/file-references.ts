// Looks references up among the files given. What is not there may well be on the cluster, so it is never absent.
import { dirname } from 'node:path';
import { isJsonObject, withoutNulls } from '../../../controller/api/json.ts';
import type { KubeObject } from '../../../controller/api/objects.ts';
import type { Lookup, References } from '../../../controller/api/references.ts';
import { API_VERSION, defineResource, type Resource } from '../../../controller/api/resources.ts';
import { checkObjectStructure } from '../../../controller/schema/object-structure.ts';
import type { Manifest } from '../../manifests/manifest.ts';

/** Those that are text: a manifest may lack either, or have anything there. */
export function namesOf({ object }: Manifest): { name?: string; namespace?: string } {
  const { name, namespace } = isJsonObject(object.metadata) ? object.metadata : {};
  return { ...(typeof name === 'string' && { name }), ...(typeof namespace === 'string' && { namespace }) };
}

export class ManifestIndex {
  private readonly manifests = new Map<string, Manifest[]>();
  private readonly lookups = new Map<Manifest, Lookup<KubeObject>>();

  /** `namespace` is for the manifests that name none. */
  constructor(
    manifests: readonly Manifest[],
    private readonly namespace = 'default',
  ) {
    for (const manifest of manifests) {
      const { apiVersion, kind } = manifest.object;
      const resource = { ...defineResource(apiVersion, '', kind), clusterScoped: kind === 'ClusterAnalysisTemplate' };
      const { name = '', namespace } = namesOf(manifest);
      for (const key of this.keys(manifest, resource, name, namespace)) {
        const same = this.manifests.get(key);
        if (same === undefined) this.manifests.set(key, [manifest]);
        else same.push(manifest);
      }
    }
  }

  /** Overlays repeat names, so the nearest one counts: in the same file, else the same folder, else the only one. */
  find(from: Manifest, resource: Resource, name: string, namespace = namesOf(from).namespace): Manifest | undefined {
    const nearest = this.keys(from, resource, name, namespace)
      .map((key) => this.manifests.get(key))
      .find(Boolean);
    return nearest?.length === 1 ? nearest[0] : undefined;
  }

  referencesFrom(from: Manifest): References {
    return {
      find: (resource, name, namespace) => {
        const manifest = this.find(from, resource, name, namespace);
        if (manifest === undefined) return { kind: 'unknown' };
        const lookup = this.lookups.get(manifest) ?? lookupOf(manifest);
        this.lookups.set(manifest, lookup);
        return lookup;
      },
    };
  }

  private keys({ file }: Manifest, resource: Resource, name: string, namespace: string | undefined): string[] {
    const identity = [resource.group, resource.kind, resource.clusterScoped ? '' : namespace || this.namespace, name];
    return [file, dirname(file), ''].map((scope) => [scope, ...identity].join('\0'));
  }
}

/** A malformed template is reported where it stands, and not again by each Rollout that uses it. */
function lookupOf({ object }: Manifest): Lookup<KubeObject> {
  const malformed = object.apiVersion === API_VERSION && checkObjectStructure(object).length > 0;
  return malformed ? { kind: 'unknown' } : { kind: 'found', object: withoutNulls(object) as unknown as KubeObject };
}
