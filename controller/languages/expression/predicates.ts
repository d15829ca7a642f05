// The functions whose second argument is evaluated once for each element, which it knows as `#`.
import { type Budget, fail } from './limits.ts';
import { applyOperator } from './operators.ts';
import { asBool, asKey, asText, compare, Groups, type List, chargeForKey, type Value } from './values.ts';

type Each = (item: Value, index: number, accumulator?: Value) => Value;

interface PredicateFunction {
  readonly arity: readonly [least: number, most: number];
  /** `each` is the identity when the predicate is left out. */
  readonly run: (list: List, each: Each, budget: Budget, third: Value | undefined) => Value;
}

function testing(run: (list: List, test: (item: Value, index: number) => boolean) => Value): PredicateFunction {
  return { arity: [2, 2], run: (list, each) => run(list, (item, index) => asBool(each(item, index))) };
}

const position = (index: number): Value => (index < 0 ? null : BigInt(index));

export function sortBy(list: List, each: Each, budget: Budget, order: Value = 'asc'): Value {
  if (order !== 'asc' && order !== 'desc') fail(`unknown order "${asText(order)}": write "asc" or "desc"`);
  budget.spend(list.length * Math.log2(list.length + 1));
  return list
    .map((item, index) => ({ item, key: each(item, index) }))
    .sort((a, b) => (order === 'asc' ? 1 : -1) * compare(a.key, b.key, budget))
    .map(({ item }) => item);
}

function groupBy(list: List, each: Each, budget: Budget): Value {
  const groups = new Groups();
  list.forEach((item, index) => {
    const key = asKey(chargeForKey(each(item, index), budget));
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  });
  return groups;
}

function reduce(list: List, each: Each, _budget: Budget, initial: Value | undefined): Value {
  const step = (accumulator: Value, item: Value, index: number): Value => each(item, index, accumulator);
  if (initial !== undefined) return list.reduce(step, initial);
  return list.length === 0 ? fail('reduce of an empty array needs an initial value') : list.reduce(step);
}

function sum(list: List, each: Each, budget: Budget): Value {
  return list.reduce<Value>((total, item, index) => applyOperator('+', each(item, index), total, budget), 0n);
}

export const PREDICATE_FUNCTIONS: ReadonlyMap<string, PredicateFunction> = new Map(
  Object.entries<PredicateFunction>({
    all: testing((list, test) => list.every(test)),
    any: testing((list, test) => list.some(test)),
    none: testing((list, test) => !list.some(test)),
    one: testing((list, test) => list.filter(test).length === 1),
    filter: testing((list, test) => list.filter(test)),
    find: testing((list, test) => list.find(test) ?? null),
    findLast: testing((list, test) => list.findLast(test) ?? null),
    findIndex: testing((list, test) => position(list.findIndex(test))),
    findLastIndex: testing((list, test) => position(list.findLastIndex(test))),
    count: { ...testing((list, test) => BigInt(list.filter(test).length)), arity: [1, 2] },
    map: { arity: [2, 2], run: (list, each) => list.map((item, index) => each(item, index)) },
    sum: { arity: [1, 2], run: sum },
    groupBy: { arity: [2, 2], run: groupBy },
    sortBy: { arity: [2, 3], run: sortBy },
    reduce: { arity: [2, 3], run: reduce },
  }),
);

export function takesPredicate(name: string): boolean {
  return PREDICATE_FUNCTIONS.has(name);
}
