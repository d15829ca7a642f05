import { execFileSync } from 'node:child_process';
import { expect } from 'chai';
import fc from 'fast-check';
import { evaluate, type Evaluation } from '../../../controller/languages/expression/evaluate.ts';
import { interpret } from '../../../controller/languages/expression/interpret.ts';
import { Budget } from '../../../controller/languages/expression/limits.ts';
import { LIST_FUNCTIONS } from '../../../controller/languages/expression/list-functions.ts';
import { CONDITION_FUNCTIONS, NUMBER_FUNCTIONS } from '../../../controller/languages/expression/number-functions.ts';
import { parse } from '../../../controller/languages/expression/parse.ts';
import { PREDICATE_FUNCTIONS } from '../../../controller/languages/expression/predicates.ts';
import { TEXT_FUNCTIONS } from '../../../controller/languages/expression/text-functions.ts';
import { TIME_FUNCTIONS } from '../../../controller/languages/expression/time-functions.ts';

const run = (source: string, result: unknown = null): Evaluation<unknown> =>
  evaluate(source, { variables: { result }, functions: CONDITION_FUNCTIONS, now: 0 });
const seeded = { seed: 5, numRuns: Number(process.env.OUTRIDER_FUZZ_RUNS ?? 2000) };

describe('the limits of expressions', () => {
  const [deep, steps] = ['nested more than 200 levels deep', 'takes more than 1000000 steps'];
  const doubled = 'reduce(1..60, [#acc, #acc], 1)';
  const hostile: [source: string, refusal: string][] = [
    [' '.repeat(16_385), 'longer than 16384 characters'],
    ...['(', '[', '-', '!', '{a:', 'len(', '2**', '1;', 'true?1:', 'if '].map((it): [string, string] => [
      it.repeat(2000),
      deep,
    ]),
    ...['+1', '.a', '|abs()'].map((it): [string, string] => [`result${it.repeat(2000)}`, deep]),
    ['string(reduce(1..5000, [#acc], 1))', deep],
    ['fromJSON(repeat("[", 5000) + repeat("]", 5000))', deep],
    ['0..1e15', steps],
    [`true${Array.from({ length: 150 }, (_, at) => ` || "" matches "a{1000}${at}"`).join('')}`, steps],
    ['map(1..2000, 1..2000)', steps],
    ['all(1..999, all(1..999, all(1..999, true)))', steps],
    ['repeat("a", 1e12)', steps],
    ['reduce(1..60, #acc + #acc, "a")', steps],
    ['reduce(1..60, concat(#acc, #acc), [1])', steps],
    ['let a = repeat("a", 1e5); replace(a, "a", a)', steps],
    ['let a = repeat("a", 1e5); join(map(1..1e5, a))', steps],
    ['split(repeat("a", 5e6), "")', steps],
    ['uniq(1..100000)', steps],
    ['map(1..1e5, timezone("Europe/Zurich"))', steps],
    ...['string', 'toJSON', 'flatten', 'max'].map((it): [string, string] => [`${it}(${doubled})`, steps]),
    [`${doubled} == ${doubled}`, steps],
    ['repeat("a", 1e6) matches "(a|aa){500}b"', steps],
    ['"a" matches repeat("a", 2000)', 'the regular expression is longer than 1024 characters'],
    ['"a" matches repeat("a{1000}", 20)', 'the regular expression repeats too much'],
  ];

  it('refuses each oversized input within a heap of 128 MB', () => {
    const module = new URL('../../../controller/languages/expression/evaluate.ts', import.meta.url).href;
    const script = `
      import { readFileSync } from 'node:fs';
      import { evaluate } from ${JSON.stringify(module)};
      const sources = JSON.parse(readFileSync(0, 'utf8'));
      console.log(JSON.stringify(sources.map((it) => evaluate(it, { variables: { result: 1 }, now: 0 }).message)));`;
    const args = ['--max-old-space-size=128', '--import=tsx', '--input-type=module', '--eval', script];
    const output = execFileSync(process.execPath, args, { input: JSON.stringify(hostile.map(([source]) => source)) });
    const label = (messages: string[]): string[] => messages.map((it, at) => `${hostile[at]?.[0].slice(0, 50)}: ${it}`);
    expect(label(JSON.parse(output.toString()))).to.deep.equal(label(hostile.map(([, refusal]) => refusal)));
  }).timeout(60_000);

  it('refuses a result that is nested too deeply', () => {
    expect(run('true', JSON.parse('['.repeat(201) + ']'.repeat(201)))).to.deep.equal({ ok: false, message: deep });
  });

  it('matches without backtracking', () => {
    expect(run('result matches "^(a+)+$"', `${'a'.repeat(5000)}!`)).to.deep.equal({ ok: true, value: false });
  });

  it('has room for a range query of 100,000 points', () => {
    expect(run('all(result, # < 1) && mean(result) < 1', new Array(100_000).fill(0.5))).to.include({ value: true });
  });

  it('has room for ordinary Unicode classes, and for ranges that ignore case', () => {
    expect(run('"a" matches "a" && result matches `(?i)^[а-я]+ \\p{Greek}\\pN$`', 'Да λ1')).to.deep.equal({
      ok: true,
      value: true,
    });
  });

  it('has room for one pattern of any classes', () => {
    expect(run('"a" matches "(?i)" + repeat(`[b-\\x{1ffff}]`, 17)')).to.deep.equal({ ok: true, value: false });
  });

  it('takes ten times the steps for ten times the input', () => {
    const stepsFor = (size: number): number => {
      let spent = 0;
      const budget = Object.assign(new Budget(), { spend: (steps: number) => void (spent += steps) });
      const variables = new Map([['result', new Array<number>(size).fill(0.5)]]);
      interpret(parse('all(result, # <= result[0] && #index < len(result))'), {
        variables,
        functions: {},
        now: 0,
        budget,
      });
      return spent;
    };
    expect(stepsFor(10_000) / stepsFor(1000)).to.be.within(9.9, 10);
  });
});

