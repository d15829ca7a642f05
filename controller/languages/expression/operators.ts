import { type Budget, fail } from './limits.ts';
import { matches } from './pattern.ts';
import { indexOf } from './search.ts';
import {
  asKey,
  asNumber,
  asText,
  compare,
  Duration,
  equal,
  Groups,
  NO_GROUP,
  isList,
  isMap,
  isNumber,
  chargeForKey,
  Time,
  truncate,
  typeName,
  type Value,
  wrap,
} from './values.ts';

type Operator = (a: Value, b: Value, budget: Budget) => Value | undefined;

function numeric(
  a: Value,
  b: Value,
  onIntegers: (a: bigint, b: bigint) => bigint,
  onFloats: (a: number, b: number) => number,
): Value | undefined {
  if (typeof a === 'bigint' && typeof b === 'bigint') return wrap(onIntegers(a, b));
  return isNumber(a) && isNumber(b) ? onFloats(Number(a), Number(b)) : undefined;
}

const add: Operator = (a, b, budget) => {
  if (typeof a === 'string' && typeof b === 'string') {
    budget.spendOnText(a.length + b.length);
    return a + b;
  }
  if (a instanceof Time && b instanceof Duration) return new Time(a.ms + b.ms, a.zone);
  if (a instanceof Duration && b instanceof Time) return new Time(a.ms + b.ms, b.zone);
  if (a instanceof Duration && b instanceof Duration) return new Duration(wrap(a.nanoseconds + b.nanoseconds));
  return numeric(
    a,
    b,
    (x, y) => x + y,
    (x, y) => x + y,
  );
};

const subtract: Operator = (a, b) => {
  if (a instanceof Time && b instanceof Time) return Duration.fromMs(a.ms - b.ms);
  if (a instanceof Time && b instanceof Duration) return new Time(a.ms - b.ms, a.zone);
  if (a instanceof Duration && b instanceof Duration) return new Duration(wrap(a.nanoseconds - b.nanoseconds));
  return numeric(
    a,
    b,
    (x, y) => x - y,
    (x, y) => x - y,
  );
};

/** A duration times an integer is a duration; times a float it is a float of nanoseconds. */
const multiply: Operator = (a, b) => {
  const bare = (value: Value): Value => (value instanceof Duration ? value.nanoseconds : value);
  const product = numeric(
    bare(a),
    bare(b),
    (x, y) => x * y,
    (x, y) => x * y,
  );
  const isDuration = typeof product === 'bigint' && (a instanceof Duration || b instanceof Duration);
  return isDuration ? new Duration(product) : product;
};

const remainder: Operator = (a, b) => {
  if (typeof a !== 'bigint' || typeof b !== 'bigint') return undefined;
  return b === 0n ? fail('integer divide by zero') : a % b;
};

const power: Operator = (a, b) => {
  const [base, exponent] = [asNumber(a), asNumber(b)];
  // IEEE 754 gives 1 here, and JavaScript NaN.
  return base === 1 || (base === -1 && Math.abs(exponent) === Infinity) ? 1 : base ** exponent;
};

const range: Operator = (a, b, budget) => {
  const first = truncate(a);
  const length = Math.max(Number(truncate(b) - first) + 1, 0);
  budget.spend(length);
  return Array.from({ length }, (_, index) => first + BigInt(index));
};

const isIn: Operator = (a, b, budget) => {
  if (isList(b)) return b.some((item) => equal(a, item, budget));
  if (isMap(b)) return b.has(keyFor(b, chargeForKey(a, budget)));
  return b === null ? false : undefined;
};

/** A missing string contains nothing and matches nothing. */
function onText(test: (a: string, b: string, budget: Budget) => boolean): Operator {
  return (a, b, budget) => {
    if (a === null || b === null) return false;
    budget.spendOnText(asText(a).length + asText(b).length);
    return test(asText(a), asText(b), budget);
  };
}

const OPERATORS: Readonly<Record<string, Operator>> = {
  '+': add,
  '-': subtract,
  '*': multiply,
  '/': (a, b) => (isNumber(a) && isNumber(b) ? Number(a) / Number(b) : undefined),
  '%': remainder,
  '**': power,
  '..': range,
  '==': (a, b, budget) => equal(a, b, budget),
  '!=': (a, b, budget) => !equal(a, b, budget),
  '<': (a, b, budget) => compare(a, b, budget) < 0,
  '<=': (a, b, budget) => compare(a, b, budget) <= 0,
  '>': (a, b, budget) => compare(a, b, budget) > 0,
  '>=': (a, b, budget) => compare(a, b, budget) >= 0,
  in: isIn,
  contains: onText((a, b) => indexOf(a, b) >= 0),
  startsWith: onText((a, b) => a.startsWith(b)),
  endsWith: onText((a, b) => a.endsWith(b)),
  matches: onText(matches),
};

export function applyOperator(operator: string, a: Value, b: Value, budget: Budget): Value {
  return OPERATORS[operator]?.(a, b, budget) ?? fail(`invalid operation: ${typeName(a)} ${operator} ${typeName(b)}`);
}

/** A key of the wrong type, such as a number in a map of strings, is an error instead of "not found". */
export function keyFor(map: ReadonlyMap<Value, Value>, key: Value): Value {
  const [sample = ''] = map.keys();
  return typeof sample === 'string' && key !== null ? asText(key) : asKey(key);
}

export function member(of: Value, key: Value): Value {
  if (isMap(of)) return of.get(keyFor(of, key)) ?? (of instanceof Groups ? NO_GROUP : null);
  if (!isList(of) || !isNumber(key)) {
    fail(`cannot read ${typeof key === 'string' ? `field "${key}"` : 'an element'} of ${typeName(of)}`);
  }
  const item = of.at(Number(truncate(key)));
  return item === undefined ? fail(`index ${key} is out of range: the array has length ${of.length}`) : item;
}

/** A string is cut by bytes of UTF-8. */
export function slice(of: Value, from: Value | undefined, to: Value | undefined, budget: Budget): Value {
  const [start, end] = [from, to].map((bound) => (bound === undefined ? undefined : Number(truncate(bound))));
  if (typeof of === 'string') {
    budget.spendOnText(of.length);
    return Buffer.from(of).subarray(start, end).toString();
  }
  if (!isList(of)) fail(`cannot slice ${typeName(of)}`);
  budget.spend(of.length);
  return of.slice(start, end);
}
