// Checks a value against a schema with ajv, and puts what ajv finds into words.
import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { isJsonObject } from '../api/json.ts';
import { nestsDeeperThan, valueAt, type Path } from '../api/paths.ts';
import type { PathSegment, Problem } from '../api/problem.ts';
import { parseQuantity } from '../api/quantity.ts';
import type { Definitions, Schema } from '../api/schema.ts';
import { didYouMean, MOST_GUESSES, showValue } from '../validation/suggest.ts';
import { newerValueHint, unknownFieldHint, type SchemaContext } from './field-hints.ts';
import { toJsonSchema } from './json-schema.ts';

export const DEEPEST_NESTING = 100;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  array: 'a list',
  boolean: 'true or false',
  integer: 'a whole number',
  number: 'a number',
  object: 'an object',
  string: 'a string',
};

const validators = new WeakMap<Definitions, WeakMap<Schema, ValidateFunction>>();

/** Compiling costs as much as thousands of checks, so it is done on first use, and once. */
function validatorFor(schema: Schema, definitions: Definitions): ValidateFunction {
  const compiled = validators.get(definitions) ?? new WeakMap<Schema, ValidateFunction>();
  validators.set(definitions, compiled);
  const validator =
    compiled.get(schema) ??
    new Ajv({
      allErrors: true,
      strict: false,
      strictNumbers: true,
      meta: false,
      validateSchema: false,
      inlineRefs: false,
      messages: false,
      code: { optimize: false },
      formats: { 'date-time': fullFormats['date-time'], quantity: (text) => parseQuantity(text) !== undefined },
    }).compile(toJsonSchema(schema, definitions));
  compiled.set(schema, validator);
  return validator;
}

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
  const validate = validatorFor(check.schema, check.definitions);
  if (validate(value)) return [];
  const problems = (validate.errors ?? []).map((error, index) => {
    const path = pathOf(error, value);
    const context = index < MOST_GUESSES ? check.context : undefined;
    return explain(error, valueAt(value, path), [...check.path, ...path], context);
  });
  // A value of the wrong type also fails `enum`. Only the first problem at a path is kept.
  return problems.filter(({ path }, index) => JSON.stringify(path) !== JSON.stringify(problems[index - 1]?.path));
}

function pathOf(error: ErrorObject, root: unknown): Path {
  const path: PathSegment[] = [];
  for (const token of error.instancePath.split('/').slice(1)) {
    path.push(Array.isArray(valueAt(root, path)) ? Number(token) : token.replaceAll('~1', '/').replaceAll('~0', '~'));
  }
  return path;
}

function explain({ keyword, params }: ErrorObject, found: unknown, path: Path, context?: SchemaContext): Problem {
  const problem = (code: string, message: string, hint?: string, at = path): Problem => ({
    severity: 'error',
    code,
    path: at,
    message,
    ...(hint !== undefined && { hint }),
  });
  const shown = showValue(found);
  switch (keyword) {
    case 'additionalProperties': {
      const at = [...path, String(params.additionalProperty)];
      return problem('UnknownField', 'unknown field', context && unknownFieldHint(at, context), at);
    }
    case 'required':
      return problem('MissingField', 'is required', undefined, [...path, String(params.missingProperty)]);
    case 'type': {
      const wanted = [params.type as string | string[]].flat().filter((type) => type !== 'null');
      const expected = wanted.map((type) => TYPE_NAMES[type]).join(' or ');
      return problem('WrongType', `expected ${expected}, found ${shown}`, typeHint(wanted, found));
    }
    case 'enum': {
      const choices = (params.allowedValues as (string | null)[]).filter((choice): choice is string => !!choice);
      const newer = context && newerValueHint(path, found, context);
      const hint = newer ?? didYouMean(String(found), choices) ?? `use one of ${choices.join(', ')}`;
      return problem('UnsupportedValue', `${shown} is not supported`, hint);
    }
    case 'format':
      return params.format === 'quantity'
        ? problem(
            'InvalidQuantity',
            `${shown} is not a quantity`,
            'write a number with an optional suffix: 250m, 2, 512Mi, 1G',
          )
        : problem('InvalidTime', `${shown} is not a time`, 'write it as 2026-01-31T12:00:00Z');
    default:
      return problem('OutOfRange', `${shown} is out of range`, `it must be ${params.comparison} ${params.limit}`);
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
