// npm run fuzz: see "Fuzzing" in docs/testing.md.
import { randomInt } from 'node:crypto';
import { Argument, Command, InvalidArgumentError } from 'commander';
import type { ParserName } from '../bench/parsers/readers.ts';
import { fuzz } from './fuzz.ts';
import { TARGETS } from './targets.ts';

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Write a whole number from 1 to 999999999.');
  return Number(text);
}

const command = new Command('npm run fuzz --')
  .addArgument(new Argument('[parsers...]', 'all, if none is named').choices(Object.keys(TARGETS)))
  .option('--seed <number>', 'random, if left out', wholeNumber)
  .option('--runs <number>', 'inputs for each parser', wholeNumber)
  .option('--seconds <number>', 'time for each parser: 10, unless --runs is given', wholeNumber)
  .parse();
const options = command.opts<{ seed?: number; runs?: number; seconds?: number }>();
const { seed = randomInt(1, 1e9), runs, seconds = runs === undefined ? 10 : undefined } = options;

console.log(`Seed ${seed}`);
for (const name of (command.args.length > 0 ? command.args : Object.keys(TARGETS)) as ParserName[]) {
  const { failure, slowest, ...counts } = fuzz(TARGETS[name], { seed, runs, seconds });
  if (failure === undefined) {
    console.log(`${name}: ${counts.runs} inputs passed, of which it took ${counts.taken} and refused the rest`);
    console.log(`  slowest, at ${slowest.ms.toFixed(0)} ms of CPU: ${slowest.input.slice(0, 300)}`);
  } else {
    console.log(`${name}: FAILED on ${failure.input}\n  ${failure.message}`);
    console.log(`  again: npm run fuzz -- ${name} --seed ${seed} --runs ${failure.run}`);
    process.exitCode = 1;
  }
}
