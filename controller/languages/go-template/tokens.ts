// Splits a Go template into its text and the words of its actions.
import { spend, spendOnText } from '../../api/budget.ts';
import { fail } from '../expression/limits.ts';
import type { Value } from '../expression/values.ts';

export type Token = { readonly text: string; readonly spaced: boolean } & (
  { readonly kind: 'literal'; readonly value: Value } | { readonly kind: 'word' | 'field' | 'variable' | 'mark' }
);

export type Piece =
  | { readonly kind: 'text'; readonly text: string }
  | { readonly kind: 'action'; readonly tokens: readonly Token[]; readonly line: number };

/** To read and parse it. */
const STEPS_PER_TOKEN = 12;
const SPACE = ' \t\r\n';
const NAME = String.raw`[\p{L}_][\p{L}\p{Nd}_]*`;
const TOKEN = new RegExp(
  [
    String.raw`(?<quoted>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)+'|\x60[^\x60]*\x60)`,
    String.raw`(?<number>[-+]?(?:0[xX][\da-fA-F_]+|0[bBoO][\d_]+|(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))`,
    String.raw`(?<field>\.${NAME})|(?<variable>\$[\p{L}\p{Nd}_]*)|(?<word>${NAME})|:=|[=|(),.]`,
  ].join('|'),
  'uy',
);
const CLOSE = /[ \t\r\n]-\}\}|\}\}/y;
const CONSTANTS = new Map<string, Value>([
  ['true', true],
  ['false', false],
  ['nil', null],
]);
export const ESCAPES: Readonly<Record<string, string>> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
  '\\': '\\',
  '"': '"',
};

export function failOn(line: number, message: string): never {
  return fail(`line ${line}: ${message}`);
}

function matchAt(pattern: RegExp, source: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(source);
}

const isSpace = (character: string | undefined): boolean => character !== undefined && SPACE.includes(character);

export function piecesOf(source: string): Piece[] {
  spendOnText(source.length);
  const pieces: Piece[] = [];
  let [at, line, counted] = [0, 1, 0];
  while (at < source.length) {
    const open = source.indexOf('{{', at);
    const trims = open >= 0 && source[open + 2] === '-' && isSpace(source[open + 3]);
    let end = open < 0 ? source.length : open;
    while (trims && end > at && isSpace(source[end - 1])) end--;
    if (end > at) pieces.push({ kind: 'text', text: source.slice(at, end) });
    if (open < 0) break;

    for (; counted < open; counted++) if (source[counted] === '\n') line++;
    at = open + (trims ? 4 : 2);
    const isComment = source.startsWith('/*', at);
    if (isComment) {
      const close = source.indexOf('*/', at + 2);
      if (close < 0 || !matchAt(CLOSE, source, close + 2)) failOn(line, 'a comment must end with */}}');
      at = close + 2;
    }
    const action = readAction(source, at, line);
    spend((action.tokens.length + 1) * STEPS_PER_TOKEN);
    if (!isComment) pieces.push({ kind: 'action', tokens: action.tokens, line });
    at = action.end;
  }
  return pieces;
}

function readAction(source: string, start: number, line: number): { tokens: Token[]; end: number } {
  const tokens: Token[] = [];
  for (let at = start; at < source.length;) {
    const close = matchAt(CLOSE, source, at)?.[0];
    if (close !== undefined) {
      at += close.length;
      while (close !== '}}' && isSpace(source[at])) at++;
      return { tokens, end: at };
    }
    if (isSpace(source[at])) at++;
    else {
      const match = matchAt(TOKEN, source, at) ?? failOn(line, `unexpected ${JSON.stringify(source[at])} in {{ }}`);
      tokens.push(tokenOf(match, isSpace(source[at - 1]), line));
      at += match[0].length;
    }
  }
  return failOn(line, '{{ is not closed by }}');
}

function tokenOf({ 0: text, groups = {} }: RegExpExecArray, spaced: boolean, line: number): Token {
  const literal = (value: Value): Token => ({ kind: 'literal', text, spaced, value });
  if (groups.quoted) return literal(unquote(text, line));
  if (groups.number) return literal(numberOf(text) ?? failOn(line, `${text} is not a number of 64 bits`));
  if (CONSTANTS.has(text)) return literal(CONSTANTS.get(text) ?? null);
  return { kind: (['field', 'variable', 'word'] as const).find((kind) => groups[kind]) ?? 'mark', text, spaced };
}

/** As Go reads a number: `010` is octal, and `1e3` is a float. */
export function numberOf(text: string): bigint | number | undefined {
  const digits = text.replace(/^[-+]|_/g, '').replace(/^0(?=\d+$)/, '0o');
  if (!/^(0x[\da-f]{1,32}|0o[0-7]{1,32}|0b[01]{1,64}|\d{1,32})$/i.test(digits)) {
    const float = Number(text.replaceAll('_', ''));
    return /[.e]/i.test(text) && Number.isFinite(float) ? float : undefined;
  }
  const integer = text.startsWith('-') ? -BigInt(digits) : BigInt(digits);
  return BigInt.asIntN(64, integer) === integer ? integer : undefined;
}

function unquote(text: string, line: number): Value {
  const inner = text.slice(1, -1);
  if (text.startsWith('`')) return inner.replaceAll('\r', '');
  const value = inner.replace(
    /\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|[0-7]{3}|.)/g,
    (all, code: string) => {
      if (code.length > 1)
        return String.fromCodePoint(/^\d/.test(code) ? parseInt(code, 8) : parseInt(code.slice(1), 16));
      return code === text[0] ? code : (ESCAPES[code] ?? failOn(line, `${all} is not an escape: write \\${all}`));
    },
  );
  if (text.startsWith('"')) return value;
  return [...value].length === 1 ? BigInt(value.codePointAt(0) ?? 0) : failOn(line, `write ${text} in double quotes`);
}
