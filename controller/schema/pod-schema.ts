// What one Kubernetes release knows about pod templates, condensed from its OpenAPI documents.
import { isJsonObject, type JsonObject } from '../api/json.ts';
import { mapChildren, type Definitions, type Schema } from '../api/schema.ts';

export interface PodSchema {
  /** The minor release, such as `1.34`. Absent if the source did not say. */
  readonly kubernetes?: string;
  /** By short name. `PodTemplateSpec` is always there; `JobSpec` and `Pod` are if the source had them. */
  readonly definitions: Definitions;
}

const ROOTS = ['io.k8s.api.core.v1.PodTemplateSpec', 'io.k8s.api.batch.v1.JobSpec', 'io.k8s.api.core.v1.Pod'];
const KEPT_KEYWORDS = [
  'type',
  'format',
  'enum',
  'required',
  'properties',
  'additionalProperties',
  'items',
  'x-kubernetes-list-type',
  'x-kubernetes-list-map-keys',
  'x-kubernetes-map-type',
  'x-kubernetes-patch-merge-key',
  'x-kubernetes-patch-strategy',
];
/** OpenAPI v2 and v3 describe these differently, and neither says what a quantity is. */
const SCALARS: Definitions = {
  IntOrString: { 'x-kubernetes-int-or-string': true },
  Quantity: { format: 'quantity' },
  Time: { type: 'string', format: 'date-time' },
};

/** `1.34` from `v1.34.3-eks-1` or `1.34`. */
export function minorOf(version: string): string | undefined {
  return /^v?(\d{1,3}\.\d{1,3})(?!\d)/.exec(version)?.[1];
}

/** Not by `localeCompare`, whose first use loads a locale and slows every start. */
export function compareMinors(a: string, b: string): number {
  const rank = (version: string): number => version.split('.').reduce((sum, part) => sum * 1000 + Number(part), 0);
  return Math.sign(rank(a) - rank(b));
}

/** The named schemas of an OpenAPI v3 or v2 document. */
export function namedSchemas(document: unknown): JsonObject {
  if (!isJsonObject(document)) return {};
  const named = isJsonObject(document.components) ? document.components.schemas : document.definitions;
  return isJsonObject(named) ? named : {};
}

/** Reads OpenAPI documents (v3 or v2), or one file of `schemas/kubernetes`. Throws if they hold no pod template. */
export function podSchemaFrom(documents: readonly unknown[], version?: string): PodSchema {
  const source = Object.assign({}, ...documents.map(namedSchemas)) as JsonObject;
  const definitions = new Map<string, Schema>();

  const reference = (target: string): Schema => {
    const longName = target.slice(target.lastIndexOf('/') + 1);
    const name = shortName(longName);
    if (Object.hasOwn(SCALARS, name)) return SCALARS[name] ?? {};
    if (!definitions.has(name)) {
      definitions.set(name, {});
      definitions.set(name, condense(source[longName]));
    }
    return { $ref: name };
  };
  const condense = (raw: unknown): Schema => {
    if (!isJsonObject(raw)) return {};
    const [wrapped] = Array.isArray(raw.allOf) ? (raw.allOf as unknown[]) : [raw];
    if (isJsonObject(wrapped) && typeof wrapped.$ref === 'string') return reference(wrapped.$ref);
    const kept = [...KEPT_KEYWORDS, 'x-kubernetes-int-or-string'].filter((keyword) => raw[keyword] !== undefined);
    return mapChildren(Object.fromEntries(kept.map((keyword) => [keyword, raw[keyword]])), condense);
  };

  for (const root of [...ROOTS, ...ROOTS.map(shortName)]) if (isJsonObject(source[root])) reference(root);
  if (!definitions.has('PodTemplateSpec')) {
    throw new Error('it defines no PodTemplateSpec; save `kubectl get --raw /openapi/v3/apis/batch/v1` to get one');
  }
  return {
    kubernetes: minorOf(version ?? documents.map(statedVersion).find(Boolean) ?? ''),
    definitions: sortedByKey([...definitions]),
  };
}

export function sortedByKey(entries: readonly [string, Schema][]): Definitions {
  return Object.fromEntries(entries.toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

function shortName(longName: string): string {
  return longName.slice(longName.lastIndexOf('.') + 1);
}

function statedVersion(document: unknown): string | undefined {
  if (!isJsonObject(document)) return undefined;
  const version = isJsonObject(document.info) ? document.info.version : document.kubernetes;
  return typeof version === 'string' ? version : undefined;
}
