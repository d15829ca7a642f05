// What the caches keep of each object. Unchanged parts are shared with the cached object, so that whatever was
// derived from them, such as a hash or a validation result, is not computed again.
import { isJsonObject, type JsonObject, jsonEqual, withoutNulls } from '../api/json.ts';
import { LAST_APPLIED } from '../api/keys.ts';
import type { KubeObject, ObjectMeta, ReplicaSet, Service } from '../api/objects.ts';
import { type CachedReplicaSet, cacheReplicaSet } from '../pods/identity/cached-replica-set.ts';

function trimMetadata(metadata: ObjectMeta): ObjectMeta {
  const { managedFields: _managedFields, ...kept } = metadata as ObjectMeta & { managedFields?: unknown };
  if (kept.annotations?.[LAST_APPLIED] === undefined) return kept;
  const { [LAST_APPLIED]: _lastApplied, ...annotations } = kept.annotations;
  return { ...kept, annotations };
}

function hasNull(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(hasNull);
  if (isJsonObject(value)) for (const key in value) if (hasNull(value[key])) return true;
  return value === null;
}

/** `value` without nulls. Down to `depth`, parts that equal those of `known` are reused instead of copied. */
function reuseEqualParts(value: unknown, known: unknown, depth: number): unknown {
  if (jsonEqual(value, known)) return known;
  if (depth === 0 || !isJsonObject(value) || !isJsonObject(known)) {
    // Copy only if there is a null to remove: most objects have none, and a copy takes more memory.
    const clean = hasNull(value) ? withoutNulls(value) : value;
    return jsonEqual(clean, known) ? known : clean;
  }
  const members = Object.entries(value).flatMap(([key, member]) =>
    member == null ? [] : [[key, reuseEqualParts(member, known[key], depth - 1)] as const],
  );
  const same = members.length === Object.keys(known).length && members.every(([key, member]) => member === known[key]);
  return same ? known : Object.fromEntries(members);
}

/** For our own kinds and for workloads: no nulls, no `managedFields` and no last-applied configuration. */
export function trimObject<Item extends KubeObject>(object: Item, cached: Item | undefined): Item {
  const fresh: JsonObject = { ...(object as object), metadata: trimMetadata(object.metadata) };
  const known = (cached ?? {}) as JsonObject;
  const members = Object.entries(fresh).flatMap(([key, member]) =>
    member == null ? [] : [[key, reuseEqualParts(member, known[key], 1)] as const],
  );
  return Object.fromEntries(members) as unknown as Item;
}

/** For what may be written back whole. A PUT without `managedFields` leaves them as they are. */
export function withoutManagedFields(object: KubeObject): KubeObject {
  const { managedFields: _managedFields, ...metadata } = object.metadata as ObjectMeta & { managedFields?: unknown };
  return { ...object, metadata };
}

/**
 * Reuses the cached fingerprint of the pod spec where it can: it is costly, and most updates change only the status.
 */
export function trimReplicaSet(replicaSet: ReplicaSet, cached: CachedReplicaSet | undefined): CachedReplicaSet {
  const { uid, generation } = replicaSet.metadata;
  if (cached === undefined || cached.metadata.uid !== uid || cached.metadata.generation !== generation)
    return cacheReplicaSet(replicaSet);
  const { spec, podSpecFingerprint } = cached;
  return { ...cacheReplicaSet({ ...replicaSet, spec: { ...spec, template: {} } }), spec, podSpecFingerprint };
}

/** Every Service of the cluster is cached, since any may be named. */
export function trimService({ apiVersion, kind, metadata, spec }: Service): Service {
  return { apiVersion, kind, metadata: trimMetadata(metadata), spec: { selector: spec?.selector, ports: spec?.ports } };
}
