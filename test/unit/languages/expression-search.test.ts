import { expect } from 'chai';
import fc from 'fast-check';
import { Budget } from '../../../controller/languages/expression/limits.ts';
import { indexOf, lastIndexOf, replaceEach, split } from '../../../controller/languages/expression/search.ts';

describe('searching text', () => {
  // Long runs, so that parts overlap themselves and are too long to be left to JavaScript.
  const unit = fc.constantFrom('a', 'b', '😀', 'a'.repeat(17), 'ab'.repeat(9));
  const [texts, parts] = [fc.string({ unit, maxLength: 12 }), fc.string({ unit, maxLength: 3 })];
  const holds = (check: (text: string, part: string) => void): void =>
    fc.assert(fc.property(texts, parts, check), { seed: 1, numRuns: 1000 });

  it('finds what JavaScript finds', () => {
    holds((text, part) => {
      expect([indexOf(text, part), lastIndexOf(text, part)]).to.deep.equal([
        text.indexOf(part),
        text.lastIndexOf(part),
      ]);
    });
  });

  it('splits where JavaScript splits, but never inside a character', () => {
    holds((text, part) => {
      expect(split(text, part, new Budget())).to.deep.equal(part === '' ? [...text] : text.split(part));
    });
  });

  it('replaces what JavaScript replaces', () => {
    holds((text, part) => {
      const [pattern, marked] = [new RegExp(part, 'gu'), (found: string): string => `<${found}>`];
      expect(replaceEach(text, pattern, marked, new Budget())).to.equal(text.replace(pattern, marked));
    });
  });
});
