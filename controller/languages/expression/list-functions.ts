import { binary, type Builtins, type CallContext, unary } from './builtin.ts';
import { type Budget, checkDepth, fail } from './limits.ts';
import { keyFor } from './operators.ts';
import { sortBy } from './predicates.ts';
import {
  asInteger,
  asKey,
  asList,
  asMap,
  equal,
  isList,
  isMap,
  type List,
  mismatch,
  chargeForKey,
  truncate,
  typeName,
  type Value,
} from './values.ts';

export function flatten(list: List, budget: Budget, depth = 1): Value[] {
  checkDepth(depth);
  budget.spend(list.length);
  return list.flatMap((item) => (isList(item) ? flatten(item, budget, depth + 1) : [item]));
}

function length(value: Value): Value {
  if (isList(value)) return BigInt(value.length);
  if (isMap(value)) return BigInt(value.size);
  if (typeof value !== 'string') mismatch('array, map or string', value);
  // A character beyond the basic plane takes two UTF-16 units.
  return BigInt(value.replace(/[\u{10000}-\u{10ffff}]/gu, ' ').length);
}

/** Like `a[b]`, but nil if there is no such element. */
function get(from: Value, key: Value): Value {
  if (isMap(from)) return from.get(keyFor(from, key)) ?? null;
  if (typeof from === 'string') fail('cannot read an element of string');
  return isList(from) ? (from.at(Number(truncate(key))) ?? null) : null;
}

function take(list: Value, count: Value): Value {
  if (asInteger(count) < 0n) fail('cannot take a negative number of elements');
  return asList(list).slice(0, Number(asInteger(count)));
}

function unique(list: Value, { budget }: CallContext): Value {
  const kept: Value[] = [];
  for (const item of asList(list)) if (!kept.some((earlier) => equal(earlier, item, budget))) kept.push(item);
  return kept;
}

function toEntry(pair: Value, budget: Budget): [Value, Value] {
  const [key, value, ...extra] = asList(pair);
  if (key === undefined || value === undefined || extra.length > 0) fail('a pair must have two elements');
  return [asKey(chargeForKey(key, budget)), value];
}

/** These take the same time whatever the length of a list or map. */
export const CONSTANT_TIME: ReadonlySet<string> = new Set(['len', 'type', 'first', 'last', 'get']);

export const LIST_FUNCTIONS: Builtins = {
  len: unary(length),
  type: unary(typeName),
  first: unary((from) => (isMap(from) ? null : get(from, 0n))),
  last: unary((from) => (isMap(from) ? null : get(from, -1n))),
  get: binary((from, key, { budget }) => get(from, chargeForKey(key, budget))),
  take: binary(take),
  reverse: unary((list) => asList(list).toReversed()),
  uniq: unary(unique),
  concat: { arity: [1, Infinity], run: (lists) => lists.flatMap((list) => asList(list)) },
  flatten: unary((list, { budget }) => flatten(asList(list), budget)),
  sort: { arity: [1, 2], run: ([list, order], { budget }) => sortBy(asList(list), (item) => item, budget, order) },
  keys: unary((map) => [...asMap(map).keys()]),
  values: unary((map) => [...asMap(map).values()]),
  toPairs: unary((map) => [...asMap(map)]),
  fromPairs: unary((pairs, { budget }) => new Map(asList(pairs).map((pair) => toEntry(pair, budget)))),
};
