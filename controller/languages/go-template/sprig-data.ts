// Sprig's functions on defaults, lists, maps and JSON.
import { binary, type Builtin, type Builtins, unary } from '../expression/builtin.ts';
import { checkDepth } from '../expression/limits.ts';
import { print, printJson } from '../expression/print.ts';
import {
  asBool,
  asList,
  asMap,
  asText,
  equal,
  isList,
  isMap,
  type List,
  chargeForKey,
  type Value,
  type ValueMap,
} from '../expression/values.ts';
import { compactJson, isTrue } from './conversions.ts';

const variadic = (least: number, run: Builtin['run']): Builtin => ({ arity: [least, Infinity], run });
const onList = (run: (list: List) => Value): Builtin => unary((list) => run(asList(list)));
/** A missing map is an empty one. */
const mapOf = (value: Value = null): ValueMap => (value === null ? new Map() : asMap(value));
const filtering = (keeps: boolean): Builtin =>
  variadic(1, ([map, ...keys], { budget }) => {
    const named = new Set(keys);
    return new Map([...mapOf(map)].filter(([key]) => named.has(chargeForKey(key, budget)) === keeps));
  });

/** JSON with its whole numbers as integers, so that a million prints as 1000000. */
export function withIntegers(data: unknown, depth = 1): unknown {
  checkDepth(depth);
  if (typeof data === 'number') return Number.isSafeInteger(data) ? BigInt(data) : data;
  if (typeof data !== 'object' || data === null) return data;
  if (Array.isArray(data)) return data.map((item) => withIntegers(item, depth + 1));
  return Object.fromEntries(Object.entries(data).map(([key, item]) => [key, withIntegers(item, depth + 1)]));
}

export const SPRIG_DATA: Builtins = {
  default: variadic(1, ([fallback = null, given = null]) => (isTrue(given) ? given : fallback)),
  empty: unary((value) => !isTrue(value)),
  coalesce: variadic(0, (args) => args.find((it) => isTrue(it)) ?? null),
  all: variadic(0, (args) => args.every((it) => isTrue(it))),
  any: variadic(0, (args) => args.some((it) => isTrue(it))),
  ternary: { arity: [3, 3], run: ([yes = null, no = null, test]) => (asBool(test ?? false) ? yes : no) },
  toJson: unary((value, { budget }) => compactJson(value, budget)),
  toRawJson: unary((value, { budget }) => compactJson(value, budget, true)),
  toPrettyJson: unary((value, { budget }) => printJson(value, budget)),

  list: variadic(0, (args) => args),
  first: onList((list) => list[0] ?? null),
  last: onList((list) => list.at(-1) ?? null),
  rest: onList((list) => list.slice(1)),
  initial: onList((list) => list.slice(0, -1)),
  reverse: onList((list) => [...list].reverse()),
  compact: onList((list) => list.filter((it) => isTrue(it))),
  uniq: unary((list, { budget }) =>
    asList(list).filter((item, at, all) => all.findIndex((it) => equal(it, item, budget)) === at),
  ),
  sortAlpha: unary((list, { budget }) => (isList(list) ? list : [list]).map((it) => print(it, budget)).sort()),
  append: binary((list, item) => [...asList(list), item]),
  prepend: binary((list, item) => [item, ...asList(list)]),
  concat: variadic(0, (lists) => lists.flatMap((list) => asList(list))),
  has: binary((item, list, { budget }) => asList(list ?? []).some((it) => equal(it, item, budget))),
  without: variadic(1, ([list, ...unwanted], { budget }) =>
    asList(list).filter((item) => !unwanted.some((it) => equal(it, item, budget))),
  ),

  dict: variadic(0, (args, { budget }) => {
    const map = new Map<Value, Value>();
    for (let at = 0; at < args.length; at += 2)
      map.set(print(args[at] ?? null, budget), at + 1 < args.length ? (args[at + 1] ?? null) : '');
    return map;
  }),
  get: binary((map, key) => mapOf(map).get(asText(key)) ?? ''),
  hasKey: binary((map, key) => mapOf(map).has(asText(key))),
  keys: variadic(0, (maps) => maps.flatMap((map) => [...mapOf(map).keys()])),
  values: unary((map) => [...mapOf(map).values()]),
  pick: filtering(true),
  omit: filtering(false),
  dig: variadic(3, (args) => {
    const step = (holder: Value, key: Value): Value => (isMap(holder) ? (holder.get(asText(key)) ?? null) : null);
    return args.slice(0, -2).reduce(step, mapOf(args.at(-1))) ?? args.at(-2) ?? null;
  }),
};