describe('expressions under fuzzing', () => {
  const functions = [
    ...Object.keys({
      ...LIST_FUNCTIONS,
      ...NUMBER_FUNCTIONS,
      ...TEXT_FUNCTIONS,
      ...TIME_FUNCTIONS,
      ...CONDITION_FUNCTIONS,
    }),
    ...PREDICATE_FUNCTIONS.keys(),
  ];
  const operators = '+ - * / % ** .. == != < >= && || ?? in matches contains'.split(' ');
  const methods = 'Add AddDate Format In Round String Sub Truncate Unix UnixNano YearDay Hours'.split(' ');
  const leaves = [
    ...'result # nil true 0 -1 3 9223372036854775807 0.5 1e300 (0/0) (1/0) "" "a" "(" "2006" [] [1,2] {} {a:1}'.split(
      ' ',
    ),
    ...['now()', 'duration("2000000h")', 'duration("1ns")', 'timezone("Asia/Tokyo")'],
  ];
  const { expression } = fc.letrec<{ expression: string }>((tie) => {
    const inner = tie('expression');
    const list = fc.array(inner, { maxLength: 3 }).map((items) => items.join(', '));
    return {
      expression: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(...leaves),
        fc.tuple(inner, fc.constantFrom(...operators), inner).map((parts) => `(${parts.join(' ')})`),
        fc.tuple(fc.constantFrom(...functions), list).map(([name, args]) => `${name}(${args})`),
        fc.tuple(inner, fc.constantFrom(...methods), list).map(([of, name, args]) => `(${of}).${name}(${args})`),
        fc.tuple(inner, inner, fc.constantFrom('', ':')).map(([of, key, colon]) => `(${of})[${key}${colon}]`),
      ),
    };
  });
  // Anything but a value or a refusal would be thrown.
  const answers = (source: string, result?: unknown): boolean => {
    const outcome = run(source, result);
    return outcome.ok ? outcome.value !== undefined : outcome.message !== '';
  };

  it('spells infinity in a refusal as it prints it', () => {
    expect(run('int(1 / 0)')).to.have.property('message').that.contains('+Inf does not fit an integer');
  });

  it('answers any well-formed expression on any result', () => {
    fc.assert(fc.property(expression, fc.jsonValue({ maxDepth: 2 }), answers), seeded);
  }).timeout(0);

  it('answers any jumble of tokens and characters', () => {
    const piece = fc.oneof(
      fc.constantFrom(...leaves, ...operators, ...'()[]{},.?:;|\\"\'`', ' let ', ' not ', ' if ', '/*'),
      fc.string({ unit: 'binary', maxLength: 2 }),
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => answers(pieces.join(''))),
      seeded,
    );
  }).timeout(0);

  it('reads back any string and any number that it is given as a literal', () => {
    const value = fc.oneof(fc.string({ unit: 'grapheme' }), fc.double({ noNaN: true, noDefaultInfinity: true }));
    const literal = (it: string | number): string => (typeof it === 'string' ? JSON.stringify(it) : it.toExponential());
    fc.assert(
      fc.property(value, (it) => void expect(run(`result == ${literal(it)}`, it)).to.include({ value: true })),
      seeded,
    );
  }).timeout(0);

  it('gives arithmetic the precedence that it has in JavaScript', () => {
    const term = fc.tuple(fc.constantFrom('+', '-', '*', '/'), fc.integer({ min: 1, max: 99 }));
    const check = (terms: [string, number][]): void => {
      const source = `1${terms.map(([operator, number]) => ` ${operator} ${number}.5`).join('')} + 0.5`;
      expect(run(source)).to.deep.equal({ ok: true, value: new Function(`return ${source}`)() });
    };
    fc.assert(fc.property(fc.array(term, { maxLength: 8 }), check), seeded);
  }).timeout(0);
});
