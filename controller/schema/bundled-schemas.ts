// The pod schemas that ship with Outrider, one for each Kubernetes minor.
import { SCHEMA_FILES } from '../../schemas/kubernetes/index.ts';
import { minorOf, type PodSchema } from './pod-schema.ts';

/** Oldest first. */
export const BUNDLED_SCHEMAS = SCHEMA_FILES as readonly Required<PodSchema>[];

export function newestPodSchema(): Required<PodSchema> {
  const newest = BUNDLED_SCHEMAS.at(-1);
  if (newest === undefined) throw new Error('no pod schema is bundled');
  return newest;
}

export function bundledPodSchema(version: string): PodSchema | undefined {
  return BUNDLED_SCHEMAS.find((schema) => schema.kubernetes === minorOf(version));
}
