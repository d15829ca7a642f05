// `{{tag}}` placeholders. Each string is filled separately, never the serialised JSON, so a value cannot inject fields.
import { spend, spendOnText } from '../api/budget.ts';
import { isJsonObject } from '../api/json.ts';
import type { PathSegment } from '../api/problem.ts';

export const ARGUMENT_PREFIX = 'args.';

export interface Tag {
  /** Without the braces and the spaces inside them. */
  readonly name: string;
  readonly start: number;
  readonly end: number;
}

export function findTags(text: string): Tag[] {
  spendOnText(text.length / 4);
  const tags: Tag[] = [];
  for (let start = text.indexOf('{{'); start >= 0;) {
    const close = text.indexOf('}}', start + 2);
    if (close < 0) break;
    spend(2);
    tags.push({ name: text.slice(start + 2, close).trim(), start, end: close + 2 });
    start = text.indexOf('{{', close + 2);
  }
  return tags;
}

/** Tags inside a filled-in value are not expanded. */
export function fillTags(text: string, valueOf: (tag: Tag, before: string) => string): string {
  let filled = '';
  let from = 0;
  for (const tag of findTags(text)) {
    filled += text.slice(from, tag.start);
    filled += valueOf(tag, filled);
    from = tag.end;
  }
  return filled + text.slice(from);
}

/** A copy with every string changed, map keys included. */
export function mapStrings<Value>(
  value: Value,
  change: (text: string, path: readonly PathSegment[]) => string,
  path: readonly PathSegment[] = [],
): Value {
  spend(4 + path.length / 8);
  if (typeof value === 'string') return change(value, path) as Value;
  if (Array.isArray(value)) return value.map((item: unknown, at) => mapStrings(item, change, [...path, at])) as Value;
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => {
      const memberPath = [...path, key];
      return [change(key, memberPath), mapStrings(member, change, memberPath)];
    }),
  ) as Value;
}
