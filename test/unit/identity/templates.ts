// Templates for the tests in this folder.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { isJsonObject } from '../../../controller/api/json.ts';
import type { PodTemplateSpec } from '../../../controller/api/types.ts';

export const fixture = (name: string) =>
  JSON.parse(readFileSync(new URL(`../../fixtures/hashes/${name}.json`, import.meta.url), 'utf8'));

/** Sets every field that a Kubernetes 1.34 pod spec has, but for `ephemeralContainers`. Its keys are sorted. */
export const everyField: PodTemplateSpec = fixture('every-field');

export const SEEDED = { seed: 20_250_101, numRuns: 60 };

/** Any part of the value: each member of each object may be missing. */
export function partOf<Value>(value: Value): fc.Arbitrary<Value> {
  if (Array.isArray(value)) return fc.tuple(...value.map(partOf)) as fc.Arbitrary<Value>;
  if (!isJsonObject(value)) return fc.constant(value);
  const members = Object.fromEntries(Object.entries(value).map(([key, member]) => [key, partOf(member)]));
  return fc.record(members, { requiredKeys: [], noNullPrototype: true }) as fc.Arbitrary<Value>;
}

/** The same template as another client might store it: keys in reverse order, and a null in every object. */
export function respelled<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(respelled) as Value;
  if (!isJsonObject(value)) return value;
  const members = Object.entries(value).map(([key, member]) => [key, respelled(member)]);
  return Object.fromEntries([['image', null], ...members.reverse()]);
}

/** One copy of the value for each scalar in it, with that scalar replaced. */
export function* withEachScalar(
  value: unknown,
  replace: (scalar: unknown) => unknown,
  path = '',
): Generator<[string, unknown]> {
  if (typeof value !== 'object' || value === null) return yield [path, replace(value)];
  for (const [key, member] of Object.entries(value)) {
    for (const [where, changed] of withEachScalar(member, replace, `${path}.${key}`)) {
      yield [where, Array.isArray(value) ? value.with(Number(key), changed) : { ...value, [key]: changed }];
    }
  }
}
