import { expect } from 'chai';
import { HEAP_MB, PAST_LIMITS } from '../../../hack/bench/parsers/past-limits.ts';
import type { ParserName } from '../../../hack/bench/parsers/readers.ts';
import { type Refusal, refusalsUnderCap } from '../../../hack/bench/parsers/refusals.ts';

describe(`input past a limit, in a heap of ${HEAP_MB} MB`, () => {
  const parsers = Object.keys(PAST_LIMITS) as ParserName[];
  let refusals: Refusal[];
  before(function () {
    this.timeout(300_000);
    refusals = refusalsUnderCap(parsers);
  });

  for (const parser of parsers) {
    for (const [name, , words] of PAST_LIMITS[parser]) {
      it(`${parser} refuses ${name}`, () => {
        const found = refusals.find((it) => it.parser === parser && it.name === name);
        expect(found ? (found.message ?? 'it was taken') : 'the process died first').to.contain(words);
      });
    }
  }
});
