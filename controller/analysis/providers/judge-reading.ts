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

/** How a condition uses `result`, once for each use. Its length says nothing about any series. */
function usesOf(node: Node): ('first' | 'other')[] {
  if (node.kind === 'call' && node.name === 'len' && isResult(node.args[0])) return [];
  if (node.kind === 'call' && node.name === 'first' && isResult(node.args[0])) return ['first'];
  if (node.kind === 'member' && isResult(node.of) && node.key.kind === 'literal' && node.key.value === 0n)
    return ['first'];
  return isResult(node) ? ['other'] : childrenOf(node).flatMap(usesOf);
}

function readsOnlyTheFirst(metric: Metric): boolean {
  const trees = conditionsOf(metric).map(({ source }) => compileCondition(source));
  const uses = trees.flatMap((tree) => (tree.ok ? usesOf(tree.value) : []));
  return uses.length > 0 && !uses.includes('other');
}

function laterSeries(metric: Metric, reading: ResultReading, noData: NoDataPolicy, now: number): ReadingJudgement[] {
  const { result, others = [] } = reading;
  const heads = reading.heads !== undefined && readsOnlyTheFirst(metric) ? reading.heads.slice(1) : [];
  if (others.length + heads.length >= MOST_SERIES)
    throw new Error(`the reply has more than ${MOST_SERIES} series or matches to judge: ask for fewer`);
  if (heads.length === 0) return others.map((it) => ({ ...judge(metric, it, noData, now), value: it.value }));
  const list = [...(result as unknown[])];
  return heads.map((head) => {
    list[0] = head;
    // A bare null or NaN is a gap of the whole list, and was judged with it.
    return isJsonObject(head) ? judgeParts(metric, list, noData, now) : evaluateConditions(metric, list, now);
  });
}

function judgeEverySeries(metric: Metric, reading: ResultReading, noData: NoDataPolicy, now: number): ReadingJudgement {
  const all = [judge(metric, reading, noData, now), ...laterSeries(metric, reading, noData, now)];
  const phase = worst(...all.map((it) => it.phase));
  const candidates = all.filter((it) => it.phase === phase);
  const decisive = candidates.find(({ held }) => !held) ?? candidates[0] ?? { phase };
  const index = all.indexOf(decisive);
  if (index === 0) return decisive;
  const which = `series ${index + 1} of ${all.length} is ${phase}`;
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
