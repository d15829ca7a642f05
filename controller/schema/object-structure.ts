// Checks a whole object of one of the five kinds against the source of its CRD.
import { withoutNulls } from '../api/json.ts';
import { valueAt } from '../api/paths.ts';
import type { Problem } from '../api/problem.ts';
import type { Definitions, Schema } from '../api/schema.ts';
import { newestPodSchema } from './bundled-schemas.ts';
import { KINDS, type KindDefinition } from './kinds/index.ts';
import { checkStructure, nestingProblems } from './structure.ts';

/** Pod templates and Job specs have a check of their own, which depends on the Kubernetes release. */
const WITHOUT_TEMPLATES: Definitions = { ...newestPodSchema().definitions, PodTemplateSpec: {}, JobSpec: {} };

/** A kind's schema with `metadata` spelt out, which a CRD may not do. */
export function withObjectMeta({ schema }: KindDefinition): Schema {
  return { ...schema, properties: { ...schema.properties, metadata: { $ref: 'ObjectMeta' } } };
}

const SCHEMAS = new Map<unknown, Schema>(KINDS.map((kind) => [kind.resource.kind, withObjectMeta(kind)]));

/** By the object's `kind`. */
export function schemaOfObject(object: unknown): Schema | undefined {
  return SCHEMAS.get(valueAt(object, ['kind']));
}

/** Unknown fields, wrong types and missing fields, outside pod templates and Job specs. Other kinds have none. */
export function checkObjectStructure(object: unknown): Problem[] {
  const schema = schemaOfObject(object);
  if (schema === undefined) return [];
  const tooDeep = nestingProblems(object, []);
  if (tooDeep.length > 0) return tooDeep;
  const context = { root: schema, ...newestPodSchema() };
  return checkStructure(withoutNulls(object), { schema, definitions: WITHOUT_TEMPLATES, path: [], context });
}
