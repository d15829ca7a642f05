// Detects results without data (empty, null or NaN), and conditions that handle those themselves.
import { isJsonObject } from '../api/json.ts';
import { type Node, someNode } from '../languages/expression/syntax.ts';

export interface Gap {
  readonly kind: 'nil' | 'empty' | 'NaN' | 'other';
  readonly text: string;
  /** Other elements of the result do hold data. */
  readonly partial?: boolean;
}

export function gapIn(result: unknown): Gap | undefined {
  if (result == null) return { kind: 'nil', text: 'the result is null' };
  if (Number.isNaN(result)) return { kind: 'NaN', text: 'the result is NaN' };
  const members = Array.isArray(result) ? result : isJsonObject(result) ? Object.keys(result) : undefined;
  if (result === '' || (members?.length === 0 && !(result instanceof Date))) {
    return { kind: 'empty', text: 'the result is empty' };
  }
  if (!Array.isArray(result)) return undefined;

  const holes = result.filter((item) => item == null || Number.isNaN(item));
  if (holes.length === 0) return undefined;
  const [kind, word] = holes[0] == null ? (['nil', 'null'] as const) : (['NaN', 'NaN'] as const);
  if (holes.length === result.length) return { kind, text: `the result is ${word}` };
  return { kind, text: `the result is ${word} in ${holes.length} of ${result.length} values`, partial: true };
}

/** Whether the condition tests for this kind of missing data. `len(result) == 0` covers an empty list, but not NaN. */
export function handlesGap(condition: Node, { kind }: Pick<Gap, 'kind'>): boolean {
  return someNode(condition, (node) => {
    const called = node.kind === 'call' ? node.name : '';
    if (kind === 'NaN') return called === 'isNaN';
    if (node.kind === 'literal') return node.value === null || (node.value === '' && kind === 'empty');
    if (node.kind === 'list') return node.items.length === 0 && kind === 'empty';
    if (node.kind === 'binary') return node.operator === '??';
    return called === 'isNil' || called === 'default' || (called === 'len' && kind !== 'nil');
  });
}
