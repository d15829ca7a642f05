// The one term that `antiAffinity` adds to a ReplicaSet's template, to keep its pods off the stable pods' nodes.
import { isJsonObject, jsonEqual, type JsonObject } from '../../api/json.ts';
import { HASH_LABEL } from '../../api/keys.ts';
import type { Affinity, AntiAffinity } from '../../api/types.ts';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

function termAgainst(hash: unknown, namespace: unknown): JsonObject {
  return {
    labelSelector: { matchExpressions: [{ key: HASH_LABEL, operator: 'In', values: [hash] }] },
    namespaces: [namespace],
    topologyKey: 'kubernetes.io/hostname',
  };
}

// Templates reach this file unchecked, so it assumes nothing about their shape.
const member = (value: unknown, key: string): unknown => (isJsonObject(value) ? value[key] : undefined);
const items = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);

/** Only the exact shape counts, so that a user's own term on the hash label stays. */
function isInjected(term: unknown): boolean {
  const [expression] = items(member(member(term, 'labelSelector'), 'matchExpressions'));
  return jsonEqual(term, termAgainst(items(member(expression, 'values'))[0], items(member(term, 'namespaces'))[0]));
}

/** Sets one member, or removes it if it is empty. Undefined if nothing remains. */
function withMember(object: unknown, key: string, value: unknown): JsonObject | undefined {
  const members = Object.entries({ ...(object as JsonObject), [key]: value }).filter(
    ([name, each]) => each != null && !(name === key && Array.isArray(each) && each.length === 0),
  );
  return members.length === 0 ? undefined : Object.fromEntries(members);
}

/** Also removes the objects that this leaves empty. An affinity without the term is returned as it is. */
export function withoutInjectedTerm(affinity: Affinity | null | undefined): Affinity | undefined {
  let result: unknown = affinity ?? undefined;
  for (const list of [REQUIRED, PREFERRED]) {
    const rules = member(result, 'podAntiAffinity');
    const terms = items(member(rules, list));
    const own = terms.filter((term) => !isInjected(list === REQUIRED ? term : member(term, 'podAffinityTerm')));
    if (own.length < terms.length) result = withMember(result, 'podAntiAffinity', withMember(rules, list, own));
  }
  return result as Affinity | undefined;
}

/** Replaces any earlier injected term. Without `antiAffinity` or a stable hash, none takes its place. */
export function withInjectedTerm(
  affinity: Affinity | null | undefined,
  antiAffinity: AntiAffinity | null | undefined,
  stableHash: string | undefined,
  namespace: string,
): Affinity | undefined {
  const own = withoutInjectedTerm(affinity);
  const preferred = antiAffinity?.[PREFERRED];
  if (!stableHash || (preferred == null && antiAffinity?.[REQUIRED] == null)) return own;

  const term = termAgainst(stableHash, namespace);
  const [list, entry] = preferred ? [PREFERRED, { weight: preferred.weight, podAffinityTerm: term }] : [REQUIRED, term];
  const rules = member(own, 'podAntiAffinity');
  return withMember(own, 'podAntiAffinity', withMember(rules, list, [...items(member(rules, list)), entry]));
}
