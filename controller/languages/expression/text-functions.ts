import { binary, type Builtin, type Builtins, type CallContext, unary } from './builtin.ts';
import { fail } from './limits.ts';
import { print, printJson } from './print.ts';
import { charactersOf, indexOf, lastIndexOf, split } from './search.ts';
import { asList, asText, toValue, truncate, type Value } from './values.ts';

const onTexts = (run: (a: string, b: string) => Value): Builtin => binary((a, b) => run(asText(a), asText(b)));
const countOf = (value: Value | undefined): number => (value === undefined ? -1 : Number(truncate(value)));
const byteOffset = (text: string, index: number): Value =>
  BigInt(index < 0 ? -1 : Buffer.byteLength(text.slice(0, index)));

function trim([written, characters]: readonly Value[], { budget }: CallContext): Value {
  const text = asText(written);
  if (characters === undefined) return text.trim();
  const unwanted = new Set(asText(characters));
  const letters = charactersOf(text, budget);
  const wanted = (letter: string): boolean => !unwanted.has(letter);
  return letters.slice(Math.max(letters.findIndex(wanted), 0), letters.findLastIndex(wanted) + 1).join('');
}

function trimming(cut: (text: string, affix: string) => string): Builtin {
  return { arity: [1, 2], run: ([text, affix = ' ']) => cut(asText(text), asText(affix)) };
}

function splitting(keepSeparator: boolean): Builtin {
  return {
    arity: [2, 3],
    run: ([written, by, limit], { budget }) => {
      const [text, separator, most] = [asText(written), asText(by), countOf(limit)];
      let parts = split(text, separator, budget);
      if (most === 0) return [];
      if (most > 0 && parts.length > most) parts = [...parts.slice(0, most - 1), parts.slice(most - 1).join(separator)];
      return keepSeparator ? parts.map((part, index) => (index < parts.length - 1 ? part + separator : part)) : parts;
    },
  };
}

function replace([written, from, to, limit]: readonly Value[], { budget }: CallContext): Value {
  const [text, old, replacement, most] = [asText(written), asText(from), asText(to), countOf(limit)];
  const parts = old === '' ? ['', ...charactersOf(text, budget), ''] : split(text, old, budget);
  budget.spendOnText(parts.length * replacement.length);
  if (most < 0 || most >= parts.length - 1) return parts.join(replacement);
  return parts.slice(0, most + 1).join(replacement) + old + parts.slice(most + 1).join(old);
}

function repeat(text: Value, times: Value, { budget }: CallContext): Value {
  const count = countOf(times);
  if (count < 0) fail('cannot repeat a negative number of times');
  budget.spendOnText(Math.max(asText(text).length, 1) * count);
  return asText(text).repeat(count);
}

function join([list, separator = '']: readonly Value[], { budget }: CallContext): Value {
  const parts = asList(list).map((part) => asText(part));
  const glue = asText(separator);
  budget.spendOnText(parts.reduce((length, part) => length + part.length + glue.length, 0));
  return parts.join(glue);
}

function fromJson(text: Value, { budget }: CallContext): Value {
  budget.spend(asText(text).length / 2);
  let data: unknown;
  try {
    data = JSON.parse(asText(text));
  } catch {
    fail('fromJSON was given text that is not JSON');
  }
  return toValue(data);
}

function fromBase64(written: Value): Value {
  const text = asText(written).replace(/[\r\n]/g, '');
  if (text.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(text))
    fail('fromBase64 was given text that is not base64');
  return Buffer.from(text, 'base64').toString();
}

export const TEXT_FUNCTIONS: Builtins = {
  string: unary((value, { budget }) => print(value, budget)),
  lower: unary((text) => asText(text).toLowerCase()),
  upper: unary((text) => asText(text).toUpperCase()),
  trim: { arity: [1, 2], run: trim },
  trimPrefix: trimming((text, prefix) => (text.startsWith(prefix) ? text.slice(prefix.length) : text)),
  trimSuffix: trimming((text, suffix) => (text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text)),
  split: splitting(false),
  splitAfter: splitting(true),
  replace: { arity: [3, 4], run: replace },
  repeat: binary(repeat),
  join: { arity: [1, 2], run: join },
  indexOf: onTexts((text, part) => byteOffset(text, indexOf(text, part))),
  lastIndexOf: onTexts((text, part) => byteOffset(text, lastIndexOf(text, part))),
  hasPrefix: onTexts((text, prefix) => text.startsWith(prefix)),
  hasSuffix: onTexts((text, suffix) => text.endsWith(suffix)),
  toJSON: unary((value, { budget }) => printJson(value, budget)),
  fromJSON: unary(fromJson),
  toBase64: unary((text) => Buffer.from(asText(text)).toString('base64')),
  fromBase64: unary(fromBase64),
};
