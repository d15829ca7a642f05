import { spend } from '../../api/budget.ts';
import { fail, LONGEST_SOURCE } from './limits.ts';

export type Token = { readonly text: string; readonly at: number } & (
  { readonly kind: 'literal'; readonly value: bigint | number | string } | { readonly kind: 'word' | 'symbol' | 'end' }
);

/** To read, parse and check it. */
const STEPS_PER_TOKEN = 8;
const SPACE = /\s+|\/\/[^\n]*/y;
const WORD = /[\p{L}_$][\p{L}\p{Nd}_$]*/uy;
const NUMBER = /0[xX][\da-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|(\d[\d_]*(\.(?!\.)[\d_]*)?|\.\d[\d_]*)([eE][-+]?[\d_]*)?/y;
const SYMBOL = /#\w*|\?\.|\?\?|\.\.|\*\*|&&|\|\||[=!<>]=|[-+*/%^<>!?:|.,;=()[\]{}]/y;
const ESCAPE = /([abfnrtv\\])|([0-3][0-7]{2})|(x[\da-fA-F]{2}|u[\da-fA-F]{4}|u\{[\da-fA-F]{1,6}\}|U[\da-fA-F]{8})/y;
const CONTROLS: Readonly<Record<string, string>> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

export function failAt(at: number, message: string): never {
  return fail(`${message} at character ${at + 1}`);
}

function matchAt(pattern: RegExp, source: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(source);
}

export function tokenize(source: string): Token[] {
  if (source.length > LONGEST_SOURCE) fail(`longer than ${LONGEST_SOURCE} characters`);
  spend(source.length / 2);
  const tokens: Token[] = [];
  for (let at = 0; at < source.length;) {
    spend(STEPS_PER_TOKEN);
    const skipped = matchAt(SPACE, source, at)?.[0].length ?? commentLength(source, at);
    const token = skipped > 0 ? undefined : readToken(source, at);
    if (token !== undefined) tokens.push(token);
    at += token?.text.length ?? skipped;
  }
  return tokens;
}

function commentLength(source: string, at: number): number {
  if (!source.startsWith('/*', at)) return 0;
  const end = source.indexOf('*/', at + 2);
  return end < 0 ? failAt(at, 'unclosed comment') : end + 2 - at;
}

function readToken(source: string, at: number): Token {
  const first = source.charAt(at);
  if (first === '"' || first === "'") return readString(source, at);
  if (first === '`') return readRawString(source, at);

  const digits = matchAt(NUMBER, source, at)?.[0];
  if (digits !== undefined) {
    const suffix = matchAt(WORD, source, at + digits.length)?.[0] ?? '';
    const value = numberOf(digits + suffix) ?? failAt(at, `bad number ${digits}${suffix}`);
    return { kind: 'literal', text: digits, at, value };
  }
  const word = matchAt(WORD, source, at)?.[0];
  if (word !== undefined) return { kind: 'word', text: word, at };
  const symbol = matchAt(SYMBOL, source, at)?.[0] ?? failAt(at, `unexpected ${JSON.stringify(first)}`);
  return { kind: 'symbol', text: symbol, at };
}

function numberOf(written: string): bigint | number | undefined {
  const text = written.replaceAll('_', '');
  if (/^(\d+|0x[\da-f]+|0o[0-7]+|0b[01]+)$/i.test(text)) return BigInt(text) < 2n ** 63n ? BigInt(text) : undefined;
  return Number.isFinite(Number(text)) ? Number(text) : undefined;
}

function readString(source: string, start: number): Token {
  const quote = source.charAt(start);
  let value = '';
  for (let at = start + 1; at < source.length && source[at] !== '\n'; at++) {
    const character = source.charAt(at);
    if (character === quote) return { kind: 'literal', text: source.slice(start, at + 1), at: start, value };
    if (character !== '\\') value += character;
    else if (source[at + 1] === quote) value += source.charAt(++at);
    else {
      const [whole, letter, octal, hex = ''] =
        matchAt(ESCAPE, source, at + 1) ?? failAt(at, 'invalid escape (write \\\\, or put the string in backticks)');
      const code = octal === undefined ? parseInt(hex.replace(/^.\{?/, ''), 16) : parseInt(octal, 8);
      if (code > 0x10ffff) failAt(at, 'invalid escape');
      value += letter === undefined ? String.fromCodePoint(code) : (CONTROLS[letter] ?? letter);
      at += whole.length;
    }
  }
  return failAt(start, 'unclosed string');
}

/** Two backticks in a row stand for one. */
function readRawString(source: string, start: number): Token {
  let end = source.indexOf('`', start + 1);
  while (end >= 0 && source[end + 1] === '`') end = source.indexOf('`', end + 2);
  if (end < 0) failAt(start, 'unclosed string');
  const text = source.slice(start, end + 1);
  return { kind: 'literal', text, at: start, value: text.slice(1, -1).replaceAll('``', '`') };
}
