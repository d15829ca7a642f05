// npm run sim -- [--histories N] [--seed FIRST] [--jobs N] [--trace] [--config | --groups]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { parseArgs } from 'node:util';

const MOST_FAILURES = 10;
const { values } = parseArgs({
  options: {
    histories: { type: 'string' },
    seed: { type: 'string', default: '1' },
    jobs: { type: 'string', default: '1' },
    trace: { type: 'boolean' },
    config: { type: 'boolean' },
    groups: { type: 'boolean' },
  },
});
const family = ['config', 'groups'].find((name) => values[name]);
const { failureOf, historyOf, play } = await import(`./${family ?? 'world'}/history.ts`);
const [first, count, jobs] = [values.seed, values.histories ?? (values.trace ? 1 : 1000), values.jobs].map(Number);
if (![first, count, jobs].every((number) => Number.isInteger(number) && number > 0)) {
  console.error('--seed, --histories and --jobs take a whole number above 0');
  process.exit(1);
}

async function playHere() {
  let [passed, failed] = [0, 0];
  for (let seed = first; seed < first + count && failed < MOST_FAILURES; seed++) {
    const failure = await failureOf(seed);
    if (failure === undefined) passed++;
    else failed++;
    if (failure !== undefined) console.log(failure.report);
    if (values.trace)
      await play({ ...historyOf(seed), ...(failure && { events: failure.events }) }, { trace: console.log });
    if ((passed + failed) % 5000 === 0) console.error(`seeds ${first} to ${seed} played`);
  }
  return { passed, failed };
}

async function playInChild(from, until) {
  const flags = family ? [`--${family}`] : [];
  const child = fork(import.meta.filename, ['--seed', from, '--histories', until - from, ...flags], {
    execArgv: ['--import=tsx'],
  });
  // A child that dies without a count is a failure.
  let counts = { passed: 0, failed: 1 };
  child.on('message', (message) => (counts = message));
  await once(child, 'close');
  return counts;
}

const shares = values.trace ? 1 : Math.min(jobs, count);
const startOf = (share) => first + Math.floor((share * count) / shares);
const results = await Promise.all(
  shares === 1 ? [playHere()] : Array.from({ length: shares }, (_, at) => playInChild(startOf(at), startOf(at + 1))),
);
const [passed, failed] = ['passed', 'failed'].map((key) => results.reduce((sum, result) => sum + result[key], 0));
if (process.send) process.send({ passed, failed });
else console.log(`${passed} passed, ${failed} failed`);
process.exitCode = Number(failed > 0);
