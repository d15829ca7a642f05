// A metric's measurements and conditions as numbers that can be drawn.
import { parse } from '../../controller/languages/expression/parse.ts';
import { childrenOf, type Node } from '../../controller/languages/expression/syntax.ts';
import type { MetricView } from './analysis-run-view.ts';

export interface Plot {
  /** For each measurement its numbers: one for a scalar, one a series for a vector, none for anything else. */
  readonly values: readonly (readonly number[])[];
  /** The numbers that the conditions compare the result with. */
  readonly limits: readonly number[];
}

const COMPARISONS = new Set(['<', '<=', '>', '>=', '==', '!=']);
const CONVERSIONS = new Set(['asFloat', 'asInt', 'float', 'int', 'default']);

function numberOf(node: Node): number | undefined {
  if (node.kind === 'unary' && node.operator === '-') return -(numberOf(node.operand) ?? NaN);
  if (node.kind === 'call' && CONVERSIONS.has(node.name) && node.args[0]) return numberOf(node.args[0]);
  return node.kind === 'literal' && ['number', 'bigint'].includes(typeof node.value) ? Number(node.value) : undefined;
}

/** Not `len(result)` or `result * 100`, whose limits are on another scale. */
function isResult(node: Node | undefined): boolean {
  if (node?.kind === 'member') return numberOf(node.key) !== undefined && isResult(node.of);
  if (node?.kind === 'call') return CONVERSIONS.has(node.name) && isResult(node.args[0]);
  return node?.kind === 'name' && ['result', '#'].includes(node.name);
}

function limitsIn(node: Node): number[] {
  const compares = node.kind === 'ordering' || (node.kind === 'binary' && COMPARISONS.has(node.operator));
  const children = childrenOf(node);
  if (!compares || !children.some(isResult)) return children.flatMap(limitsIn);
  return children.map((child) => numberOf(child) ?? NaN).filter(Number.isFinite);
}

function limitsOf(condition: string | undefined): number[] {
  try {
    return condition === undefined ? [] : limitsIn(parse(condition));
  } catch {
    return [];
  }
}

function numbersIn(value = ''): number[] {
  const parts = value.replace(/^\[(.*)]$/, '$1').split(',');
  const numbers = parts.map((part) => Number(part.replace(/^"(.*)"$/, '$1').trim() || NaN));
  return numbers.every(Number.isFinite) ? numbers : [];
}

export function plotOf(metric: Pick<MetricView, 'measurements' | 'successCondition' | 'failureCondition'>): Plot {
  return {
    values: metric.measurements.map(({ value }) => numbersIn(value)),
    limits: [...new Set([metric.successCondition, metric.failureCondition].flatMap(limitsOf))],
  };
}
