// RE2 regular expressions: matching takes time in proportion to the text, whatever the pattern.
import { RE2JS } from 're2js';
import { spend } from '../../api/budget.ts';
import { type Budget, fail, LONGEST_PATTERN } from './limits.ts';

/** `(a{100}){10}` is short to write and long to run. */
const LARGEST_PROGRAM = 10_000;
const REPEATS = 'the regular expression repeats too much';

const STEPS_PER_INSTRUCTION = 20;
const STEPS_PER_UNICODE_CLASS = 2000;
const LAST_LETTER_WITH_CASE = 0x1e943;

/** The cost of compiling character classes. Program size misses it: a class is one instruction, however large. */
function stepsForClasses(pattern: string): number {
  let steps = (pattern.match(/\\p/gi)?.length ?? 0) * STEPS_PER_UNICODE_CLASS;
  if (!/\(\?[msU]*i/.test(pattern)) return steps;
  // To ignore case, the library visits every character of a range.
  for (const [, hex, character = ''] of pattern.matchAll(/-(?:\\x\{([\da-fA-F]+)\}|\\?([^\p{ASCII}]))/gu)) {
    const last = hex === undefined ? (character.codePointAt(0) ?? 0) : parseInt(hex, 16);
    steps += Math.min(last, LAST_LETTER_WITH_CASE) / 2;
  }
  return steps;
}

/** A quotation, an escape, a class, a count such as `{2,5}`, or any other character. */
const PIECE = /\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]?|\{(\d+)(?:,(\d*))?\}|./gs;

/** About how many instructions the pattern makes. The library tells only when it has built them all. */
function estimatedSize(pattern: string): number {
  const opened: number[] = [];
  let [size, operand] = [0, 0];
  for (const [piece, least, most] of pattern.matchAll(PIECE)) {
    if (piece === '(') opened.push(size);
    else if (piece === ')') operand = Math.max(size - (opened.pop() ?? 0), operand);
    else if (least === undefined) size += operand = piece.startsWith('\\Q') ? piece.length : 1;
    // The library refuses a larger count.
    else size += operand * Math.max(Math.min(Number(most || least), 1000) - 1, 0);
  }
  return size;
}

export function compilePattern(pattern: string): RE2JS {
  if (pattern.length > LONGEST_PATTERN) fail(`the regular expression is longer than ${LONGEST_PATTERN} characters`);
  const size = estimatedSize(pattern);
  if (size > 2 * LARGEST_PROGRAM) fail(REPEATS);
  spend(stepsForClasses(pattern) + (size + pattern.length) * STEPS_PER_INSTRUCTION);
  let compiled: RE2JS;
  try {
    compiled = RE2JS.compile(pattern);
  } catch (error) {
    fail(error instanceof Error ? error.message : String(error));
  }
  return compiled.programSize() > LARGEST_PROGRAM ? fail(REPEATS) : compiled;
}

/** Per evaluation, so that a predicate compiles its pattern once and nothing outlives the evaluation. */
const compiledFor = new WeakMap<Budget, Map<string, RE2JS>>();

export function compileWithin(budget: Budget, pattern: string): RE2JS {
  const cache = compiledFor.get(budget) ?? new Map<string, RE2JS>();
  compiledFor.set(budget, cache);
  let compiled = cache.get(pattern);
  if (compiled === undefined) {
    // The first pattern's classes are free, since the limit on a pattern's length already bounds their cost.
    if (cache.size > 0) budget.spend(stepsForClasses(pattern.slice(0, LONGEST_PATTERN)));
    compiled = compilePattern(pattern);
    budget.spend((compiled.programSize() + pattern.length) * STEPS_PER_INSTRUCTION);
    cache.set(pattern, compiled);
  }
  return compiled;
}

export function matches(text: string, pattern: string, budget: Budget): boolean {
  const compiled = compileWithin(budget, pattern);
  budget.spendOnText(text.length * compiled.programSize());
  return compiled.test(text);
}
