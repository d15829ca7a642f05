// Every name is checked before anything runs, so that a typo cannot hide in a branch that is seldom taken.
import type { Builtin, Builtins } from './builtin.ts';
import { type Budget, fail } from './limits.ts';
import { LIST_FUNCTIONS } from './list-functions.ts';
import { NUMBER_FUNCTIONS } from './number-functions.ts';
import { compileWithin } from './pattern.ts';
import { PREDICATE_FUNCTIONS } from './predicates.ts';
import { childrenOf, type Node, type NodeOf } from './syntax.ts';
import { TEXT_FUNCTIONS } from './text-functions.ts';
import { isMethodName, TIME_FUNCTIONS } from './time-functions.ts';

const STANDARD: Builtins = { ...LIST_FUNCTIONS, ...NUMBER_FUNCTIONS, ...TEXT_FUNCTIONS, ...TIME_FUNCTIONS };

export function findFunction(name: string, extra: Builtins): Builtin | undefined {
  return [extra, STANDARD].find((functions) => Object.hasOwn(functions, name))?.[name];
}

/** `time.Now()` reads as a method, and is a call if the caller gave a function of that whole name. */
export function qualifiedCall(node: NodeOf<'method'>, extra: Builtins): NodeOf<'call'> | undefined {
  const name = node.of.kind === 'name' ? `${node.of.name}.${node.name}` : '';
  return Object.hasOwn(extra, name) ? { kind: 'call', name, args: node.args } : undefined;
}

export function checkArity(name: string, [least, most]: Builtin['arity'], given: number): void {
  if (given >= least && given <= most) return;
  const wanted = most === Infinity ? `at least ${least}` : least === most ? `${least}` : `${least} to ${most}`;
  fail(`${name} takes ${wanted} argument${wanted.endsWith('1') ? '' : 's'}, not ${given}`);
}

export function checkNames(node: Node, known: readonly string[], extra: Builtins, budget: Budget): void {
  const check = (child: Node, ...added: readonly string[]): void =>
    checkNames(child, added.length === 0 ? known : [...known, ...added], extra, budget);

  if (node.kind === 'name' && !known.includes(node.name)) {
    fail(node.name.startsWith('#') ? `${node.name} has no meaning here` : `unknown name ${node.name}`);
  } else if (node.kind === 'let') {
    check(node.value);
    check(node.body, node.name ?? '');
    return;
  } else if (node.kind === 'call') {
    const predicate = PREDICATE_FUNCTIONS.get(node.name);
    const { arity } = predicate ?? findFunction(node.name, extra) ?? fail(`unknown function ${node.name}`);
    checkArity(node.name, arity, node.args.length);
    const bound = node.name === 'reduce' ? ['#', '#index', '#acc'] : ['#', '#index'];
    node.args.forEach((arg, index) => check(arg, ...(predicate !== undefined && index === 1 ? bound : [])));
    return;
  } else if (node.kind === 'method') {
    const call = qualifiedCall(node, extra);
    if (call !== undefined) return check(call);
    if (!isMethodName(node.name)) fail(`unknown method ${node.name}`);
  } else if (node.kind === 'binary' && node.operator === 'matches') {
    if (node.right.kind === 'literal' && typeof node.right.value === 'string') compileWithin(budget, node.right.value);
  }
  for (const child of childrenOf(node)) check(child);
}
