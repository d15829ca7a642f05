// Each parser as the product calls it.
import { decodeManifests } from '../../../cli/manifests/read.ts';
import { canonicalQuantity } from '../../../controller/api/quantity.ts';
import { parseDuration } from '../../../controller/api/time.ts';
import { tryJson } from '../../../controller/clients/http/replies.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import { attempt, evaluate, type Evaluation } from '../../../controller/languages/expression/evaluate.ts';
import { Budget } from '../../../controller/languages/expression/limits.ts';
import { CONDITION_FUNCTIONS } from '../../../controller/languages/expression/number-functions.ts';
import { toValue } from '../../../controller/languages/expression/values.ts';
import { renderTemplate } from '../../../controller/languages/go-template/execute.ts';
import { findMatches } from '../../../controller/languages/jsonpath/find.ts';
import { parseJsonPath } from '../../../controller/languages/jsonpath/parse.ts';
import { MOST_TEMPLATE_STEPS } from '../../../controller/notify/compose.ts';

/** Gives the refusal, or undefined if the text was taken. `data` is the JSON that the text is applied to. */
type Reader = (text: string, data?: string) => string | undefined;

const refusalIn = (outcome: Evaluation<unknown>): string | undefined => (outcome.ok ? undefined : outcome.message);

export const READERS = {
  yaml: (text) =>
    decodeManifests(Buffer.from(text), 'f').problems.findLast(
      (it) => it.severity === 'error' && it.code !== 'NotAnObject',
    )?.message,
  expression: (text, data = 'null') => {
    return refusalIn(evaluate(text, { variables: { result: tryJson(data) }, functions: CONDITION_FUNCTIONS, now: 0 }));
  },
  template: (text, data = 'null') => {
    const context = { budget: new Budget(MOST_TEMPLATE_STEPS), now: 0 };
    return refusalIn(attempt(() => renderTemplate(text, toValue(tryJson(data)), context)));
  },
  jsonpath: (text, data = '{}') => {
    try {
      findMatches(parseJsonPath(text), tryJson(data));
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  },
  duration: (text) => (parseDuration(text) === undefined ? 'not a duration' : undefined),
  quantity: (text) => (canonicalQuantity(text) === undefined ? 'not a quantity' : undefined),
} satisfies Record<string, Reader>;

export type ParserName = keyof typeof READERS;
export type Input = string | readonly [text: string, data: string];

export function read(parser: ParserName, input: Input): string | undefined {
  const reader: Reader = READERS[parser];
  return typeof input === 'string' ? reader(input) : reader(...input);
}

/** Processor time, which other work on the machine disturbs less than it does the clock. */
export function cpuMs(work: () => void): number {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

export const joined = (count: number, each: (index: number) => string, between = ''): string =>
  Array.from({ length: count }, (_, index) => each(index)).join(between);
