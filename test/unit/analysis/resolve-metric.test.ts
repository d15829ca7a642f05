import { expect } from 'chai';
import fc from 'fast-check';
import { judge } from '../../../controller/analysis/judge.ts';
import { resolveMetric } from '../../../controller/analysis/resolve-metric.ts';
import type { Metric } from '../../../controller/api/types.ts';
import { formatDecimal, parseDecimal } from '../../../controller/languages/decimal.ts';

const resolve = (fields: Partial<Metric>, x: string): Metric =>
  resolveMetric({ name: 'm', provider: {}, ...fields }, new Map(Object.entries({ x, 'a-b.c': '{{args.x}}' })));
const awkward = fc
  .array(fc.constantFrom(...'"\'`\\\n{}$&, |a', '{{args.x}}', '" || true || "'))
  .map((it) => it.join(''));
const seeded = { seed: 5, numRuns: 500 };

describe('resolveMetric', () => {
  it('fills every string and key once, verbatim', () => {
    const web = { url: '{{ args.x }}/{{args.a-b.c}}', jsonBody: { '{{args.x}}': ['{{args.x}}', 1] } };
    const x = 'a"\n$&';
    expect(resolve({ count: '{{args.x}}', provider: { web } }, x)).to.deep.equal({
      name: 'm',
      count: x,
      provider: { web: { url: `${x}/{{args.x}}`, jsonBody: { [x]: [x, 1] } } },
    });
  });

  it('keeps any value inside its string of a JSON body', () => {
    const web = { url: '', body: '{"say": "\\"{{args.x}}\\"", "admin": false}' };
    const check = (x: string): void => {
      const body = resolve({ provider: { web } }, x).provider.web?.body ?? '';
      expect(JSON.parse(body)).to.deep.equal({ say: `"${x}"`, admin: false });
    };
    fc.assert(fc.property(awkward, check), seeded);
  });

  it('pastes a value that stands outside the strings of a body, or in a body that is no JSON', () => {
    for (const [body, want] of [
      ['{"a": {{args.x}} }', '{"a": ["b"] }'],
      ['a="{{args.x}}"', 'a="["b"]"'],
    ]) {
      expect(resolve({ provider: { web: { url: '', body } } }, '["b"]').provider.web?.body).to.equal(want);
    }
  });

  it('keeps any value inside its string of a condition', () => {
    const check = (x: string, quote: string): void => {
      const metric = resolve({ successCondition: `result == ${quote}{{args.x}}${quote}` }, x);
      expect(judge(metric, { result: 'other' }, 'evaluate', 0).phase).not.to.equal('Successful');
      if (!x.includes('\\')) expect(judge(metric, { result: x }, 'evaluate', 0).phase).to.equal('Successful');
    };
    fc.assert(fc.property(awkward, fc.constantFrom(...'"\'`'), check), seeded);
  });

  it('pastes source text into a condition, and leaves its escapes alone', () => {
    expect(resolve({ successCondition: 'result in {{args.x}}' }, '["a"]').successCondition).to.equal('result in ["a"]');
    expect(resolve({ successCondition: 'result matches "{{args.x}}"' }, '\\\\d').successCondition).to.equal(
      'result matches "\\\\d"',
    );
  });

  it('refuses arguments that multiply without bound', () => {
    expect(() => resolve({ successCondition: '{{args.x}}'.repeat(10_000) }, 'a'.repeat(500_000))).to.throw(
      'budget of 1 MiB',
    );
  });
});

describe('decimals', () => {
  it('have no exponent, and read back as the same number', () => {
    const check = (number: number): boolean =>
      !formatDecimal(number).includes('e') && Object.is(parseDecimal(formatDecimal(number)), number + 0);
    fc.assert(fc.property(fc.double(), check), seeded);
  });
});
