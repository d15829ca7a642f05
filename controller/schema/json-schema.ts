// From Kubernetes' OpenAPI dialect to JSON Schema (draft 7) with closed objects, for ajv and for editors.
import type { JsonObject } from '../api/json.ts';
import { mapChildren, type Definitions, type Schema } from '../api/schema.ts';

/** OpenAPI calls these required, but the API server takes their zero value. */
const NOT_REALLY_REQUIRED: Readonly<Record<string, readonly string[]>> = {
  HTTPHeader: ['value'],
  PodFailurePolicyOnPodConditionsPattern: ['status'],
  PreferredSchedulingTerm: ['preference'],
  SleepAction: ['seconds'],
  Sysctl: ['value'],
};

const INT32 = { minimum: -(2 ** 31), maximum: 2 ** 31 - 1 };
const INT64 = { minimum: -(2 ** 63), maximum: 2 ** 63 };

function convert(schema: Schema, optional: boolean): JsonObject {
  const { $ref, description, type, format, required = [] } = schema;
  const typed = (...types: string[]): JsonObject => ({ description, type: optional ? [...types, 'null'] : types });
  // A definition also takes null, which a list item may not be.
  if ($ref !== undefined) return { description, $ref: `#/definitions/${$ref}`, type: optional ? undefined : 'object' };
  if (format === 'quantity') return { ...typed('string', 'number'), format };
  if (schema['x-kubernetes-int-or-string'] === true) return { ...typed('integer', 'string'), ...INT32 };
  if (type === undefined) return { description };
  if (type === 'integer') return { ...typed(type), ...(format === 'int32' ? INT32 : INT64) };
  if (type === 'array') return { ...typed(type), items: convert(schema.items ?? {}, false) };
  if (type !== 'object') {
    // Kubernetes reads an empty string as a value left out.
    const choices = schema.enum && (optional ? [...new Set([...schema.enum, '', null])] : schema.enum);
    return { ...typed(type), format: format === 'date-time' ? format : undefined, enum: choices };
  }
  const { properties, additionalProperties } = mapChildren(schema, (child, key = '') =>
    convert(child, !required.includes(key)),
  );
  const closed = properties !== undefined && schema['x-kubernetes-preserve-unknown-fields'] !== true;
  return {
    ...typed(type),
    properties,
    required: required.length > 0 ? required : undefined,
    additionalProperties: closed ? false : additionalProperties,
  };
}

/** Null stands for a field left out, wherever a field may be left out. Only definitions in use are included. */
export function toJsonSchema(root: Schema, definitions: Definitions): JsonObject {
  const used = new Map<string, JsonObject>();
  const include = (schema: Schema): Schema => {
    const name = schema.$ref;
    if (name === undefined || used.has(name)) return mapChildren(schema, include);
    const definition = definitions[name] ?? {};
    const required = definition.required?.filter((field) => !NOT_REALLY_REQUIRED[name]?.includes(field));
    used.set(name, convert({ ...definition, required }, true));
    return include(definition);
  };
  include(root);
  return { ...convert(root, false), definitions: Object.fromEntries(used) };
}
