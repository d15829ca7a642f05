// Checks a metric's conditions by evaluating them on sample results of its provider.
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import type { Metric } from '../../api/types.ts';
import { evaluateBoolean } from '../../languages/expression/evaluate.ts';
import { CONDITION_FUNCTIONS } from '../../languages/expression/number-functions.ts';
import { type Node, someNode } from '../../languages/expression/syntax.ts';
import { caution, refusal } from '../../validation/rule.ts';
import { showValue } from '../../validation/suggest.ts';
import { compileCondition, conditionsOf, evaluateConditions } from '../judge.ts';
import { gapIn, handlesGap } from '../no-data.ts';

/** An argument whose value is not known may be a number, a whole condition, an operator, a name or a duration. */
const STAND_INS = ['1', 'true', '==', 'result', '1m', ''];
/** Each condition is evaluated many times, in the webhook too. One that needs more steps than this is not checked. */
const TRIAL_STEPS = 3000;
const NUMBERS = [0, 0.5, 1e6];
const listsOf = (items: readonly unknown[]): unknown[] => items.flatMap((it) => [[it], new Array(8).fill(it)]);

interface ResultShape {
  /** What the provider gives, and how to read it. */
  readonly hint: string;
  /** Absent if the result's shape is up to the user, so that no sample can be made. */
  readonly samples?: readonly unknown[];
  readonly isNumeric?: boolean;
  /** What the provider returns when there is no data, unless it reports that as an Error. */
  readonly gaps?: readonly unknown[];
}

const NUMBER_LIST: ResultShape = {
  hint: 'the result is a list of numbers, even for one series: use result[0] or all(result, …)',
  samples: listsOf(NUMBERS),
  isNumeric: true,
};
const NUMBER_OR_LIST: ResultShape = {
  hint: 'the result is a number or a list of numbers',
  samples: [...NUMBERS, ...listsOf(NUMBERS)],
  isNumeric: true,
};

