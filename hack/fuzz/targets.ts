// What must hold of each parser for any input. A check throws if it does not, and says whether the input was taken.
import assert from 'node:assert/strict';
import fc, { type Arbitrary } from 'fast-check';
import { parseManifests } from '../../cli/manifests/parse.ts';
import { canonicalQuantity, formatQuantity, parseQuantity } from '../../controller/api/quantity.ts';
import { parseDuration } from '../../controller/api/time.ts';
import { attempt, evaluate } from '../../controller/languages/expression/evaluate.ts';
import { Budget } from '../../controller/languages/expression/limits.ts';
import { CONDITION_FUNCTIONS } from '../../controller/languages/expression/number-functions.ts';
import { print } from '../../controller/languages/expression/print.ts';
import { toValue } from '../../controller/languages/expression/values.ts';
import { renderTemplate } from '../../controller/languages/go-template/execute.ts';
import { findMatches } from '../../controller/languages/jsonpath/find.ts';
import { JsonPathError, parseJsonPath } from '../../controller/languages/jsonpath/parse.ts';
import { countDocument } from '../../controller/languages/yaml/count.ts';
import { parseDocuments } from '../../controller/languages/yaml/documents.ts';
import { splitDocuments } from '../../controller/languages/yaml/split.ts';
import { parseSyntax } from '../../controller/languages/yaml/syntax.ts';
import { ValueReader } from '../../controller/languages/yaml/values.ts';
import { toYaml } from '../../controller/languages/yaml/write.ts';
import { MOST_TEMPLATE_STEPS } from '../../controller/notify/compose.ts';
import type { ParserName } from '../bench/parsers/readers.ts';
import * as inputs from './inputs.ts';

export interface Target {
  readonly input: Arbitrary<readonly [text: string, data?: unknown]>;
  readonly check: (text: string, data?: unknown) => boolean;
}

function checkYaml(text: string): boolean {
  const { manifests, problems } = parseManifests(text, 'f');
  const lines = text.replace(/^\ufeff/, '').split(/\r\n?|\n/);
  for (const place of [...problems.map((it) => it.position), ...manifests.map((it) => it.locate(['kind']))]) {
    const line = lines[(place?.line ?? 0) - 1];
    assert(place && line !== undefined && place.column <= line.length + 1, 'a position is outside the text');
  }
  const read = parseDocuments(text, 'f');
  for (const { value } of read.documents) {
    const again = parseDocuments(toYaml({ value }), 'f').documents[0]?.value;
    assert.deepEqual(again, JSON.parse(JSON.stringify({ value })), 'a document changes when written and read again');
  }
  if (read.problems.length > 0) return false;

  // A file is refused on this count alone, so it must never exceed what reading finds.
  for (const chunk of splitDocuments(lines.join('\n'))) {
    const budget = { values: countDocument(chunk.text).values - 1, aliased: Infinity };
    if (budget.values < 0) continue;
    const reading = (): unknown => new ValueReader(budget).read(parseSyntax(chunk.text).root);
    assert.throws(reading, { code: 'TooLarge' }, 'more values are counted than read');
  }
  return true;
}

function checkExpression(text: string, result: unknown): boolean {
  const outcome = evaluate(text, { variables: { result }, functions: CONDITION_FUNCTIONS, now: 0 });
  if (!outcome.ok) return false;
  const printed = attempt(() => print(outcome.value));
  if (printed.ok) assertNoJavaScript(printed.value, [text, result]);
  return true;
}

function checkTemplate(text: string, data: unknown): boolean {
  const context = { budget: new Budget(MOST_TEMPLATE_STEPS), now: 0 };
  const outcome = attempt(() => renderTemplate(text, toValue(data), context));
  assertNoJavaScript(outcome.ok ? outcome.value : outcome.message, [text, data]);
  return outcome.ok;
}

function assertNoJavaScript(output: string, input: unknown): void {
  const leaked = /undefined|\[object |native code|Infinity|NaN-NaN/.exec(output)?.[0];
  assert(leaked === undefined || JSON.stringify(input).includes(leaked), `JavaScript shows in ${output.slice(0, 200)}`);
}

function partsOf(value: unknown): unknown[] {
  return [value, ...(typeof value === 'object' && value !== null ? Object.values(value).flatMap(partsOf) : [])];
}

function checkJsonPath(text: string, data: unknown): boolean {
  try {
    const parts = new Set(partsOf(data));
    for (const match of findMatches(parseJsonPath(text), data)) assert(parts.has(match), 'a match is not in the reply');
    return true;
  } catch (error) {
    if (error instanceof JsonPathError) return false;
    throw error;
  }
}

const UNIT_NS: Readonly<Record<string, number>> = {
  ns: 1,
  us: 1e3,
  µs: 1e3,
  μs: 1e3,
  ms: 1e6,
  s: 1e9,
  m: 6e10,
  h: 36e11,
};

/** Against a second reading, which cuts the text at its units. */
function checkDuration(text: string): boolean {
  const pieces = text.replace(/^[-+]/, '').split(/([^\d.]+)/);
  let ns = pieces.join('') === '0' || (pieces.length > 1 && pieces.at(-1) === '') ? 0 : NaN;
  for (let at = 1; at < pieces.length; at += 2)
    ns += Number(pieces[at - 1] || NaN) * (UNIT_NS[pieces[at] ?? ''] ?? NaN);
  const ms = parseDuration(text);
  assert.equal(ms !== undefined, ns <= 2 ** 63, 'the readings disagree on whether it is a duration');
  if (ms !== undefined) assertClose(ms * 1e6, text.startsWith('-') ? -ns : ns, 0);
  return ms !== undefined;
}

function assertClose(found: number, wanted: number, slack: number): void {
  assert(Math.abs(found - wanted) <= slack + Math.abs(wanted) * 1e-12, `read ${found}, and not ${wanted}`);
}

function sizeOf(quantity: string): number {
  const [, number = '', letter = '', binary] = /^(.*?)(?:([numkKMGTPE])(i)?)?$/.exec(quantity.trim()) ?? [];
  const size = /\d/.test(number.replace(/e.*/i, '')) ? Number(number) : 0;
  if (binary === undefined) return size * 1000 ** ('num kMGTPE'.indexOf(letter || ' ') - 3);
  return Math.sign(size) * Math.min(Math.abs(size) * 1024 ** ' KMGTPE'.indexOf(letter), 2 ** 63);
}

function checkQuantity(text: string): boolean {
  const [quantity, canonical] = [parseQuantity(text), canonicalQuantity(text)];
  assert.equal(canonical === undefined, quantity === undefined);
  if (quantity === undefined) return false;
  const nanos = sizeOf(text) * 1e9;
  if (Number.isFinite(nanos)) assertClose(Number(quantity.nanos), nanos, 1);
  for (const printed of [canonical, formatQuantity(quantity)]) {
    assert.equal(parseQuantity(printed)?.nanos, quantity.nanos, `its size changes when it is printed as ${printed}`);
  }
  return true;
}

export const TARGETS: Readonly<Record<ParserName, Target>> = {
  yaml: { input: fc.tuple(inputs.yaml), check: checkYaml },
  expression: { input: fc.tuple(inputs.expression, inputs.data), check: checkExpression },
  template: { input: fc.tuple(inputs.template, inputs.data), check: checkTemplate },
  jsonpath: { input: fc.tuple(inputs.jsonPath, inputs.data), check: checkJsonPath },
  duration: { input: fc.tuple(inputs.duration), check: checkDuration },
  quantity: { input: fc.tuple(inputs.quantity), check: checkQuantity },
};
