// Sprig's functions on text. The text comes last, so that it can be piped in.
import { createHash } from 'node:crypto';
import { binary, type Builtin, type Builtins, unary } from '../expression/builtin.ts';
import { type Budget, fail } from '../expression/limits.ts';
import { compileWithin } from '../expression/pattern.ts';
import { print } from '../expression/print.ts';
import { charactersOf, indexOf, replaceEach, split } from '../expression/search.ts';
import { asInteger, asText, isList, type Value } from '../expression/values.ts';
import { goQuote } from './conversions.ts';

type Texts = readonly [string, string, string];

const onTexts = (count: number, run: (texts: Texts, budget: Budget) => Value): Builtin => ({
  arity: [count, count],
  run: (args, { budget }) => run(args.map(asText) as unknown as Texts, budget),
});
const counted = (run: (count: number, text: string, budget: Budget) => Value): Builtin =>
  binary((count, text, { budget }) => run(Number(asInteger(count)), asText(text), budget));
const digest = (algorithm: string): Builtin => onTexts(1, ([text]) => createHash(algorithm).update(text).digest('hex'));
const printed = (values: readonly Value[], budget: Budget): string[] =>
  values.filter((it) => it !== null).map((it) => print(it, budget));
const spaced = (wrap: (text: string, budget: Budget) => string): Builtin => ({
  arity: [0, Infinity],
  run: (args, { budget }) =>
    printed(args, budget)
      .map((text) => wrap(text, budget))
      .join(' '),
});

function joined(parts: readonly string[], separator: string, budget: Budget): string {
  budget.spendOnText(parts.length * separator.length);
  return parts.join(separator);
}

function repeat(count: number, text: string, budget: Budget): string {
  if (count < 0) fail('the count is negative');
  budget.spendOnText(count * text.length);
  return text.repeat(count);
}

function indent(count: number, text: string, budget: Budget): string {
  const pad = repeat(count, ' ', budget);
  return pad + joined(split(text, '\n', budget), `\n${pad}`, budget);
}

function trimAll(cut: string, text: string, budget: Budget): string {
  const [characters, unwanted] = [charactersOf(text, budget), new Set(cut)];
  const stays = (character: string): boolean => !unwanted.has(character);
  return characters.slice(characters.findIndex(stays), characters.findLastIndex(stays) + 1).join('');
}

/** A negative count keeps the end. A character takes at most two units, so the rest need not be taken apart. */
function truncated(count: number, text: string, budget: Budget): string {
  if (Math.abs(count) >= text.length) return text;
  if (count < 0)
    return charactersOf(text.slice(2 * count), budget)
      .slice(count)
      .join('');
  return charactersOf(text.slice(0, 2 * count), budget)
    .slice(0, count)
    .join('');
}

interface Match {
  readonly start: number;
  readonly end: number;
  readonly text: string;
  readonly expand: (replacement: string) => string;
}

function* matchesOf(pattern: string, text: string, budget: Budget): Generator<Match, undefined> {
  const compiled = compileWithin(budget, pattern);
  const matcher = compiled.matcher(text);
  const group = (name: string): string => {
    const number = /^\d+$/.test(name) ? Number(name) : compiled.namedGroups()[name];
    const found = typeof number === 'number' && number <= compiled.groupCount() ? (matcher.group(number) ?? '') : '';
    budget.spendOnText(found.length);
    return found;
  };
  const expand = (replacement: string): string =>
    replaceEach(
      replacement,
      /\$(?:\$|(\w+)|\{(\w+)\})/g,
      (all, [, bare, braced]) => (all === '$$' ? '$' : group(bare ?? braced ?? '')),
      budget,
    );
  // Each search may read the rest of the text.
  for (let last = -1; ; last = matcher.end()) {
    budget.spendOnText((text.length - last) * compiled.programSize());
    if (!matcher.find()) return;
    const [start, end] = [matcher.start(), matcher.end()];
    if (end > last) yield { start, end, text: text.slice(start, end), expand };
  }
}

const replacing = (expands: boolean): Builtin =>
  onTexts(3, ([pattern, text, replacement], budget) => {
    let [result, at] = ['', 0];
    for (const { start, end, expand } of matchesOf(pattern, text, budget)) {
      budget.spendOnText(replacement.length);
      result += text.slice(at, start) + (expands ? expand(replacement) : replacement);
      at = end;
    }
    return result + text.slice(at);
  });

