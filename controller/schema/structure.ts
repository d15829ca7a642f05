// Checks a value against a schema, and puts what is wrong into words.
import { isJsonObject } from '../api/json.ts';
import { nestsDeeperThan, valueAt, type Path } from '../api/paths.ts';
import type { Problem } from '../api/problem.ts';
import type { Definitions, Schema } from '../api/schema.ts';
import { didYouMean, MOST_GUESSES, showValue } from '../validation/suggest.ts';
import { newerValueHint, unknownFieldHint, type SchemaContext } from './field-hints.ts';
import { findViolations, type Violation } from './violations.ts';

export const DEEPEST_NESTING = 100;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  array: 'a list',
  boolean: 'true or false',
  integer: 'a whole number',
  number: 'a number',
  object: 'an object',
  string: 'a string',
};

export function nestingProblems(value: unknown, path: Path): Problem[] {
  if (!nestsDeeperThan(value, DEEPEST_NESTING)) return [];
  return [{ severity: 'error', code: 'TooDeep', path, message: `nests more than ${DEEPEST_NESTING} levels deep` }];
}

interface StructureCheck {
  readonly schema: Schema;
  readonly definitions: Definitions;
  /** Where the value is in its object. */
  readonly path: Path;
  readonly context: SchemaContext;
}

/** The value must be without null members. */
export function checkStructure(value: unknown, check: StructureCheck): Problem[] {
  return findViolations(value, check.schema, check.definitions).map((violation, index) => {
    const context = index < MOST_GUESSES ? check.context : undefined;
    return explain(violation, valueAt(value, violation.path), [...check.path, ...violation.path], context);
  });
}

function explain(violation: Violation, found: unknown, path: Path, context?: SchemaContext): Problem {
  const problem = (code: string, message: string, hint?: string): Problem => ({
    severity: 'error',
    code,
    path,
    message,
    ...(hint !== undefined && { hint }),
  });
  switch (violation.kind) {
    case 'unknown':
      return problem('UnknownField', 'unknown field', context && unknownFieldHint(path, context));
    case 'missing':
      return problem('MissingField', 'is required');
    case 'type': {
      const wanted = violation.wanted.filter((type) => type !== 'null');
      const expected = wanted.map((type) => TYPE_NAMES[type]).join(' or ');
      return problem('WrongType', `expected ${expected}, found ${showValue(found)}`, typeHint(wanted, found));
    }
    case 'enum': {
      const choices = violation.choices.filter((choice): choice is string => !!choice);
      const newer = context && newerValueHint(path, found, context);
      const hint = newer ?? didYouMean(String(found), choices) ?? `use one of ${choices.join(', ')}`;
      return problem('UnsupportedValue', `${showValue(found)} is not supported`, hint);
    }
    case 'quantity': {
      const hint = 'write a number with an optional suffix: 250m, 2, 512Mi, 1G';
      return problem('InvalidQuantity', `${showValue(found)} is not a quantity`, hint);
    }
    case 'date-time':
      return problem('InvalidTime', `${showValue(found)} is not a time`, 'write it as 2026-01-31T12:00:00Z');
    case 'range':
      return problem('OutOfRange', `${showValue(found)} is out of range`, `it must be ${violation.bound}`);
  }
}

function typeHint(wanted: readonly string[], found: unknown): string | undefined {
  if (found === null) return 'remove the empty entry';
  if (wanted.includes('array')) return isJsonObject(found) ? 'start each entry with "- "' : 'put it in [ ]';
  if (wanted.includes('object')) return Array.isArray(found) ? 'write key: value pairs, without "- "' : undefined;
  if (typeof found === 'object') return undefined;
  if (typeof found !== 'string') return wanted.includes('string') ? 'put it in quotes' : undefined;
  return (wanted.includes('boolean') ? /^(true|false)$/i : /^-?\d+$/).test(found) ? 'remove the quotes' : undefined;
}
