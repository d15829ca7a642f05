// npm run bench:parsers [-- PARSER...]: how cost grows with size, and what a refusal costs. See docs/benchmarks.md.
import { SHAPES } from './growth.ts';
import { HEAP_MB, PAST_LIMITS } from './past-limits.ts';
import { cpuMs, type Input, type ParserName, read, READERS } from './readers.ts';
import { refusalsUnderCap } from './refusals.ts';

const ROUNDS = 9;
const LEAST_BATCH_MS = 40;

/** Gives a function that measures one reading, from a batch long enough for the processor's clock. */
function meter(parser: ParserName, input: Input): () => number {
  const refusal = read(parser, input);
  if (refusal !== undefined) throw new Error(`${parser} refused input that is within its limits: ${refusal}`);
  let repeats = 1;
  const batch = (): void => {
    for (let done = 0; done < repeats; done++) read(parser, input);
  };
  while (cpuMs(batch) < LEAST_BATCH_MS) repeats *= 2;
  return () => cpuMs(batch) / repeats;
}

function parserNamed(name: string): ParserName {
  if (Object.hasOwn(READERS, name)) return name as ParserName;
  console.error(`"${name}" is not a parser: choose from ${Object.keys(READERS).join(', ')}`);
  process.exit(2);
}

const parsers = (process.argv.length > 2 ? process.argv.slice(2) : Object.keys(READERS)).map(parserNamed);

console.log('| Parser | Usual size | CPU ms at 1× | At 10× | Ratio |\n|---|---|--:|--:|--:|');
for (const parser of parsers) {
  for (const [name, usual, input] of SHAPES[parser]) {
    const [small, large] = [meter(parser, input(usual)), meter(parser, input(10 * usual))];
    let [once, tenfold] = [Infinity, Infinity];
    // In turns, so that a busy moment falls on both.
    for (let round = 0; round < ROUNDS; round++)
      [once, tenfold] = [Math.min(once, small()), Math.min(tenfold, large())];
    const costs = [once, tenfold].map((ms) => Number(ms.toPrecision(2))).join(' | ');
    console.log(`| ${parser} | ${usual.toLocaleString('en')} ${name} | ${costs} | ${(tenfold / once).toFixed(1)} |`);
  }
}

console.log(`\n| Parser | Past a limit, in a heap of ${HEAP_MB} MB | CPU ms | Refusal |\n|---|---|--:|---|`);
const refusals = refusalsUnderCap(parsers);
for (const { parser, name, ms, message = 'NOT REFUSED' } of refusals) {
  console.log(`| ${parser} | ${name} | ${ms.toFixed(0)} | ${message} |`);
}
const refused = refusals.filter(({ message }) => message !== undefined);
if (refused.length < parsers.flatMap((parser) => PAST_LIMITS[parser]).length) process.exitCode = 1;
