import { parseDecimal } from '../decimal.ts';
import { binary, type Builtin, type Builtins, unary } from './builtin.ts';
import { fail } from './limits.ts';
import { flatten } from './list-functions.ts';
import { asInteger, asNumber, compare, isNil, isNumber, mismatch, truncate, type Value, wrap } from './values.ts';

function toInteger(value: Value): Value {
  if (typeof value !== 'string') return truncate(value);
  const integer = /^[-+]?\d{1,40}$/.test(value) ? BigInt(value) : undefined;
  return integer !== undefined && wrap(integer) === integer ? integer : fail(`"${value}" is not an integer`);
}

function toFloat(value: Value): Value {
  return typeof value === 'string' ? (parseDecimal(value) ?? fail(`"${value}" is not a number`)) : asNumber(value);
}

/** Over all the numbers in the arguments, however they are nested. */
function aggregate(
  run: (numbers: readonly (bigint | number)[], order: (a: Value, b: Value) => number) => Value,
): Builtin {
  return {
    arity: [1, Infinity],
    run: (args, { budget }) =>
      run(
        flatten(args, budget).map((item) => (isNumber(item) ? item : mismatch('number', item))),
        (a, b) => compare(a, b, budget),
      ),
  };
}

function extreme(sign: 1 | -1): Builtin {
  return aggregate((numbers, order) =>
    numbers.length === 0 ? null : numbers.reduce((best, next) => (sign * order(next, best) > 0 ? next : best)),
  );
}

function mean(numbers: readonly (bigint | number)[]): number {
  return numbers.length === 0 ? 0 : numbers.reduce<number>((sum, next) => sum + Number(next), 0) / numbers.length;
}

function median(numbers: readonly (bigint | number)[]): number {
  // NaN sorts first in Go.
  const known = Float64Array.from(numbers.map(Number).filter((it) => !Number.isNaN(it))).sort();
  const sorted = [...new Array<number>(numbers.length - known.length).fill(NaN), ...known];
  return mean(sorted.slice(Math.floor((sorted.length - 1) / 2), Math.floor(sorted.length / 2) + 1));
}

function bitwise(run: (a: bigint, b: bigint) => bigint): Builtin {
  return binary((a, b) => wrap(run(asInteger(a), asInteger(b))));
}

function shift(run: (a: bigint, by: bigint) => bigint): Builtin {
  return bitwise((a, by) => (by < 0n ? fail('cannot shift by a negative count') : run(a, by > 64n ? 64n : by)));
}

export const NUMBER_FUNCTIONS: Builtins = {
  int: unary(toInteger),
  float: unary(toFloat),
  abs: unary((it) => (typeof it === 'bigint' ? wrap(it < 0n ? -it : it) : Math.abs(asNumber(it)))),
  ceil: unary((it) => Math.ceil(asNumber(it))),
  floor: unary((it) => Math.floor(asNumber(it))),
  round: unary((it) => Math.sign(asNumber(it)) * Math.round(Math.abs(asNumber(it)))),
  max: extreme(1),
  min: extreme(-1),
  mean: aggregate(mean),
  median: aggregate(median),
  bitand: bitwise((a, b) => a & b),
  bitor: bitwise((a, b) => a | b),
  bitxor: bitwise((a, b) => a ^ b),
  bitnand: bitwise((a, b) => a & ~b),
  bitnot: unary((it) => ~asInteger(it)),
  bitshl: shift((a, by) => a << by),
  bitshr: shift((a, by) => a >> by),
  bitushr: shift((a, by) => BigInt.asUintN(64, a) >> by),
};

/** What a metric's conditions have beyond the language itself. */
export const CONDITION_FUNCTIONS: Builtins = {
  asInt: unary(toInteger),
  asFloat: unary(toFloat),
  isNaN: unary((it) => Number.isNaN(asNumber(it))),
  isInf: unary((it) => Math.abs(asNumber(it)) === Infinity),
  isNil: unary(isNil),
  default: binary((it, fallback) => (isNil(it) ? fallback : it)),
};
