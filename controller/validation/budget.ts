import { oversized, withinBudget } from '../api/budget.ts';
import type { Problem } from '../api/problem.ts';
import { refusal } from './rule.ts';

export const OVER_BUDGET = 'OverBudget';

/** The problems that the rules find, or else a refusal: a spec that cannot be checked in full is not acted on. */
export function checkedWithinBudget(rules: () => Problem[]): Problem[] {
  const hint = 'use fewer or smaller steps, templates, metrics, arguments or patterns';
  return withinBudget(rules, (why) => [refusal(OVER_BUDGET, ['spec'], `checking it ${why}`, hint)]);
}

/** `what` names the spec, if it is another object's. */
export function sizeProblems(spec: object | undefined, what = 'it'): Problem[] {
  const why = oversized(spec);
  return why === undefined ? [] : [refusal(OVER_BUDGET, ['spec'], `${what} ${why}`, 'make it smaller, or split it')];
}
