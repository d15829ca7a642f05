// Applies a metric's success and failure conditions to one result, to get the measurement's phase.
import type { Settings } from '../api/settings.ts';
import type { Metric } from '../api/types.ts';
import { compile, evaluateBoolean, type Evaluation } from '../languages/expression/evaluate.ts';
import { CONDITION_FUNCTIONS } from '../languages/expression/number-functions.ts';
import type { Node } from '../languages/expression/syntax.ts';
import { nestedGap } from './nested-gap.ts';
import { type Gap, gapIn, handlesGap } from './no-data.ts';
import type { FinalPhase } from './phase.ts';

export type NoDataPolicy = Settings['noData'];
type ConditionField = 'successCondition' | 'failureCondition';
export type Conditions = Pick<Metric, ConditionField>;

export interface Judgement {
  readonly phase: FinalPhase;
  readonly message?: string;
  /** The result was empty, null or NaN. The message says so. */
  readonly noData?: boolean;
  /** It would have passed on no data. It counts for nothing, and is taken again. */
  readonly held?: boolean;
}

const POLICY_PHASES = { error: 'Error', inconclusive: 'Inconclusive', fail: 'Failed', pass: 'Successful' } as const;
const NOTHING_RETURNED = 'metric result is nil or empty: no data returned from the metric provider';

/** The conditions that the metric sets. */
export function conditionsOf(metric: Conditions): { field: ConditionField; source: string }[] {
  const fields = ['successCondition', 'failureCondition'] as const;
  return fields.map((field) => ({ field, source: metric[field] ?? '' })).filter(({ source }) => source !== '');
}

export function compileCondition(source: string): Evaluation<Node> {
  return compile(source, ['result'], CONDITION_FUNCTIONS);
}

/** The phase that the no-data policy imposes. Undefined if it leaves the decision to the conditions. */
export function applyPolicy(policy: NoDataPolicy, what: string): Judgement | undefined {
  if (policy === 'evaluate' || policy === 'hold') return undefined;
  return { phase: POLICY_PHASES[policy], message: `no data: ${what} (outrider/no-data: ${policy})`, noData: true };
}

export function judge(
  metric: Conditions,
  { result, noData }: { readonly result: unknown; readonly noData?: string },
  policy: NoDataPolicy,
  now: number,
): Judgement {
  const trees: Node[] = [];
  for (const { field, source } of conditionsOf(metric)) {
    const compiled = compileCondition(source);
    // A condition that does not compile is an error whatever the result, so the no-data policy does not apply.
    if (!compiled.ok) return couldNotEvaluate(field, source, compiled.message);
    trees.push(compiled.value);
  }

  const gap: Gap | undefined = noData === undefined ? gapIn(result) : { kind: 'other', text: noData };
  if (gap === undefined) return judgeParts(metric, result, policy, now);
  // Skip the policy if a condition handles missing data itself, or if `pass` would hide real values beside the gap.
  // No condition can tell a page in which `jsonPath` found nothing from a value.
  const isStrayText = noData !== undefined && typeof result === 'string';
  const handled = !isStrayText && trees.some((tree) => handlesGap(tree, gap));
  const skipsPolicy = handled || (gap.partial === true && policy === 'pass');
  const chosen = skipsPolicy ? undefined : applyPolicy(policy, gap.text);
  if (chosen !== undefined) return chosen;

  const { phase, message } = evaluateConditions(metric, result, now);
  if (phase === 'Successful' && policy === 'hold') {
    const unhandled = handled ? (gapIn(result) ? undefined : nestedGap(trees, result)) : gap;
    if (unhandled !== undefined) return heldFor(gap);
  }
  if (phase === 'Error' && isNothing(result)) return { phase, message, noData: true };
  return { phase, message: `${message === undefined ? '' : `${message}; `}no data: ${gap.text}`, noData: true };
}

function heldFor({ text }: Gap): Judgement {
  const message = `no data: ${text}, so the measurement does not count (outrider/no-data: hold)`;
  return { phase: 'Inconclusive', message, noData: true, held: true };
}

/** Judges a result that holds data. It still gets no pass from a part that holds none. */
export function judgeParts(metric: Conditions, result: unknown, policy: NoDataPolicy, now: number): Judgement {
  const judgement = evaluateConditions(metric, result, now);
  if (judgement.phase !== 'Successful') return judgement;
  const trees = conditionsOf(metric)
    .map(({ source }) => compileCondition(source))
    .flatMap((tree) => (tree.ok ? [tree.value] : []));
  const gap = nestedGap(trees, result);
  if (gap === undefined) return judgement;
  if (policy === 'hold') return heldFor(gap);
  return applyPolicy(policy, gap.text) ?? { ...judgement, message: `no data: ${gap.text}`, noData: true };
}

const isNothing = (result: unknown): boolean => result == null || (Array.isArray(result) && result.length === 0);

function couldNotEvaluate(field: ConditionField, source: string, cause: string): Judgement {
  return { phase: 'Error', message: `could not evaluate ${field} "${source}": ${cause}` };
}

/** Evaluates the conditions alone, ignoring the no-data policy. */
export function evaluateConditions(metric: Conditions, result: unknown, now: number, mostSteps?: number): Judgement {
  const holds: Partial<Record<ConditionField, boolean>> = {};
  for (const { field, source } of conditionsOf(metric)) {
    const evaluation = evaluateBoolean(source, {
      variables: { result },
      functions: CONDITION_FUNCTIONS,
      now,
      mostSteps,
    });
    if (!evaluation.ok) {
      return couldNotEvaluate(field, source, isNothing(result) ? NOTHING_RETURNED : evaluation.message);
    }
    holds[field] = evaluation.value;
  }
  const { successCondition: success, failureCondition: failure } = holds;
  if (failure === true) return { phase: 'Failed' };
  if (success !== false) return { phase: 'Successful' };
  return { phase: failure === undefined ? 'Failed' : 'Inconclusive' };
}
