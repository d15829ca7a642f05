import { expect } from 'chai';
import fc from 'fast-check';
import { fuzz } from '../../../hack/fuzz/fuzz.ts';
import { type Target, TARGETS } from '../../../hack/fuzz/targets.ts';

describe('the fuzzer', function () {
  this.timeout(60_000);

  for (const [name, target] of Object.entries(TARGETS)) {
    it(`finds the properties of ${name} to hold, on input that is taken and input that is refused`, () => {
      const { failure, runs, taken } = fuzz(target, { seed: 1, runs: name === 'yaml' ? 100 : 300 });
      expect(failure).to.equal(undefined);
      expect(taken / runs).to.be.within(0.1, 0.9);
    });
  }

  it('shrinks a failure, and meets it again with the same seed and count', () => {
    const planted: Target = {
      input: fc.tuple(fc.string()),
      check: (text) => !text.includes('%') || expect.fail('planted'),
    };
    const { failure } = fuzz(planted, { seed: 2, runs: 1000 });
    expect(failure).to.include({ input: '["%"]', message: 'planted' });
    expect(fuzz(planted, { seed: 2, runs: failure!.run }).failure).to.deep.equal(failure);
  });
});
