// How templates convert a value to a boolean, a number or text.
import { Budget, checkDepth, fail } from '../expression/limits.ts';
import { escapeCharacter, print, printJson, sortedEntries } from '../expression/print.ts';
import { replaceEach } from '../expression/search.ts';
import { isList, isMap, isNumber, truncate, type Value } from '../expression/values.ts';
import { ESCAPES, numberOf } from './tokens.ts';

export function isTrue(value: Value = null): boolean {
  if (isList(value)) return value.length > 0;
  return isMap(value) ? value.size > 0 : Boolean(value);
}

/** Sprig's way: what is not a number counts as 0. */
export function toInteger(value: Value = null): bigint {
  if (typeof value === 'boolean') return BigInt(value);
  const number = typeof value === 'string' ? numberOf(value.replace(/\.0+$/, '')) : value;
  if (typeof value === 'string') return typeof number === 'bigint' ? number : 0n;
  return isNumber(value) ? truncate(value) : 0n;
}

export function toFloat(value: Value = null): number {
  return typeof value === 'object' ? 0 : Number(value) || 0;
}

const LETTER_OF = new Map(Object.entries(ESCAPES).map(([letter, character]) => [character, `\\${letter}`]));

/** Go's `%q`, which is not always JSON. */
export function goQuote(text: string, budget = new Budget()): string {
  const escape = (character: string): string => {
    const code = character.codePointAt(0) ?? 0;
    const [letter, digits] = code < 0x80 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8];
    return LETTER_OF.get(character) ?? `\\${letter}${code.toString(16).padStart(digits, '0')}`;
  };
  return `"${replaceEach(text, /["\\]|(?! )[\p{C}\p{Z}]/gu, escape, budget)}"`;
}

/** On one line. `raw` leaves the characters that matter in HTML as they are. */
export function compactJson(value: Value, budget: Budget, raw = false, depth = 1): string {
  checkDepth(depth);
  budget.spend(1);
  const inner = (item: Value): string => compactJson(item, budget, raw, depth + 1);
  if (isList(value)) return `[${value.map(inner).join(',')}]`;
  if (isMap(value)) {
    const members = sortedEntries(value, budget).map(([key, item]) => `${inner(print(key))}:${inner(item)}`);
    return `{${members.join(',')}}`;
  }
  if (typeof value !== 'string' || !raw) return printJson(value, budget);
  budget.spendOnText(value.length);
  return replaceEach(JSON.stringify(value), /[\u2028\u2029]/g, escapeCharacter, budget);
}

/** Go's `Sprint`: a space goes between two operands when neither is a string. */
export function printAll(values: readonly Value[], budget: Budget): string {
  const gap = (at: number): string =>
    at > 0 && typeof values[at] !== 'string' && typeof values[at - 1] !== 'string' ? ' ' : '';
  return values.map((value, at) => gap(at) + print(value, budget)).join('');
}

export function boundsOf(length: number, from: Value = 0n, to: Value = BigInt(length)): [number, number] {
  const [start, end] = [Number(toInteger(from)), Number(toInteger(to))];
  return start >= 0 && start <= end && end <= length ? [start, end] : fail(`${start}:${end} is out of range`);
}
