// Do runs keep to their interval while others wait on a server that hangs? Both cases are measured in one run.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { wholeNumber } from '../../cli/commands/common/flags.ts';
import { ANALYSIS_RUNS, API_VERSION } from '../../controller/api/resources.ts';
import type { AnalysisRun } from '../../controller/api/types.ts';
import { ControllerProcess } from '../cluster/controller-process.ts';
import { eventually } from '../cluster/eventually.ts';
import { startLocalCluster } from '../cluster/local-cluster.ts';

const options = new Command('npm run bench:analysis --')
  .option('--runs <count>', 'runs in all', wholeNumber, 500)
  .option('--hung <count>', 'of those, how many meet the server that hangs', wholeNumber, 50)
  .option('--interval <seconds>', 'between the measurements of a run', wholeNumber, 10)
  .option('--rounds <count>', 'intervals to watch in each case', wholeNumber, 6)
  .parse()
  .opts<{ runs: number; hung: number; interval: number; rounds: number }>();
if (options.hung >= options.runs || options.interval === 0 || options.rounds < 2) {
  throw new Error('--hung must be below --runs, --interval above 0, and --rounds 2 or more');
}
const intervalMs = options.interval * 1000;

/** When each run asked, by its number. The first `--hung` of them are the ones that are left waiting. */
const arrivals = Array.from({ length: options.runs }, (): number[] => []);
let hanging = false;
let leftWaiting = 0;
const server = createServer((request, response) => {
  const number = Number(request.url?.slice(1));
  arrivals[number]?.push(Date.now());
  if (hanging && number < options.hung) leftWaiting++;
  else response.end('0');
});
await once(server.listen(0, '127.0.0.1'), 'listening');

function runNumbered(number: number): AnalysisRun {
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/${number}`;
  const provider = { web: { url, timeoutSeconds: 3600 } };
  const metrics = [{ name: 'rate', interval: `${options.interval}s`, successCondition: 'result < 1', provider }];
  const metadata = { name: `run-${number}`, namespace: 'default' };
  return { apiVersion: API_VERSION, kind: 'AnalysisRun', metadata, spec: { metrics } };
}

/** The gaps between the requests of the runs that are served, as multiples of the interval. */
async function watchGaps(): Promise<Record<string, number>> {
  const from = Date.now();
  await sleep(options.rounds * intervalMs);
  const to = Date.now();
  const gaps = arrivals.slice(options.hung).flatMap((times) => {
    const closed = times.flatMap((time, index) => (time >= from ? [time - (times[index - 1] ?? time)] : []));
    // A run that has stopped asking has no next request to close its gap.
    const open = to - (times.at(-1) ?? from);
    return open > intervalMs ? [...closed, open] : closed;
  });
  gaps.sort((a, b) => a - b);
  const at = (share: number): number =>
    Number(((gaps[Math.ceil(gaps.length * share) - 1] ?? NaN) / intervalMs).toFixed(3));
  return { waiting: leftWaiting, gaps: gaps.length, p50: at(0.5), p99: at(0.99), worst: at(1) };
}

const { access, client } = (await startLocalCluster({ node: false })).plane;
await ControllerProcess.start(access, client);
for (let number = 0; number < options.runs; number++) await client.create(ANALYSIS_RUNS, runNumbered(number));
await eventually('every run to measure twice', () => arrivals.every((times) => times.length >= 2), {
  timeoutMs: 600_000,
});

const calm = await watchGaps();
hanging = true;
await eventually('the runs to hang', () => leftWaiting >= options.hung, { timeoutMs: 600_000 });
const troubled = await watchGaps();

console.log(`${options.runs} runs, every ${options.interval} s. Gaps between measurements, in intervals:`);
console.table({ 'none hangs': calm, [`${options.hung} hang`]: troubled });
// Exiting removes the cluster and the controller.
process.exit();
