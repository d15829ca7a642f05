// Who owns which field, as the API server records it. A server-side apply fails on a field that another manager owns.
import type { JsonObject } from './json.ts';
import type { ManagedFields } from './objects.ts';

/** Such as `['f:spec', 'f:replicas']`. */
export type FieldPath = readonly string[];

export function fieldsOf({ fieldsV1 = {} }: ManagedFields): FieldPath[] {
  const below = (tree: JsonObject, path: FieldPath): FieldPath[] =>
    Object.entries(tree).flatMap(([key, child]) => {
      if (key === '.') return [path];
      return Object.keys(child as JsonObject).length === 0
        ? [[...path, key]]
        : below(child as JsonObject, [...path, key]);
    });
  return below(fieldsV1 as JsonObject, []);
}

export function withFields(entry: ManagedFields, fields: readonly FieldPath[]): ManagedFields {
  type Tree = { [key: string]: Tree };
  const fieldsV1: Tree = {};
  for (const path of fields) [...path, '.'].reduce((tree, key) => (tree[key] ??= {}), fieldsV1);
  return { ...entry, fieldsV1 };
}

export const isWithin = (field: FieldPath, parent: FieldPath): boolean => parent.every((key, at) => field[at] === key);