/** Into at most `most` parts, or any number if that is negative. An empty match at either end splits nothing off. */
function splitAt(pattern: string, text: string, most: number, budget: Budget): string[] {
  const parts: string[] = [];
  let at = 0;
  for (const { start, end } of matchesOf(pattern, text, budget)) {
    if (parts.length === most - 1 || start === text.length) break;
    if (end > 0) parts.push(text.slice(at, start));
    at = end;
  }
  return most === 0 ? [] : [...parts, text.slice(at)];
}

export const SPRIG_TEXT: Builtins = {
  upper: onTexts(1, ([text]) => text.toUpperCase()),
  lower: onTexts(1, ([text]) => text.toLowerCase()),
  title: onTexts(1, ([text], budget) =>
    replaceEach(text, /(?<![\p{L}\p{N}_])\p{L}/gu, (letter) => letter.toUpperCase(), budget),
  ),
  trim: onTexts(1, ([text]) => text.trim()),
  trimAll: onTexts(2, ([cut, text], budget) => trimAll(cut, text, budget)),
  trimPrefix: onTexts(2, ([prefix, text]) => (text.startsWith(prefix) ? text.slice(prefix.length) : text)),
  trimSuffix: onTexts(2, ([suffix, text]) =>
    text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text,
  ),
  nospace: onTexts(1, ([text], budget) => replaceEach(text, /\s+/g, () => '', budget)),
  contains: onTexts(2, ([part, text]) => indexOf(text, part) >= 0),
  hasPrefix: onTexts(2, ([prefix, text]) => text.startsWith(prefix)),
  hasSuffix: onTexts(2, ([suffix, text]) => text.endsWith(suffix)),
  replace: onTexts(3, ([old, by, text], budget) =>
    joined(old === '' ? ['', ...charactersOf(text, budget), ''] : split(text, old, budget), by, budget),
  ),
  splitList: onTexts(2, ([separator, text], budget) => split(text, separator, budget)),
  split: onTexts(
    2,
    ([separator, text], budget) => new Map(split(text, separator, budget).map((part, at) => [`_${at}`, part])),
  ),
  join: binary((separator, list, { budget }) =>
    joined(printed(isList(list) ? list : [list], budget), asText(separator), budget),
  ),
  trunc: counted(truncated),
  abbrev: counted((width, text) => (width < 4 || text.length <= width ? text : `${text.slice(0, width - 3)}...`)),
  substr: {
    arity: [3, 3],
    run: ([from, to, text]) =>
      asText(text).slice(Math.max(Number(asInteger(from)), 0), asInteger(to) < 0 ? undefined : Number(to)),
  },
  repeat: counted(repeat),
  indent: counted(indent),
  nindent: counted((...args) => `\n${indent(...args)}`),
  quote: spaced(goQuote),
  squote: spaced((text) => `'${text}'`),
  cat: spaced((text) => text),
  toString: unary((value, { budget }) => print(value, budget)),
  toStrings: unary((list, { budget }) => printed(isList(list) ? list : [list], budget)),
  hello: onTexts(0, () => 'Hello!'),
  base: onTexts(1, ([path], budget) => split(path, '/', budget).findLast(Boolean) ?? (path === '' ? '.' : '/')),
  b64enc: onTexts(1, ([text]) => Buffer.from(text).toString('base64')),
  b64dec: onTexts(1, ([text]) => Buffer.from(text, 'base64').toString()),
  sha1sum: digest('sha1'),
  sha256sum: digest('sha256'),
  sha512sum: digest('sha512'),
  regexMatch: onTexts(2, ([pattern, text], budget) => matchesOf(pattern, text, budget).next().done !== true),
  regexFind: onTexts(2, ([pattern, text], budget) => matchesOf(pattern, text, budget).next().value?.text ?? ''),
  regexFindAll: {
    arity: [3, 3],
    run: ([pattern, text, most], { budget }) =>
      [...matchesOf(asText(pattern), asText(text), budget)]
        .map((match) => match.text)
        .slice(0, asInteger(most) < 0 ? undefined : Number(most)),
  },
  regexReplaceAll: replacing(true),
  regexReplaceAllLiteral: replacing(false),
  regexSplit: {
    arity: [3, 3],
    run: ([pattern, text, most], { budget }) => splitAt(asText(pattern), asText(text), Number(asInteger(most)), budget),
  },
  regexQuoteMeta: onTexts(1, ([text], budget) => replaceEach(text, /[\\.+*?()|[\]{}^$]/g, (it) => `\\${it}`, budget)),
  fail: onTexts(1, ([message]) => fail(message)),
};
