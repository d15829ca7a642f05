// Searching, splitting and escaping text in linear time, charged to the work budget.
import type { Budget } from './limits.ts';

/** JavaScript's own search may take the product of the two lengths. */
const LONGEST_NATIVE_PART = 16;
const STEPS_PER_PART = 0.5;

/** Knuth, Morris and Pratt. Reports each place, overlapping ones too, for as long as `found` returns true. */
function scan(text: string, part: string, found: (at: number) => boolean): void {
  if (part.length > text.length) return;
  const fallback = new Int32Array(part.length);
  const extend = (matched: number, unit: number): number => {
    while (matched > 0 && part.charCodeAt(matched) !== unit) matched = fallback[matched - 1] ?? 0;
    return part.charCodeAt(matched) === unit ? matched + 1 : 0;
  };
  for (let at = 1; at < part.length; at++) fallback[at] = extend(fallback[at - 1] ?? 0, part.charCodeAt(at));
  for (let at = 0, matched = 0; at < text.length; at++) {
    matched = extend(matched, text.charCodeAt(at));
    if (matched === part.length && !found(at + 1 - matched)) return;
  }
}

function search(text: string, part: string, wantsLast: boolean): number {
  if (part.length <= LONGEST_NATIVE_PART) return wantsLast ? text.lastIndexOf(part) : text.indexOf(part);
  let place = -1;
  scan(text, part, (at) => {
    place = at;
    return wantsLast;
  });
  return place;
}

export const indexOf = (text: string, part: string): number => search(text, part, false);
export const lastIndexOf = (text: string, part: string): number => search(text, part, true);

export function charactersOf(text: string, budget: Budget): string[] {
  budget.spend(text.length * STEPS_PER_PART);
  return [...text];
}

/** An empty separator divides the characters. */
export function split(text: string, separator: string, budget: Budget): string[] {
  if (separator === '') return charactersOf(text, budget);
  const parts: string[] = [];
  let start = 0;
  scan(text, separator, (at) => {
    if (at < start) return true;
    budget.spend(STEPS_PER_PART);
    parts.push(text.slice(start, at));
    start = at + separator.length;
    return true;
  });
  parts.push(text.slice(start));
  return parts;
}

/** Replaces every match of a global pattern. `String.replace` would find them all before the budget could stop it. */
export function replaceEach(
  text: string,
  pattern: RegExp,
  replacement: (found: string, match: RegExpExecArray) => string,
  budget: Budget,
): string {
  if (text.search(pattern) < 0) return text;
  const parts: string[] = [];
  let start = 0;
  for (const match of text.matchAll(pattern)) {
    budget.spend(STEPS_PER_PART);
    parts.push(text.slice(start, match.index), replacement(match[0], match));
    start = match.index + match[0].length;
  }
  return parts.join('') + text.slice(start);
}
