// What keeps an expression from using much time or memory. docs/limits.md states these figures.
import { CHARACTERS_PER_STEP, spend } from '../../api/budget.ts';

export const LONGEST_SOURCE = 16_384;
/** Of an expression, and of a value. */
export const DEEPEST_NESTING = 200;
export const MOST_STEPS = 1_000_000;
export const LONGEST_PATTERN = 1024;

/** The expression is at fault, or the values it was given. */
export class ExpressionError extends Error {}

export function fail(message: string): never {
  throw new ExpressionError(message);
}

export function checkDepth(depth: number): void {
  if (depth > DEEPEST_NESTING) fail(`nested more than ${DEEPEST_NESTING} levels deep`);
}

/**
 * Limits the work of one evaluation. Callers spend before they work, so an oversized value is never built.
 * It also counts towards the budget of the object that it is done for.
 */
export class Budget {
  #spent = 0;

  constructor(private readonly most = MOST_STEPS) {}

  spend(steps: number): void {
    this.#spent += steps;
    if (this.#spent > this.most) fail(`takes more than ${this.most} steps`);
    spend(steps);
  }

  spendOnText(characters: number): void {
    this.spend(characters / CHARACTERS_PER_STEP);
  }
}
