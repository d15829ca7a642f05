// The notation for a Kubernetes minor whose schema was not read from a server: what changed since the minor before.

/** A field's type, as OpenAPI writes it. */
type FieldType = Readonly<Record<string, unknown>>;

/** Each member is keyed by the name of a Kubernetes type, such as `PodSpec`. */
export interface ReleaseChanges {
  readonly kubernetes: string;
  /** Fields that are new or have a new type. Naming a type that did not exist creates it. */
  readonly fields: Readonly<Record<string, Readonly<Record<string, FieldType>>>>;
  /** A type goes with the last field that uses it. */
  readonly removed?: Readonly<Record<string, readonly string[]>>;
  /** The whole list of a type's required fields, where that changed. */
  readonly required?: Readonly<Record<string, readonly string[]>>;
  /** Types that server-side apply replaces as a whole. */
  readonly atomic?: readonly string[];
}

export const string: FieldType = { type: 'string' };
export const int32: FieldType = { type: 'integer', format: 'int32' };
export const int64: FieldType = { type: 'integer', format: 'int64' };
export const quantity: FieldType = { format: 'quantity' };
export const time: FieldType = { type: 'string', format: 'date-time' };

export const oneOf = (...choices: string[]): FieldType => ({ type: 'string', enum: choices });
export const object = (typeName: string): FieldType => ({ $ref: typeName });
export const mapOf = (values: FieldType): FieldType => ({ type: 'object', additionalProperties: values });

export function listOf(items: FieldType, listType: 'atomic' | 'set' | 'map' = 'atomic'): FieldType {
  return { type: 'array', items, 'x-kubernetes-list-type': listType };
}

/** Server-side apply tells the items apart by these fields. */
export function keyedList(typeName: string, ...keys: string[]): FieldType {
  return { ...listOf(object(typeName), 'map'), 'x-kubernetes-list-map-keys': keys };
}

/** A keyed list that a strategic merge patch also merges, by the first key. */
export function mergedList(typeName: string, ...keys: string[]): FieldType {
  const patch = { 'x-kubernetes-patch-merge-key': keys[0], 'x-kubernetes-patch-strategy': 'merge' };
  return { ...keyedList(typeName, ...keys), ...patch };
}
