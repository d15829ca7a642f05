import type { Builtin, Builtins, CallContext } from './builtin.ts';
import { fail } from './limits.ts';
import { CONSTANT_TIME } from './list-functions.ts';
import { checkArity, findFunction, qualifiedCall } from './names.ts';
import { applyOperator, member, slice } from './operators.ts';
import { PREDICATE_FUNCTIONS } from './predicates.ts';
import type { Node, NodeOf } from './syntax.ts';
import { methodOf } from './time-functions.ts';
import {
  asBool,
  asList,
  asNumber,
  asText,
  isList,
  isMap,
  isNil,
  isNumber,
  chargeForKey,
  typeName,
  type Value,
  wrap,
} from './values.ts';

export interface Environment extends CallContext {
  readonly variables: ReadonlyMap<string, Value>;
  readonly functions: Builtins;
}

/** The innermost name that `let` or a predicate bound. */
interface Scope {
  readonly name: string;
  readonly value: Value;
  readonly outer?: Scope;
}

export function interpret(node: Node, environment: Environment, scope?: Scope): Value {
  const { budget } = environment;
  const run = (child: Node): Value => interpret(child, environment, scope);
  budget.spend(1);
  switch (node.kind) {
    case 'literal':
      return node.value;
    case 'name':
      return (findLocal(node.name, scope) ?? { value: environment.variables.get(node.name) }).value ?? null;
    case 'list':
      return node.items.map(run);
    case 'map':
      // Of two equal keys the first wins.
      return new Map(
        node.entries.toReversed().map(([key, value]) => [chargeForKey(asText(run(key)), budget), run(value)]),
      );
    case 'unary':
      return prefix(node.operator, run(node.operand));
    case 'binary':
      return infix(node, environment, scope);
    case 'ordering': {
      let left: Value = null;
      return node.operands.every((operand, index) => {
        const [previous, operator] = [left, node.operators[index - 1]];
        left = run(operand);
        return operator === undefined || applyOperator(operator, previous, left, budget) === true;
      });
    }
    case 'conditional':
      if (!asBool(run(node.test))) return run(node.otherwise);
      return node.then === undefined ? true : run(node.then);
    case 'member':
    case 'method':
      return access(node, environment, scope) ?? null;
    case 'slice':
      return slice(run(node.of), node.from && run(node.from), node.to && run(node.to), budget);
    case 'call':
      return call(node, environment, scope);
    case 'let':
      return interpret(node.body, environment, { name: node.name ?? '', value: run(node.value), outer: scope });
  }
}

function findLocal(name: string, innermost: Scope | undefined): Scope | undefined {
  let scope = innermost;
  while (scope !== undefined && scope.name !== name) scope = scope.outer;
  return scope;
}

function prefix(operator: string, operand: Value): Value {
  if (operator === '!') return !asBool(operand);
  if (typeof operand === 'bigint') return operator === '-' ? wrap(-operand) : operand;
  return operator === '-' ? -asNumber(operand) : asNumber(operand);
}

function infix({ operator, left, right }: NodeOf<'binary'>, environment: Environment, scope?: Scope): Value {
  const run = (child: Node): Value => interpret(child, environment, scope);
  if (operator === '&&') return asBool(run(left)) && asBool(run(right));
  if (operator === '||') return asBool(run(left)) || asBool(run(right));
  if (operator === '??') {
    const value = run(left);
    return isNil(value) ? run(right) : value;
  }

  const [a, b] = [run(left), run(right)];
  // `result == "true"` can never hold for a boolean result. An error shows the mistake better than a failed
  // measurement.
  const isVariable = (node: Node): boolean => node.kind === 'name' && findLocal(node.name, scope) === undefined;
  if ((operator === '==' || operator === '!=') && (isVariable(left) || isVariable(right))) {
    const comparable = a === null || b === null || (isNumber(a) && isNumber(b)) || typeName(a) === typeName(b);
    if (!comparable) fail(`mismatched types: ${typeName(a)} ${operator} ${typeName(b)}`);
  }
  return applyOperator(operator, a, b, environment.budget);
}

/** Undefined once a `?.` has met nil, which skips the rest of the chain. */
function access(node: Node, environment: Environment, scope?: Scope): Value | undefined {
  const run = (child: Node): Value => interpret(child, environment, scope);
  if (node.kind !== 'member' && node.kind !== 'method') return run(node);
  const qualified = node.kind === 'method' ? qualifiedCall(node, environment.functions) : undefined;
  if (qualified !== undefined) return run(qualified);

  environment.budget.spend(1);
  const of = access(node.of, environment, scope);
  if (of === undefined || (isNil(of) && node.optional)) return undefined;
  if (node.kind === 'member') return member(of, chargeForKey(run(node.key), environment.budget));
  return invoke(node.name, methodOf(of, node.name), node.args.map(run), environment);
}

function call({ name, args }: NodeOf<'call'>, environment: Environment, scope?: Scope): Value {
  const run = (child: Node): Value => interpret(child, environment, scope);
  const predicateFunction = PREDICATE_FUNCTIONS.get(name);
  if (predicateFunction === undefined) {
    const builtin = findFunction(name, environment.functions) ?? fail(`unknown function ${name}`);
    return invoke(name, builtin, args.map(run), environment);
  }
  const [collection, predicate, third] = args;
  const each = (item: Value, index: number, accumulator?: Value): Value => {
    environment.budget.spend(1);
    if (predicate === undefined) return item;
    const outer = accumulator === undefined ? scope : { name: '#acc', value: accumulator, outer: scope };
    const indexed = { name: '#index', value: BigInt(index), outer };
    return interpret(predicate, environment, { name: '#', value: item, outer: indexed });
  };
  return predicateFunction.run(asList(collection && run(collection)), each, environment.budget, third && run(third));
}

function invoke(name: string, builtin: Builtin, args: readonly Value[], environment: Environment): Value {
  checkArity(name, builtin.arity, args.length);
  for (const arg of args) {
    if (typeof arg === 'string') environment.budget.spendOnText(arg.length);
    else if (!CONSTANT_TIME.has(name)) environment.budget.spend(isList(arg) ? arg.length : isMap(arg) ? arg.size : 0);
  }
  return builtin.run(args, environment);
}
