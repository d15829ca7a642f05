// Compares what was sent to the API server with what it kept.
import { isJsonObject, jsonEqual } from '../../api/json.ts';
import { valueAt, type Path } from '../../api/paths.ts';
import { formatPath } from '../../api/problem.ts';
import { childSchema, resolveSchema, type Definitions, type Schema } from '../../api/schema.ts';
import { gateOf, isNewerThanGates } from '../../schema/feature-gates.ts';
import { isHarmless, TEMPLATE_KINDS, type TemplateKind } from '../../schema/template-fields.ts';

export interface LostField {
  /** From the root of the template or Job spec. */
  readonly path: Path;
  /** The path with list items by key, so that it stays the same when they move: `spec.containers[app].resizePolicy`. */
  readonly id: string;
  /** `unknown` to the server, cleared by a feature `gate`, or else removed by `admission`. */
  readonly cause: 'unknown' | 'gate' | 'admission';
  /** Absent if the field is newer than Outrider. */
  readonly gate?: string;
  /** Its value is false, 0 or "", which the server omits anyway. A dry run with another value shows whether it is lost. */
  readonly unconfirmed?: boolean;
}

interface Place {
  readonly path: Path;
  readonly id: string;
  /** As declared, so a `$ref` still shows its name. */
  readonly schema: Schema;
}

const isZero = (value: unknown): boolean => value === false || value === 0 || value === '';
const isEmpty = (value: unknown): boolean => typeof value === 'object' && Object.keys(value ?? {}).length === 0;

/** Unkeyed items are tried against every candidate only in lists up to this long. */
const LONGEST_SEARCH = 100;

/** Defaults, canonical quantities, and what admission adds, reorders or rewrites are not losses. */
export function findLostFields(
  templateKind: TemplateKind,
  sent: unknown,
  stored: unknown,
  definitions: Definitions,
): LostField[] {
  const lost = new Comparison(definitions).compare(sent, stored, {
    path: [],
    id: '',
    schema: TEMPLATE_KINDS[templateKind],
  });
  return attributeMountsToGates(lost, sent).filter(({ path }) => !isHarmless(templateKind, path));
}

class Comparison {
  constructor(private readonly definitions: Definitions) {}

  compare(sent: unknown, stored: unknown, place: Place): LostField[] {
    if (Array.isArray(sent)) return this.compareLists(sent, Array.isArray(stored) ? stored : [], place);
    if (!isJsonObject(sent)) return [];
    return Object.entries(sent).flatMap(([key, value]) => this.compareField(key, value, valueAt(stored, [key]), place));
  }

  private compareField(key: string, sent: unknown, stored: unknown, parent: Place): LostField[] {
    if (sent == null) return [];
    const parentSchema = resolveSchema(parent.schema, this.definitions);
    const schema = childSchema(parentSchema, key);
    const path = [...parent.path, key];
    const step = formatPath([key]);
    const id = parent.id === '' || step.startsWith('[') ? parent.id + step : `${parent.id}.${step}`;
    const gate = gateOf(parent.schema.$ref, path, sent);

    if (stored != null) {
      const wasReset = gate?.resetTo === stored && sent !== stored;
      return wasReset
        ? [{ path, id, cause: 'gate', gate: gate.name }]
        : this.compare(sent, stored, { path, id, schema: schema ?? {} });
    }
    if (schema === undefined && parentSchema.properties !== undefined) return [{ path, id, cause: 'unknown' }];
    if (isEmpty(sent)) return [];
    if (gate !== undefined || isNewerThanGates(parent.schema.$ref, key)) {
      return [
        { path, id, cause: 'gate', ...(gate && { gate: gate.name }), ...(isZero(sent) && { unconfirmed: true }) },
      ];
    }
    // A map keeps its empty values, so one that is gone was removed.
    if (isZero(sent) && parentSchema.properties !== undefined) return [];
    return this.explainMissing(sent, { path, id, schema: schema ?? {} });
  }

  /** A value without a gate is missing. Either gates removed everything inside it, or admission removed it. */
  private explainMissing(sent: unknown, place: Place, keys: readonly string[] = []): LostField[] {
    const whole: LostField = { path: place.path, id: place.id, cause: 'admission' };
    if (typeof sent !== 'object' || (Array.isArray(sent) && typeof sent[0] !== 'object')) return [whole];
    const inside = this.compare(sent, undefined, place).filter(
      ({ path }) => !keys.includes(String(path[place.path.length])),
    );
    if (Array.isArray(sent) || place.schema.additionalProperties !== undefined) return inside;
    return inside.some(({ cause }) => cause === 'admission') || (inside.length === 0 && keys.length > 0)
      ? [whole]
      : inside;
  }

  private compareLists(sent: readonly unknown[], stored: readonly unknown[], list: Place): LostField[] {
    if (jsonEqual(sent, stored)) return [];
    const schema = list.schema.items ?? {};
    // Older releases publish only the key for patches. Other keys of a list, such as `protocol`, may be defaulted.
    const key = list.schema['x-kubernetes-patch-merge-key'] ?? list.schema['x-kubernetes-list-map-keys']?.[0];
    const keyOf = (item: unknown): string => (key === undefined ? '' : (JSON.stringify(valueAt(item, [key])) ?? ''));
    const unmatched = new Map<string, unknown[]>();
    for (const item of stored)
      (unmatched.get(keyOf(item)) ?? unmatched.set(keyOf(item), []).get(keyOf(item)))?.push(item);

    return sent.flatMap((item, index) => {
      if (!isJsonObject(item)) return [];
      const id = `${list.id}[${keyOf(item).replace(/^"|"$/g, '') || index}]`;
      const place = { path: [...list.path, index], id, schema };
      const candidates = unmatched.get(keyOf(item).replace(/^""$/, '')) ?? [];
      if (candidates.length === 0) return this.explainMissing(item, place, key === undefined ? [] : [key]);
      return this.takeBestMatch(item, candidates, place);
    });
  }

  /** Admission may have put other items first, so the match is the candidate that differs least. */
  private takeBestMatch(item: object, candidates: unknown[], place: Place): LostField[] {
    let best = { index: 0, lost: [] as LostField[], cost: Infinity };
    for (const [index, candidate] of candidates.slice(0, LONGEST_SEARCH).entries()) {
      const lost = this.compare(item, candidate, place);
      const unexplained = lost.filter(({ cause }) => cause === 'admission').length;
      const changed = Object.entries(item).filter(
        ([key, value]) => !jsonEqual(value, valueAt(candidate, [key])),
      ).length;
      const cost = 2 * unexplained + lost.length + changed;
      if (cost < best.cost) best = { index, lost, cost };
      if (cost === 0) break;
    }
    candidates.splice(best.index, 1);
    return best.lost;
  }
}

/** When a gate removes a volume, the server removes its mounts too. They are reported with the same gate. */
function attributeMountsToGates(lost: readonly LostField[], sent: unknown): LostField[] {
  const gates = new Map(
    lost
      .filter(({ cause, path }) => cause === 'gate' && path.at(-3) === 'volumes')
      .map(({ path, gate }) => [valueAt(sent, [...path.slice(0, -1), 'name']), gate]),
  );
  return lost.map((field) => {
    const volume = field.path.at(-2) === 'volumeMounts' ? valueAt(sent, [...field.path, 'name']) : undefined;
    return volume !== undefined && gates.has(volume) ? { ...field, cause: 'gate', gate: gates.get(volume) } : field;
  });
}

/** A value of the same type that is not the zero value. */
export function nonZeroValueFor(zero: unknown): unknown {
  return zero === false ? true : zero === 0 ? 1 : 'a';
}
