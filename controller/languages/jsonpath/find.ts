import { spend } from '../../api/budget.ts';
import { isJsonObject } from '../../api/json.ts';
import { type Comparison, JsonPathError, type Operand, type Path, type Step } from './parse.ts';

/** Values visited by one search. */
export const MOST_STEPS = 1_000_000;
const CHARACTERS_PER_STEP = 64;

type Values = readonly unknown[];

/** All matches, in kubectl's order. Throws if a field is in none of the values that it is looked for in. */
export function findMatches(path: Path, document: unknown): Values {
  return new Search().follow(path, [document], true);
}

function fail(message: string): never {
  throw new JsonPathError(message);
}

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'a list' : isJsonObject(value) ? 'an object' : `a ${typeof value}`;
}

function listOf(value: unknown): Values {
  return Array.isArray(value) ? value : fail(`${typeOf(value)} is not a list`);
}

function elementsOf(list: Values, step: Extract<Step, { kind: 'index' | 'slice' }>): Values {
  const { length } = list;
  const position = (index: number, last: number): number => {
    const at = index < 0 ? index + length : index;
    return at >= 0 && at <= last ? at : fail(`array index out of bounds: index ${index}, length ${length}`);
  };
  if (step.kind === 'index') return [list[position(step.index, length - 1)]];
  const [start, end] = [position(step.start ?? 0, length), position(step.end ?? length, length)];
  if (start > end) fail(`starting index ${start} is greater than ending index ${end}`);
  return Array.from({ length: Math.ceil((end - start) / step.step) }, (_, index) => list[start + index * step.step]);
}

function holds(left: unknown, operator: Comparison, right: unknown): boolean {
  const isOrdered = typeof left === 'number' || typeof left === 'string';
  if (typeof left !== typeof right || !(isOrdered || (typeof left === 'boolean' && /^[=!]/.test(operator)))) {
    fail(`cannot compare ${typeOf(left)} with ${typeOf(right)} by ${operator}`);
  }
  if (left === right) return operator !== '!=' && operator.endsWith('=');
  return operator === '!=' || operator.startsWith((left as number) < (right as number) ? '<' : '>');
}

class Search {
  private steps = 0;

  /** Inside a filter a missing field is no failure: that element does not match. */
  follow(path: Path, from: Values, strict: boolean): Values {
    let values = from;
    for (const step of path) {
      if (values.length === 0) break;
      this.spend(values.length);
      values = this.apply(step, values, strict);
    }
    return values;
  }

  private apply(step: Step, values: Values, strict: boolean): Values {
    switch (step.kind) {
      case 'field': {
        const { name } = step;
        const found = values.flatMap((value) =>
          isJsonObject(value) && Object.hasOwn(value, name) ? [value[name]] : [],
        );
        return strict && found.length === 0 ? fail(`${name} is not found`) : found;
      }
      case 'wildcard':
        return values.flatMap((value) => this.childrenOf(value));
      case 'descend':
        return this.collectionsIn(values);
      case 'index':
      case 'slice':
        return values.flatMap((value) => (value === null ? [] : this.counted(elementsOf(listOf(value), step))));
      case 'union':
        return step.paths.flatMap((path) => this.follow(path, values, strict));
      default:
        return values.flatMap((value) => this.counted(listOf(value)).filter((item) => this.passes(step, item)));
    }
  }

  /** An object's members come in the order of their names, so that the first match is always the same. */
  private childrenOf(value: unknown): Values {
    if (Array.isArray(value)) return this.counted(value);
    if (!isJsonObject(value)) return [];
    const keys = this.counted(Object.keys(value));
    // Sorting reads the names.
    for (const key of keys) this.spend(Math.floor(key.length / CHARACTERS_PER_STEP));
    return keys.toSorted().map((key) => value[key]);
  }

  /** Every non-empty list and object, parents before their children. */
  private collectionsIn(values: Values): Values {
    const holders: unknown[] = [];
    const waiting = values.toReversed();
    while (waiting.length > 0) {
      const value = waiting.pop();
      const children = this.childrenOf(value);
      if (children.length > 0) holders.push(value);
      for (const child of children.toReversed()) waiting.push(child);
    }
    return holders;
  }

  private passes(filter: Extract<Step, { kind: 'exists' | 'compare' }>, item: unknown): boolean {
    if (filter.kind === 'exists') return this.follow(filter.path, [item], false).length > 0;
    const [left, right] = [this.valueOf(filter.left, item), this.valueOf(filter.right, item)];
    if (typeof left === 'string') this.spend(left.length / CHARACTERS_PER_STEP);
    return left != null && right != null && holds(left, filter.operator, right);
  }

  private valueOf(operand: Operand, item: unknown): unknown {
    if ('literal' in operand) return operand.literal;
    const values = this.follow(operand.path, [item], false);
    return values.length > 1 ? fail('can only compare one element at a time') : values[0];
  }

  private counted<Item>(items: readonly Item[]): readonly Item[] {
    this.spend(items.length);
    return items;
  }

  private spend(steps: number): void {
    spend(steps);
    this.steps += steps;
    if (this.steps > MOST_STEPS) fail(`the search takes more than ${MOST_STEPS} steps`);
  }
}
