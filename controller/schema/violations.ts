// Finds where a value breaks its schema. It walks the schema and compiles nothing: compiling that of a pod takes as long
// as checking thousands of pods, and most commands check one.
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { isJsonObject, type JsonObject } from '../api/json.ts';
import { memoize } from '../api/memoize.ts';
import type { Path } from '../api/paths.ts';
import type { PathSegment } from '../api/problem.ts';
import { parseQuantity } from '../api/quantity.ts';
import type { Definitions, Schema } from '../api/schema.ts';
import { convertDefinition, convertRoot, type JsonSchema, REFERENCE_PREFIX } from './json-schema.ts';

type Fault =
  | { readonly kind: 'type'; readonly wanted: readonly string[] }
  | { readonly kind: 'enum'; readonly choices: readonly (string | null)[] }
  | { readonly kind: 'range'; readonly bound: string }
  | { readonly kind: 'quantity' | 'date-time' | 'missing' | 'unknown' };

export type Violation = Fault & { readonly path: Path };

const isDateTime = (fullFormats['date-time'] as { validate: (text: string) => boolean }).validate;
const rootOf = memoize(convertRoot);
const convertedFrom = memoize<Definitions, Map<string, JsonSchema>>(() => new Map());

function hasType(value: unknown, type: string): boolean {
  if (type === 'object') return isJsonObject(value);
  if (type === 'array') return Array.isArray(value);
  if (type === 'integer') return Number.isInteger(value);
  if (type === 'number') return Number.isFinite(value);
  return type === 'null' ? value === null : typeof value === type;
}

/** What is wrong with the value itself, whatever its members are. */
function faultOf(value: unknown, schema: JsonSchema): Fault | undefined {
  const { type, enum: choices, format, minimum = -Infinity, maximum = Infinity } = schema;
  const wanted = typeof type === 'string' ? [type] : type;
  if (wanted?.some((it) => hasType(value, it)) === false) return { kind: 'type', wanted };
  if (choices?.includes(value as string) === false) return { kind: 'enum', choices };
  if (typeof value === 'number' && value > maximum) return { kind: 'range', bound: `<= ${maximum}` };
  if (typeof value === 'number' && value < minimum) return { kind: 'range', bound: `>= ${minimum}` };
  if (typeof value !== 'string' || format === undefined) return undefined;
  return (format === 'quantity' ? parseQuantity(value) !== undefined : isDateTime(value))
    ? undefined
    : { kind: format };
}

/** At most one for each path. Those of an object come in this order: missing fields, unknown ones, and the others. */
export function findViolations(root: unknown, rootSchema: Schema, definitions: Definitions): Violation[] {
  const violations: Violation[] = [];
  const path: PathSegment[] = [];
  const converted = convertedFrom(definitions);

  const resolve = (reference: string): JsonSchema => {
    const schema = converted.get(reference) ?? convertDefinition(reference.slice(REFERENCE_PREFIX.length), definitions);
    converted.set(reference, schema);
    return schema;
  };
  const visitMember = (key: PathSegment, value: unknown, schema: JsonSchema): void => {
    path.push(key);
    visit(value, schema);
    path.pop();
  };
  const visitObject = (
    object: JsonObject,
    { required = [], properties = {}, additionalProperties }: JsonSchema,
  ): void => {
    for (const key of required)
      if (object[key] === undefined) violations.push({ kind: 'missing', path: [...path, key] });
    for (const key in object) {
      if (Object.hasOwn(properties, key)) continue;
      if (additionalProperties === false) violations.push({ kind: 'unknown', path: [...path, key] });
      else if (typeof additionalProperties === 'object') visitMember(key, object[key], additionalProperties);
    }
    for (const key in properties) if (object[key] !== undefined) visitMember(key, object[key], properties[key] ?? {});
  };
  const visit = (value: unknown, schema: JsonSchema): void => {
    const { $ref, items } = schema;
    const fault = faultOf(value, schema);
    if (fault !== undefined) violations.push({ ...fault, path: [...path] });
    else if ($ref !== undefined) visit(value, resolve($ref));
    else if (isJsonObject(value)) visitObject(value, schema);
    else if (Array.isArray(value) && items !== undefined)
      value.forEach((item, index) => visitMember(index, item, items));
  };
  visit(root, rootOf(rootSchema));
  return violations;
}
