// From Kubernetes' OpenAPI dialect to JSON Schema (draft 7) with closed objects, for validation and for editors.
import { mapChildren, type Definitions, type Schema } from '../api/schema.ts';

/** The keywords that a converted schema can have. */
export interface JsonSchema {
  readonly description?: string;
  readonly $ref?: string;
  readonly type?: 'object' | readonly string[];
  readonly format?: 'quantity' | 'date-time';
  readonly enum?: readonly (string | null)[];
  readonly minimum?: number;
  readonly maximum?: number;
  readonly items?: JsonSchema;
  readonly properties?: Readonly<Record<string, JsonSchema>>;
  readonly required?: readonly string[];
  readonly additionalProperties?: JsonSchema | boolean;
  readonly definitions?: Readonly<Record<string, JsonSchema>>;
}

export const REFERENCE_PREFIX = '#/definitions/';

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

function convert(schema: Schema, optional: boolean): JsonSchema {
  const { $ref, description, type, format, required = [] } = schema;
  const typed = (...types: string[]): JsonSchema => ({ description, type: optional ? [...types, 'null'] : types });
  // A definition also takes null, which a list item may not be.
  if ($ref !== undefined) return { description, $ref: REFERENCE_PREFIX + $ref, type: optional ? undefined : 'object' };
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
  const fields = Object.entries(schema.properties ?? {}).map(
    ([key, child]) => [key, convert(child, !required.includes(key))] as const,
  );
  const properties = schema.properties && Object.fromEntries(fields);
  const others = schema.additionalProperties;
  const additionalProperties = typeof others === 'object' ? convert(others, true) : others;
  const closed = properties !== undefined && schema['x-kubernetes-preserve-unknown-fields'] !== true;
  return {
    ...typed(type),
    properties,
    required: required.length > 0 ? required : undefined,
    additionalProperties: closed ? false : additionalProperties,
  };
}

export const convertRoot = (root: Schema): JsonSchema => convert(root, false);

export function convertDefinition(name: string, definitions: Definitions): JsonSchema {
  const definition = definitions[name] ?? {};
  const required = definition.required?.filter((field) => !NOT_REALLY_REQUIRED[name]?.includes(field));
  return convert({ ...definition, required }, true);
}

/** Null stands for a field left out, wherever a field may be left out. Only definitions in use are included. */
export function toJsonSchema(root: Schema, definitions: Definitions): JsonSchema {
  const used = new Map<string, JsonSchema>();
  const include = (schema: Schema): Schema => {
    const name = schema.$ref;
    if (name === undefined || used.has(name)) return mapChildren(schema, include);
    used.set(name, convertDefinition(name, definitions));
    return include(definitions[name] ?? {});
  };
  include(root);
  return { ...convertRoot(root), definitions: Object.fromEntries(used) };
}
