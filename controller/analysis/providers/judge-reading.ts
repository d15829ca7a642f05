// Judges all that a provider returned: every series, under the no-data setting and the policy.
import { isJsonObject } from '../../api/json.ts';
import type { Policy } from '../../api/policy.ts';
import type { Metric } from '../../api/types.ts';
import { childrenOf, type Node } from '../../languages/expression/syntax.ts';
import {
  compileCondition,
  conditionsOf,
  evaluateConditions,
  judge,
  type Judgement,
  judgeParts,
  type NoDataPolicy,
} from '../judge.ts';
import { worst } from '../phase.ts';
import type { ResultReading } from './provider.ts';

/** Each is judged by itself, which must not keep the controller from its other work. */
const MOST_SERIES = 10_000;

export interface ReadingJudgement extends Judgement {
  /** Replaces the reading's value, if another series than the first has decided. */
  readonly value?: string;
  /** What the default policy would have done instead. */
  readonly waived?: string;
}

const isResult = (node: Node | undefined): boolean => node?.kind === 'name' && node.name === 'result';

const isNumber = (node: Node, value: bigint): boolean => node.kind === 'literal' && node.value === value;
const isLength = (node: Node): boolean => node.kind === 'call' && node.name === 'len' && isResult(node.args[0]);

/** `-1` or `len(result) - 1`. */
function isLastIndex(key: Node): boolean {
  if (key.kind === 'unary') return key.operator === '-' && isNumber(key.operand, 1n);
  if (key.kind === 'binary') return key.operator === '-' && isLength(key.left) && isNumber(key.right, 1n);
  return isNumber(key, -1n);
}

type Use = 'first' | 'last' | 'other';

/** How a condition uses `result`, once for each use. Its length says nothing about any series. */
function usesOf(node: Node): Use[] {
  if (isLength(node)) return [];
  if (node.kind === 'call' && (node.name === 'first' || node.name === 'last') && isResult(node.args[0]))
    return [node.name];
  if (node.kind === 'member' && isResult(node.of) && isNumber(node.key, 0n)) return ['first'];
  if (node.kind === 'member' && isResult(node.of) && isLastIndex(node.key)) return ['last'];
  return isResult(node) ? ['other'] : childrenOf(node).flatMap(usesOf);
}

/** Undefined unless the conditions use `result` in one way alone. */
function onlyUse(metric: Metric): Use | undefined {
  const trees = conditionsOf(metric).map(({ source }) => compileCondition(source));
  const uses = new Set(trees.flatMap((tree) => (tree.ok ? usesOf(tree.value) : [])));
  return uses.size === 1 ? [...uses][0] : undefined;
}

/** One judgement for each series, in their order. `own` is that of `result` as it is. */
function eachSeries(
  metric: Metric,
  reading: ResultReading,
  own: Judgement,
  noData: NoDataPolicy,
  now: number,
): ReadingJudgement[] {
  const { result, others = [] } = reading;
  const use = onlyUse(metric);
  const ends = (use === 'first' ? reading.heads?.slice(1) : use === 'last' ? reading.tails?.slice(0, -1) : []) ?? [];
  if (others.length + ends.length >= MOST_SERIES)
    throw new Error(`the reply has more than ${MOST_SERIES} series or matches to judge: ask for fewer`);
  if (ends.length === 0) return [own, ...others.map((it) => ({ ...judge(metric, it, noData, now), value: it.value }))];
  const list = [...(result as unknown[])];
  const rest = ends.map((end) => {
    list[use === 'first' ? 0 : list.length - 1] = end;
    // A bare null or NaN is a gap of the whole list, and was judged with it.
    return isJsonObject(end) ? judgeParts(metric, list, noData, now) : evaluateConditions(metric, list, now);
  });
  return use === 'first' ? [own, ...rest] : [...rest, own];
}

function judgeEverySeries(metric: Metric, reading: ResultReading, noData: NoDataPolicy, now: number): ReadingJudgement {
  const own = judge(metric, reading, noData, now);
  const all = eachSeries(metric, reading, own, noData, now);
  const phase = worst(...all.map((it) => it.phase));
  const candidates = [own, ...all].filter((it) => it.phase === phase);
  const decisive = candidates.find(({ held }) => !held) ?? candidates[0] ?? own;
  if (decisive === own) return own;
  const which = `series ${all.indexOf(decisive) + 1} of ${all.length} is ${phase}`;
  return { ...decisive, message: decisive.message === undefined ? which : `${which}: ${decisive.message}` };
}

export function judgeReading(
  metric: Metric,
  reading: ResultReading,
  { noData, policy }: { readonly noData: NoDataPolicy; readonly policy: Policy },
  now: number,
): ReadingJudgement {
  // Such a metric asks only for a 2xx status, and that is its evidence.
  const { web } = metric.provider;
  const checksStatus = web !== undefined && !web.jsonPath && conditionsOf(metric).length === 0;
  const byDefault = noData === 'hold' && checksStatus ? 'evaluate' : noData;
  const strict = judgeEverySeries(metric, reading, byDefault, now);
  if (policy.needsEvidence && policy.judgesEverySeries) return strict;

  const inForce = byDefault === 'hold' && !policy.needsEvidence ? 'evaluate' : byDefault;
  const lenient = (policy.judgesEverySeries ? judgeEverySeries : judge)(metric, reading, inForce, now);
  if (lenient.phase === strict.phase) return lenient;
  return {
    ...lenient,
    waived: `a measurement of metric '${metric.name}' would not be ${lenient.phase}: ${strict.message}`,
  };
}
