// Detects missing data inside a result, such as `{"items": []}`. Only the parts that the conditions read matter.
import { spend } from '../api/budget.ts';
import { isJsonObject } from '../api/json.ts';
import { childrenOf, type Node } from '../languages/expression/syntax.ts';
import { type Gap, gapIn, handlesGap } from './no-data.ts';

/** What each name stands for. In a predicate, `#` stands for every member of the list. */
type Scope = ReadonlyMap<string, readonly unknown[]>;

const LOGIC = new Set(['&&', '||', 'and', 'or']);

function memberOf(value: unknown, key: unknown): unknown {
  if (Array.isArray(value)) return value[Number(key)];
  return isJsonObject(value) && Object.hasOwn(value, String(key)) ? value[String(key)] : undefined;
}

/** Undefined unless the node is a plain path, such as `result.items[0]`. */
function valuesAt(node: Node | undefined, scope: Scope): readonly unknown[] | undefined {
  if (node?.kind === 'name') {
    spend(scope.get(node.name)?.length ?? 0);
    return scope.get(node.name);
  }
  if (node?.kind !== 'member' || node.key.kind !== 'literal') return undefined;
  const key = node.key.value;
  return valuesAt(node.of, scope)?.map((value) => memberOf(value, key));
}

function valuesRead(node: Node, scope: Scope): readonly unknown[] {
  const values = valuesAt(node, scope);
  if (values !== undefined) return values;
  if (node.kind === 'let' && node.name !== undefined) {
    const bound = valuesAt(node.value, scope);
    if (bound !== undefined) return valuesRead(node.body, new Map(scope).set(node.name, bound));
  }
  const [first, ...rest] = childrenOf(node);
  const lists = node.kind === 'call' && rest.length > 0 ? valuesAt(first, scope) : undefined;
  if (!lists?.some(Array.isArray)) return childrenOf(node).flatMap((child) => valuesRead(child, scope));
  for (const list of lists) spend(Array.isArray(list) ? list.length : 1);
  const inner = new Map(scope).set('#', lists.filter(Array.isArray).flat());
  return [...lists.filter((list) => gapIn(list)), ...rest.flatMap((child) => valuesRead(child, inner))];
}

function clausesOf(node: Node): Node[] {
  return node.kind === 'binary' && LOGIC.has(node.operator) ? childrenOf(node).flatMap(clausesOf) : [node];
}

/** A clause handles only what it reads: `len(result) > 0` says nothing about `result[0].Values`. */
export function nestedGap(conditions: readonly Node[], result: unknown): Gap | undefined {
  const scope = new Map([['result', [result]]]);
  const clauses = conditions.flatMap(clausesOf).map((clause) => ({ clause, values: valuesRead(clause, scope) }));
  const read = clauses.flatMap(({ values }) => values);
  const handled = (kind: Gap['kind']): Set<unknown> =>
    new Set(clauses.flatMap(({ clause, values }) => (handlesGap(clause, { kind }) ? values : [])));
  const gap = (kind: Gap['kind'], text: string): Gap => ({ kind, text });

  const empty = read.filter((value) => Array.isArray(value) && value.length === 0);
  const mayBeEmpty = empty.length === 0 ? undefined : handled('empty');
  if (empty.some((list) => !mayBeEmpty?.has(list))) return gap('empty', 'a list that the conditions read is empty');
  if (read.some(Number.isNaN) && !handled('NaN').has(NaN)) return gap('NaN', 'a value that the conditions read is NaN');
  // Replies often leave out a field that has nothing to say, so one missing field among others is no gap.
  if (read.length > 0 && read.every((value) => value == null) && handled('nil').size === 0)
    return gap('nil', 'every field that the conditions read is null or missing');
  return undefined;
}
