// Reading what a service sent, without trusting its shape.
import { spend } from '../../api/budget.ts';
import { isJsonObject } from '../../api/json.ts';
import type { HttpReply } from './exchange.ts';

const MAX_JSON_DEPTH = 100;
/** The size limit alone does not bound memory: `[]` is two bytes of text, and far more once parsed. */
export const MAX_VALUES = 500_000;
const EXCERPT_LENGTH = 500;

export const isSuccess = ({ status }: HttpReply): boolean => status >= 200 && status < 300;

/** The start of a reply, on one line, for a message. */
export function excerpt(text: string): string {
  const line = text
    .slice(0, 4 * EXCERPT_LENGTH)
    .replace(/\s+/g, ' ')
    .trim();
  // Cut between words, so that no fragment of an echoed secret is left that is too short to be recognised.
  if (line.length <= EXCERPT_LENGTH && text.length <= 4 * EXCERPT_LENGTH) return line;
  return `${line.slice(0, EXCERPT_LENGTH).replace(/[\w+/=%.~-]{1,16}$/, '')}…`;
}

export function statusError({ status, text }: HttpReply): Error {
  return new Error(`received non 2xx response code: ${status} ${excerpt(text)}`.trim());
}

/** Undefined if the text is not JSON. */
export function tryJson(text: string): unknown {
  if (!/^\s*[[{"\dtfn-]/.test(text)) return undefined;
  spend(text.length / 2);
  const { depth, values } = shapeOf(text);
  if (depth > MAX_JSON_DEPTH) throw new Error(`the reply is nested more than ${MAX_JSON_DEPTH} levels deep`);
  if (values > MAX_VALUES) throw new Error(`the reply has more than ${MAX_VALUES} values`);
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** What parsing a JSON text would cost, without parsing it. A member of an object counts as three values. */
export function shapeOf(text: string): { readonly depth: number; readonly values: number } {
  let [level, depth, values] = [0, 0, 1];
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') quoted = !quoted;
    else if (quoted) at += character === '\\' ? 1 : 0;
    else if (character === ']' || character === '}') level--;
    else if (character === ',') values++;
    else if (character === ':') values += 2;
    else if (character === '[' || character === '{') {
      values++;
      depth = Math.max(depth, ++level);
    }
  }
  return { depth, values };
}

/** The body of a successful reply. Throws for any other. */
export function jsonOf(reply: HttpReply): unknown {
  if (!isSuccess(reply)) throw statusError(reply);
  const body = tryJson(reply.text);
  if (body === undefined) throw new Error(`the reply is not JSON: ${excerpt(reply.text) || 'it is empty'}`);
  return body;
}

/** Undefined where the path leads nowhere. */
export function dig(value: unknown, ...path: readonly (string | number)[]): unknown {
  return path.reduce((holder, key) => {
    if (typeof key === 'number') return Array.isArray(holder) ? (holder.at(key) as unknown) : undefined;
    return isJsonObject(holder) && Object.hasOwn(holder, key) ? holder[key] : undefined;
  }, value);
}

/** For a reply that parses and is not what the service documents. Such a reply is never taken for "no data". */
export function unexpected(wanted: string, found: unknown): never {
  throw new Error(`unexpected reply: expected ${wanted}, found ${excerpt(JSON.stringify(found) ?? 'nothing')}`);
}

export function listIn(value: unknown, wanted: string): readonly unknown[] {
  return Array.isArray(value) ? value : unexpected(`a list of ${wanted}`, value);
}

export function numberIn(value: unknown): number {
  return typeof value === 'number' ? value : unexpected('a number', value);
}

export function textIn(value: unknown, wanted: string): string {
  return typeof value === 'string' && value !== '' ? value : unexpected(wanted, value);
}