function shapeOf({ provider }: Metric): ResultShape | undefined {
  if (provider.prometheus !== undefined) {
    const { query = '', rangeQuery } = provider.prometheus;
    const mayBeScalar = rangeQuery === undefined && /\b(scalar|time|pi)\s*\(|^[^a-z{]*$|^[\s(]*\{\{/i.test(query);
    return mayBeScalar ? { ...NUMBER_OR_LIST, gaps: [[], [NaN], NaN] } : { ...NUMBER_LIST, gaps: [[], [NaN]] };
  }
  if (provider.datadog?.apiVersion?.match(/^(?!v1$)/)) return { ...NUMBER_OR_LIST, gaps: [null] };
  if (provider.datadog) return { hint: 'the result is one number', samples: NUMBERS, isNumeric: true, gaps: [null] };
  if (provider.graphite) return NUMBER_LIST;
  if (provider.wavefront) return NUMBER_OR_LIST;
  if (provider.influxdb) {
    return { hint: 'the result is a list: use result[0]', samples: listsOf([...NUMBERS, 1n, '1', true, new Date(0)]) };
  }
  if (provider.cloudWatch) {
    const series = (Values: unknown): object => ({
      Id: 'a',
      Label: 'a',
      StatusCode: 'Complete',
      Messages: [],
      Timestamps: [new Date(0)],
      Values,
    });
    const hint = 'the result is a list of objects with capitalised keys: use result[0].Values';
    return { hint, samples: listsOf(listsOf(NUMBERS).map(series)), gaps: [[series([])]] };
  }
  if (provider.newRelic ?? provider.skywalking) return { hint: 'the result is an object: name one of its fields' };
  return undefined;
}

export function* conditionProblems(
  written: Metric,
  assuming: (standIn: string) => Metric,
  path: Path,
): Generator<Problem> {
  const conditions = conditionsOf(written);
  const { job, kayenta, web, plugin } = written.provider;
  if (job ?? kayenta) {
    for (const { field } of conditions) {
      const hint = job ? "the Job's own outcome decides; remove it" : '`threshold` decides; remove it';
      yield caution('NoEffect', [...path, field], `a ${job ? 'job' : 'kayenta'} metric ignores conditions`, hint);
    }
    return;
  }
  // Without conditions a web metric still checks for a 2xx status.
  if (conditions.length === 0 && !web && !plugin) {
    yield caution('NeverFails', path, 'the metric can never fail: it has no condition', 'add a `successCondition`');
  }

  const shape = shapeOf(written);
  const variants = conditions.some(({ source }) => source.includes('{{')) ? STAND_INS.map(assuming) : [written];
  let sound = true;
  for (const { field, source } of conditions) {
    const flaws = variants.map((variant) => flawOf(variant[field] ?? '', shape));
    const [flaw] = flaws;
    if (flaw === undefined || flaws.includes(undefined)) continue;
    sound = false;
    yield refusal(flaw.code, [...path, field], `${showValue(source)}: ${flaw.cause}`, flaw.hint);
  }
  const [metric] = variants;
  if (sound && metric !== undefined && conditions.length > 0) yield* noDataProblems(metric, shape, path);
}

interface Flaw {
  readonly code: string;
  readonly cause: string;
  readonly hint: string;
}

const isResult = (node: Node): boolean => node.kind === 'name' && node.name === 'result';
const ARITHMETIC = ['+', '-', '*', '/', '%', '**', '..'];

function flawOf(source: string, shape: ResultShape | undefined): Flaw | undefined {
  const compiled = compileCondition(source);
  if (!compiled.ok) return { code: 'InvalidCondition', cause: compiled.message, hint: 'see docs/conditions.md' };
  const tree = compiled.value;
  const isNoBoolean =
    tree.kind === 'literal'
      ? typeof tree.value !== 'boolean'
      : tree.kind === 'binary' && ARITHMETIC.includes(tree.operator);
  if (isNoBoolean)
    return { code: 'ConditionType', cause: 'it is never true or false', hint: 'compare it with something' };
  const cause = shape && misfit(source, tree, shape);
  return shape === undefined || cause === undefined ? undefined : { code: 'ConditionType', cause, hint: shape.hint };
}

function misfit(source: string, tree: Node, { samples, isNumeric }: ResultShape): string | undefined {
  if (samples === undefined) {
    const ordersResult = someNode(tree, (node) => node.kind === 'ordering' && node.operands.some(isResult));
    return ordersResult ? 'cannot compare map with a number' : undefined;
  }
  const equalsNonNumber = (a: Node, b: Node): boolean =>
    a.kind === 'member' && isResult(a.of) && b.kind === 'literal' && ['string', 'boolean'].includes(typeof b.value);
  const isNeverEqual = (node: Node): boolean =>
    node.kind === 'binary' &&
    ['==', '!='].includes(node.operator) &&
    (equalsNonNumber(node.left, node.right) || equalsNonNumber(node.right, node.left));
  if (isNumeric && someNode(tree, isNeverEqual)) return 'a number never equals a string or a bool';

  let cause: string | undefined;
  for (const result of samples) {
    const evaluation = evaluateBoolean(source, {
      variables: { result },
      functions: CONDITION_FUNCTIONS,
      now: 0,
      mostSteps: TRIAL_STEPS,
    });
    // Ignore errors that depend on the length of a list: only a real result can show those.
    if (evaluation.ok || /out of range|takes more than/.test(evaluation.message)) return undefined;
    cause ??= evaluation.message;
  }
  return cause;
}

function* noDataProblems(metric: Metric, shape: ResultShape | undefined, path: Path): Generator<Problem> {
  const conditions = conditionsOf(metric);
  const trees = conditions.map(({ source }) => compileCondition(source)).flatMap((it) => (it.ok ? [it.value] : []));
  for (const result of shape?.gaps ?? []) {
    if (evaluateConditions(metric, result, 0, TRIAL_STEPS).phase !== 'Successful') continue;
    const gap = gapIn(result) ?? { kind: 'empty', text: 'the series is empty' };
    const hint = trees.some((tree) => handlesGap(tree, gap))
      ? 'if that is not meant, make the condition fail then'
      : 'by default such a measurement does not count; to decide it yourself, require data in a `successCondition`';
    const field = conditions[0]?.field ?? 'successCondition';
    yield caution('PassesWithoutData', [...path, field], `the metric passes when ${gap.text}`, hint);
    return;
  }
}
