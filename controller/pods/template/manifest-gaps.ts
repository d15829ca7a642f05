// Why a stored Rollout lacks a field of its manifest: a CRD pruned it, or someone removed it afterwards.
import { isJsonObject } from '../../api/json.ts';
import { LAST_APPLIED } from '../../api/keys.ts';
import { type KubeObject, type ManagedFields, managedFieldsOf } from '../../api/objects.ts';
import { type Path, startsWith, valueAt } from '../../api/paths.ts';
import { formatPath } from '../../api/problem.ts';
import type { Schema } from '../../api/schema.ts';
import { type MissingField, missingFields, pathsPrunedFrom } from '../../schema/crd-skew.ts';
import type { CachedReplicaSet } from '../identity/cached-replica-set.ts';
import { podSpecFingerprint } from '../identity/fingerprint.ts';

export interface Gap extends MissingField {
  /** After the apply, someone else wrote to the object that held the field. */
  readonly edited: boolean;
}

export interface Gaps {
  readonly manifest: unknown;
  readonly fields: readonly Gap[];
}

export interface Causes {
  /** The served CRD prunes these. */
  readonly pruned: readonly Gap[];
  /** The served CRD would keep these. A write that only removes a field leaves no record, so it cannot be known. */
  readonly unexplained: readonly Gap[];
  /** These were stored once, or the place was edited since. */
  readonly removed: readonly Gap[];
}

const POD_SPEC = ['spec', 'template', 'spec'];
/** Argo Rollouts writes whole Rollouts back with empty members added, and so comes to own parts that nobody edited. */
const ARGO_ROLLOUTS = 'rollouts-controller';
/** Owning only these keys is no sign that a field was removed: `set image` removes nothing. */
const HARMLESS_KEYS = ['.', 'f:image'];

export const ownsLastApplied = ({ fieldsV1 }: ManagedFields): boolean =>
  valueAt(fieldsV1, ['f:metadata', 'f:annotations', `f:${LAST_APPLIED}`]) !== undefined;

/** Needs the stored object's `managedFields`, among which `isApplier` picks whoever applied the manifest. */
export function findGaps(
  manifest: unknown,
  stored: KubeObject,
  isApplier: (entry: ManagedFields) => boolean,
): Gaps | undefined {
  const missing = missingFields(manifest, stored);
  if (missing.length === 0) return undefined;
  const entries = managedFieldsOf(stored).filter((it) => !it.subresource && it.manager !== ARGO_ROLLOUTS);
  const appliedAt = entries.find(isApplier)?.time;
  const later = entries.filter((it) => !isApplier(it) && appliedAt !== undefined && (it.time ?? '') >= appliedAt);
  const fields = missing.map((field) => ({
    ...field,
    edited: later.some(({ fieldsV1 }) => ownsPartOf(fieldsV1, stored, field.storedPath.slice(0, -1))),
  }));
  return { manifest, fields };
}

function ownsPartOf(fieldSet: unknown, stored: unknown, path: Path): boolean {
  let owned = fieldSet;
  for (const [depth, segment] of path.entries()) {
    if (!isJsonObject(owned)) return false;
    // An atomic list is owned whole. Under an old CRD containers are one, and `set image` takes them all.
    if (Object.keys(owned).length === 0) return depth > 0 && !startsWith(path, POD_SPEC);
    const item = valueAt(stored, path.slice(0, depth + 1));
    const key = typeof segment === 'string' ? `f:${segment}` : Object.keys(owned).find((it) => identifies(it, item));
    owned = owned[key ?? ''];
  }
  // Autoscalers, pauses and restarts write directly under `spec`.
  return path.length > 1 && isJsonObject(owned) && Object.keys(owned).some((key) => !HARMLESS_KEYS.includes(key));
}

/** Whether a key such as `k:{"name":"proxy"}` names this list item. */
function identifies(key: string, item: unknown): boolean {
  if (!key.startsWith('k:')) return false;
  return Object.entries(JSON.parse(key.slice(2)) as object).every(([name, value]) => valueAt(item, [name]) === value);
}

export function explainGaps(
  { manifest, fields }: Gaps,
  served: Schema | undefined,
  replicaSets: readonly CachedReplicaSet[],
): Causes {
  const prunedNow = new Set(served === undefined ? [] : pathsPrunedFrom(manifest, served));
  const storedWhole = wasStoredWhole(valueAt(manifest, POD_SPEC), replicaSets);
  const causes: Record<keyof Causes, Gap[]> = { pruned: [], unexplained: [], removed: [] };
  for (const gap of fields) {
    const inPod = startsWith(gap.path, POD_SPEC);
    if (prunedNow.has(formatPath(gap.path))) causes.pruned.push(gap);
    else if (isOmittedZero(gap, manifest, inPod)) continue;
    else if (gap.edited || (inPod && storedWhole) || isMetadataMap(gap.path)) causes.removed.push(gap);
    else causes.unexplained.push(gap);
  }
  return causes;
}

/** Every CRD keeps these. */
const isMetadataMap = (path: Path): boolean => path.at(-1) === 'labels' || path.at(-1) === 'annotations';

function fingerprintOf(podSpec: unknown): string | undefined {
  try {
    return isJsonObject(podSpec) ? podSpecFingerprint(podSpec) : undefined;
  } catch {
    // The pruned parts of a manifest were never validated, so they may be malformed.
    return undefined;
  }
}

/** A ReplicaSet with the manifest's pod spec shows that it was once stored whole. */
function wasStoredWhole(podSpec: unknown, replicaSets: readonly CachedReplicaSet[]): boolean {
  const fingerprint = fingerprintOf(podSpec);
  return fingerprint !== undefined && replicaSets.some((it) => it.podSpecFingerprint === fingerprint);
}

/** Typed clients leave out `readOnly: false` when they write an object back, though not `hostUsers: false`. */
function isOmittedZero({ path, value }: Gap, manifest: unknown, inPod: boolean): boolean {
  if (value !== false && value !== 0 && value !== '') return false;
  if (!inPod) return true;
  const without = structuredClone(manifest);
  Reflect.deleteProperty(valueAt(without, path.slice(0, -1)) as object, String(path.at(-1)));
  return fingerprintOf(valueAt(without, POD_SPEC)) === fingerprintOf(valueAt(manifest, POD_SPEC));
}

export const pathsOf = (gaps: readonly MissingField[]): string[] => gaps.map(({ path }) => formatPath(path));
