// Sprig's functions that take a text apart into words.
import { binary, type Builtin, type Builtins, unary } from '../expression/builtin.ts';
import type { Budget } from '../expression/limits.ts';
import { charactersOf, replaceEach, split } from '../expression/search.ts';
import { asInteger, asText } from '../expression/values.ts';

const rewriting = (pattern: RegExp, change: (found: string) => string): Builtin =>
  unary((text, { budget }) => replaceEach(asText(text), pattern, change, budget));
const WORD_START = /(?<!\S)\S/gu;
/** Before the capital in `myApp`, the last capital in `HTTPServer`, and a number with letters, as in `http2xx`. */
const WORD_BOUNDARY =
  /(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})|(?<=\p{L})(?<!\d\p{Ll}{1,20})(?=\d{1,20}\p{Ll})/gu;

const joinedBy = (separator: string): Builtin =>
  unary((text, { budget }) => {
    const parted = replaceEach(asText(text), WORD_BOUNDARY, () => ' ', budget);
    return replaceEach(parted, /[\s_-]/g, () => separator, budget).toLowerCase();
  });

/** One separator between two words goes. Further ones stay, and so do those at the ends. */
function camelCase(text: string, budget: Budget): string {
  const word = (found: string): string =>
    found.replace(/^\p{Lu}+/u, (capitals) => capitals.toLowerCase()).replace(/^./u, (first) => first.toUpperCase());
  const start = text.search(/[^\s_-]/);
  if (start < 0) return text;
  const words = replaceEach(text.slice(start), /[^\s_-]+/gu, word, budget);
  return text.slice(0, start) + replaceEach(words, /[\s_-](?=[^\s_-])/g, () => '', budget);
}

function wrap(width: number, text: string, newline: string, breaksWords: boolean, budget: Budget): string {
  const [lines, most] = [[] as string[], Math.max(width, 1)];
  let at = 0;
  while (text.length - at > most) {
    budget.spendOnText(most + newline.length + 16);
    if (text[at] === ' ') {
      at++;
      continue;
    }
    const before = text.slice(at, at + most + 1).lastIndexOf(' ');
    const space = before >= 0 ? at + before : breaksWords ? undefined : text.indexOf(' ', at + most);
    if (space === -1) break;
    lines.push(text.slice(at, space ?? at + most));
    at = space === undefined ? at + most : space + 1;
  }
  return [...lines, text.slice(at)].join(newline);
}

function abbreviateBoth(left: number, width: number, text: string): string {
  if (width < 4 || (left > 0 && width < 7) || text.length <= width) return text;
  const start = Math.min(left, text.length - (width - 3));
  if (start <= 4) return `${text.slice(0, width - 3)}...`;
  return start + width - 3 < text.length ? `...${text.slice(start, start + width - 6)}...` : `...${text.slice(start)}`;
}

export const SPRIG_WORDS: Builtins = {
  camelcase: unary((text, { budget }) => camelCase(asText(text), budget)),
  snakecase: joinedBy('_'),
  kebabcase: joinedBy('-'),
  swapcase: unary((text, { budget }) =>
    charactersOf(asText(text), budget)
      .map((it) => (it === it.toLowerCase() ? it.toUpperCase() : it.toLowerCase()))
      .join(''),
  ),
  untitle: rewriting(WORD_START, (letter) => letter.toLowerCase()),
  initials: rewriting(/\s+|\S+/gu, (found) => [...found.slice(0, 2).trim()][0] ?? ''),
  plural: { arity: [3, 3], run: ([one, many, count]) => asText(asInteger(count) === 1n ? one : many) },
  wrap: binary((width, text, { budget }) => wrap(Number(asInteger(width)), asText(text), '\n', false, budget)),
  wrapWith: {
    arity: [3, 3],
    run: ([width, newline, text], { budget }) =>
      wrap(Number(asInteger(width)), asText(text), asText(newline) || '\n', true, budget),
  },
  abbrevboth: {
    arity: [3, 3],
    run: ([left, width, text]) => abbreviateBoth(Number(asInteger(left)), Number(asInteger(width)), asText(text)),
  },
  splitn: {
    arity: [3, 3],
    run([separator, count, text], { budget }) {
      const [all, most] = [split(asText(text), asText(separator), budget), Number(asInteger(count))];
      const fits = most < 0 || all.length <= most;
      const parts = fits ? all : [...all.slice(0, most - 1), all.slice(most - 1).join(asText(separator))];
      return new Map((most === 0 ? [] : parts).map((part, at) => [`_${at}`, part]));
    },
  },
};
