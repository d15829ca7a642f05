// Looks references up among the files given. What is not there may be on the cluster, unless the files are complete.
import { dirname } from 'node:path';
import { isJsonObject, withoutNulls } from '../../../controller/api/json.ts';
import type { KubeObject } from '../../../controller/api/objects.ts';
import type { Lookup, References } from '../../../controller/api/references.ts';
import { API_VERSION, defineResource, type Resource } from '../../../controller/api/resources.ts';
import { checkObjectStructure } from '../../../controller/schema/object-structure.ts';
import { didYouMean, MOST_GUESSES } from '../../../controller/validation/suggest.ts';
import type { Manifest } from '../../manifests/manifest.ts';

/** The name and the namespace, each only if it is a string. */
export function namesOf({ object }: Manifest): { name?: string; namespace?: string } {
  const { name, namespace } = isJsonObject(object.metadata) ? object.metadata : {};
  return { ...(typeof name === 'string' && { name }), ...(typeof namespace === 'string' && { namespace }) };
}

export interface IndexOptions {
  /** For the manifests that name none. */
  readonly namespace?: string;
  /** The files hold the whole application, so what they lack does not exist. */
  readonly complete?: boolean;
}

export class ManifestIndex {
  private readonly namespace: string;
  private readonly complete: boolean;
  private guesses = 0;
  private readonly manifests = new Map<string, Manifest[]>();
  private readonly lookups = new Map<Manifest, Lookup<KubeObject>>();

  constructor(
    private readonly all: readonly Manifest[],
    { namespace = 'default', complete = false }: IndexOptions,
  ) {
    this.namespace = namespace;
    this.complete = complete;
    for (const manifest of all) {
      const { name = '', namespace } = namesOf(manifest);
      for (const key of this.keys(manifest, resourceOf(manifest), name, namespace)) {
        const same = this.manifests.get(key);
        if (same === undefined) this.manifests.set(key, [manifest]);
        else same.push(manifest);
      }
    }
  }

  /** Overlays repeat names, so the nearest ones count: those in the same file, else in the same folder, else all. */
  nearest(from: Manifest, resource: Resource, name: string, namespace = namesOf(from).namespace): readonly Manifest[] {
    const scopes = this.keys(from, resource, name, namespace).map((key) => this.manifests.get(key));
    return scopes.find(Boolean) ?? [];
  }

  /** Undefined too if several are equally near. */
  find(from: Manifest, resource: Resource, name: string, namespace?: string): Manifest | undefined {
    const nearest = this.nearest(from, resource, name, namespace);
    return nearest.length === 1 ? nearest[0] : undefined;
  }

  referencesFrom(from: Manifest): References {
    return {
      find: (resource, name, namespace = namesOf(from).namespace) => {
        const manifest = this.find(from, resource, name, namespace);
        if (manifest === undefined) {
          if (!this.complete || this.isGiven(from, resource, name, namespace)) return { kind: 'unknown' };
          // Routers also look for objects that they create, so the hint is made only when a problem needs it.
          const hint = (): string => this.hintFor(resource, name, namespace || this.namespace);
          return {
            kind: 'absent',
            get hint() {
              return hint();
            },
          };
        }
        const lookup = this.lookups.get(manifest) ?? lookupOf(manifest);
        this.lookups.set(manifest, lookup);
        return lookup;
      },
    };
  }

  private isGiven(from: Manifest, resource: Resource, name: string, namespace: string | undefined): boolean {
    // Which of Traefik's two API groups is used is a flag of the controller.
    const groups = resource.kind === 'TraefikService' ? ['traefik.io', 'traefik.containo.us'] : [resource.group];
    return groups.some((group) => this.nearest(from, { ...resource, group }, name, namespace).length > 0);
  }

  private hintFor({ group, kind, clusterScoped }: Resource, name: string, namespace: string): string {
    const fallback = `add the ${kind} to the files, or correct the name`;
    if (++this.guesses > MOST_GUESSES) return fallback;
    const ofKind = this.all.filter((it) => it.object.kind === kind && resourceOf(it).group === group).map(namesOf);
    const namespaceOf = (names: { namespace?: string }): string => names.namespace || this.namespace;

    const elsewhere = ofKind.find((it) => it.name === name);
    if (elsewhere !== undefined) {
      const found = `the ${kind} of that name is in the namespace \`${namespaceOf(elsewhere)}\`, not \`${namespace}\``;
      return `${found}; -n sets the namespace of objects that name none`;
    }
    const neighbours = ofKind.filter((it) => clusterScoped || namespaceOf(it) === namespace);
    return (
      didYouMean(
        name,
        neighbours.flatMap((it) => it.name ?? []),
      ) ?? fallback
    );
  }

  private keys({ file }: Manifest, resource: Resource, name: string, namespace: string | undefined): string[] {
    const identity = [resource.group, resource.kind, resource.clusterScoped ? '' : namespace || this.namespace, name];
    return [file, dirname(file), ''].map((scope) => [scope, ...identity].join('\0'));
  }
}

export function resourceOf({ object: { apiVersion, kind } }: Manifest): Resource {
  return { ...defineResource(apiVersion, '', kind), clusterScoped: kind === 'ClusterAnalysisTemplate' };
}

/** A malformed template is reported where it stands, and not again by each Rollout that uses it. */
function lookupOf({ object }: Manifest): Lookup<KubeObject> {
  const malformed = object.apiVersion === API_VERSION && checkObjectStructure(object).length > 0;
  return malformed ? { kind: 'unknown' } : { kind: 'found', object: withoutNulls(object) as unknown as KubeObject };
}
