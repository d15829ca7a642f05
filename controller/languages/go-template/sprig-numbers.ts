// Sprig's functions on numbers and times.
import { binary, type Builtin, type Builtins, type CallContext, unary } from '../expression/builtin.ts';
import { fail } from '../expression/limits.ts';
import { print } from '../expression/print.ts';
import { methodOf, TIME_FUNCTIONS } from '../expression/time-functions.ts';
import { asText, Duration, Time, type Value, wrap } from '../expression/values.ts';
import { toFloat, toInteger } from './conversions.ts';

const onIntegers = (arity: Builtin['arity'], step: (a: bigint, b: bigint) => bigint): Builtin => ({
  arity,
  run: (args) => args.map((it) => toInteger(it)).reduce((a, b) => wrap(step(a, b))),
});
/** Sprig counts these in decimal, where 0.1 + 0.2 is 0.3. */
const onFloats = (step: (a: number, b: number) => number): Builtin => ({
  arity: [1, Infinity],
  run: (args) =>
    Number(
      args
        .map((it) => toFloat(it))
        .reduce(step)
        .toPrecision(15),
    ),
});
const divisor = <Item extends bigint | number>(number: Item): Item => number || fail('division by zero');

export function timeFunction(
  name: 'now' | 'date' | 'duration' | 'timezone',
  args: readonly Value[],
  context: CallContext,
): Value {
  return TIME_FUNCTIONS[name]?.run(args, context) ?? null;
}

/** As in Sprig, anything that is neither a time nor Unix seconds means now. */
function timeOf(value: Value, { now }: CallContext): Time {
  if (value instanceof Time) return value;
  return new Time(typeof value === 'bigint' ? Number(value) * 1000 : now);
}

function dateInZone([layout = null, value = null, zone = 'UTC']: readonly Value[], context: CallContext): Value {
  const local = methodOf(timeOf(value, context), 'In').run([timeFunction('timezone', [zone], context)], context);
  return methodOf(local, 'Format').run([layout], context);
}

export const SPRIG_NUMBERS: Builtins = {
  int: unary((value) => toInteger(value)),
  int64: unary((value) => toInteger(value)),
  atoi: unary((text) => (/^[-+]?\d{1,18}$/.test(asText(text)) ? BigInt(asText(text)) : 0n)),
  float64: unary((value) => toFloat(value)),
  add: onIntegers([1, Infinity], (a, b) => a + b),
  add1: unary((value) => wrap(toInteger(value) + 1n)),
  sub: onIntegers([2, 2], (a, b) => a - b),
  mul: onIntegers([1, Infinity], (a, b) => a * b),
  div: onIntegers([2, 2], (a, b) => a / divisor(b)),
  mod: onIntegers([2, 2], (a, b) => a % divisor(b)),
  max: onIntegers([1, Infinity], (a, b) => (a > b ? a : b)),
  min: onIntegers([1, Infinity], (a, b) => (a < b ? a : b)),
  addf: onFloats((a, b) => a + b),
  subf: onFloats((a, b) => a - b),
  mulf: onFloats((a, b) => a * b),
  divf: onFloats((a, b) => a / divisor(b)),
  floor: unary((value) => Math.floor(toFloat(value))),
  ceil: unary((value) => Math.ceil(toFloat(value))),
  round: binary((value, places) => Math.round(toFloat(value) * 10 ** toFloat(places)) / 10 ** toFloat(places)),
  until: unary((count, { budget }) => {
    const [length, sign] = [Math.abs(Number(toInteger(count))), toInteger(count) < 0 ? -1 : 1];
    budget.spend(length);
    return Array.from({ length }, (_, at) => BigInt(at * sign));
  }),

  now: { arity: [0, 0], run: (args, context) => timeFunction('now', args, context) },
  date: { arity: [2, 2], run: dateInZone },
  dateInZone: { arity: [3, 3], run: dateInZone },
  toDate: binary((layout, text, context) => timeFunction('date', [text, layout], context)),
  dateModify: binary((span, time, context) =>
    methodOf(time, 'Add').run([timeFunction('duration', [span], context)], context),
  ),
  unixEpoch: unary((time, context) => print(methodOf(time, 'Unix').run([], context))),
  ago: unary((time, context) =>
    print(Duration.fromMs(Math.round((context.now - timeOf(time, context).ms) / 1000) * 1000)),
  ),
};
