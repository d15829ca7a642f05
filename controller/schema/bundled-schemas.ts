// The pod schemas that ship with Outrider, one for each Kubernetes minor.
import { RELEASES } from '../../schemas/kubernetes/index.ts';
import type { ReleaseChanges } from '../../schemas/release-changes.ts';
import { memoize } from '../api/memoize.ts';
import type { Definitions, Schema } from '../api/schema.ts';
import { applyChanges } from './apply-changes.ts';
import { minorOf, sortedByKey, type PodSchema } from './pod-schema.ts';

/** Each release is either a whole schema, read from its API server, or the changes since the release before. */
function schemasOf(releases: readonly (Required<PodSchema> | ReleaseChanges)[]): Required<PodSchema>[] {
  const schemas: Required<PodSchema>[] = [];
  for (const release of releases) {
    schemas.push('definitions' in release ? release : applyChanges(schemas.at(-1) ?? { definitions: {} }, release));
  }
  return schemas;
}

/** Oldest first. */
export const BUNDLED_SCHEMAS: readonly Required<PodSchema>[] = schemasOf(
  RELEASES as readonly (Required<PodSchema> | ReleaseChanges)[],
);

export function newestPodSchema(): Required<PodSchema> {
  const newest = BUNDLED_SCHEMAS.at(-1);
  if (newest === undefined) throw new Error('no pod schema is bundled');
  return newest;
}

export function bundledPodSchema(version: string): PodSchema | undefined {
  return BUNDLED_SCHEMAS.find((schema) => schema.kubernetes === minorOf(version));
}

/**
 * Every field that any bundled release has, with the type that it had last. Releases also remove fields, so whatever
 * must serve on any cluster, such as a CRD, is made from this and not from the newest schema.
 */
export const definitionsOfAllReleases = (): Definitions => mergedFrom(BUNDLED_SCHEMAS);

const mergedFrom = memoize((schemas: readonly PodSchema[]): Definitions => {
  const merged = new Map<string, Schema>();
  for (const [name, schema] of schemas.flatMap(({ definitions }) => Object.entries(definitions))) {
    const fields = Object.entries({ ...merged.get(name)?.properties, ...schema.properties });
    merged.set(name, fields.length === 0 ? schema : { ...schema, properties: sortedByKey(fields) });
  }
  return sortedByKey([...merged]);
});
