import { expect } from 'chai';
import fc from 'fast-check';
import {
  canonicalQuantity,
  compareQuantities,
  formatQuantity,
  parseQuantity,
} from '../../../controller/api/quantity.ts';

describe('quantities', () => {
  const canonical: [name: string, written: unknown, want: string][] = [
    ['takes the largest suffix that leaves a whole number', '2000m', '2'],
    ['writes a fraction in thousandths', 0.15, '150m'],
    ['keeps to binary suffixes', '1024Mi', '1Gi'],
    ['steps down for a binary fraction', '1.5Gi', '1536Mi'],
    ['turns decimal below 1Ki', '0.5Ki', '512'],
    ['keeps an exponent, as a multiple of three', '12e2', '1200'],
    ['rounds up to a billionth', '0.0000000001', '1n'],
    ['rounds a negative away from zero', '-0.0000000001', '-1n'],
    ['caps a binary quantity at 64 bits', '16Ei', '9223372036854775807'],
    ['drops the suffix of zero', '0Gi', '0'],
    ['echoes what Kubernetes takes for canonical', '1.500', '1.500'],
  ];
  for (const [name, written, want] of canonical) it(name, () => expect(canonicalQuantity(written)).to.equal(want));

  for (const bad of [
    '',
    '100mm',
    '1K',
    '1ki',
    '1 Gi',
    '1e',
    '1e1.5',
    '0x10',
    '1e99999999',
    '9'.repeat(1001),
    true,
    null,
    NaN,
    [],
  ]) {
    it(`refuses ${typeof bad} ${String(bad).slice(0, 12)}`, () => expect(parseQuantity(bad)).to.equal(undefined));
  }

  const sameSize = (a, b) => compareQuantities(parseQuantity(a), parseQuantity(b)) === 0;

  it('compares by size', () => {
    expect(sameSize('1Ki', 1024)).to.equal(true);
    expect(sameSize('1G', '1Gi')).to.equal(false);
  });

  const scales = { n: 1e-9, m: 1e-3, '': 1, k: 1e3, G: 1e9, Ki: 2 ** 10, Gi: 2 ** 30, e2: 100, 'E-5': 1e-5 };
  const quantities = fc
    .tuple(
      fc.integer({ min: -5000, max: 5000 }),
      fc.constantFrom('', '.5', '.000', '.125'),
      fc.constantFrom(...Object.entries(scales)),
    )
    .map(([whole, fraction, [suffix, scale]]) => ({
      text: `${whole}${fraction}${suffix}`,
      size: Number(`${whole}${fraction}`) * scale,
    }));

  it('keeps its size through printing', () => {
    const property = fc.property(quantities, ({ text }) => {
      expect(sameSize(formatQuantity(parseQuantity(text)!), text)).to.equal(true);
      expect(sameSize(canonicalQuantity(text), text)).to.equal(true);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('orders as floating point does, where that can tell', () => {
    const property = fc.property(quantities, quantities, (a, b) => {
      fc.pre(Math.abs(a.size - b.size) > 3e-9 + Math.abs(a.size) * 1e-12);
      expect(compareQuantities(parseQuantity(a.text)!, parseQuantity(b.text)!)).to.equal(Math.sign(a.size - b.size));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});
