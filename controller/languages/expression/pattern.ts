// RE2 regular expressions: matching takes time in proportion to the text, whatever the pattern.
import { RE2JS } from 're2js';
import { type Budget, fail, LONGEST_PATTERN } from './limits.ts';

/** `(a{100}){10}` is short to write and long to run. */
const LARGEST_PROGRAM = 10_000;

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

export function compilePattern(pattern: string): RE2JS {
  if (pattern.length > LONGEST_PATTERN) fail(`the regular expression is longer than ${LONGEST_PATTERN} characters`);
  let compiled: RE2JS;
  try {
    compiled = RE2JS.compile(pattern);
  } catch (error) {
    fail(error instanceof Error ? error.message : String(error));
  }
  return compiled.programSize() > LARGEST_PROGRAM ? fail('the regular expression repeats too much') : compiled;
}

/** Per evaluation, so that a predicate compiles its pattern once and nothing outlives the evaluation. */
const compiledFor = new WeakMap<Budget, Map<string, RE2JS>>();
const STEPS_PER_INSTRUCTION = 20;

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
