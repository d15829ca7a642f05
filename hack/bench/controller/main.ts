// npm run bench: Outrider against Argo Rollouts and plain Deployments. docs/benchmarks.md has the method.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { collect, wholeNumber } from '../../../cli/commands/common/flags.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import { PROJECT_ROOT } from '../../cluster/project.ts';
import { KUBERNETES_RELEASES, NEWEST_MINOR } from '../../cluster/toolsets.ts';
import { measureActions } from './actions.ts';
import { measureCanary } from './canary.ts';
import { type ContenderName, CONTENDERS, contendersFor, type Programs } from './contenders.ts';
import { measureFleet } from './fleet.ts';
import { hasOnlyLoopback, runIsolated } from './isolation.ts';
import type { Measurement, Sizes } from './measurement.ts';
import { measureNeighbour } from './neighbour.ts';
import { measureSoak } from './soak.ts';
import { type Results, type RowName, tableOf } from './table.ts';
import { measureTakeOver } from './take-over.ts';
import { measurePlainWave, measureWave } from './wave.ts';

const CONTROLLERS: readonly ContenderName[] = ['outrider', 'tuned', 'shipped'];
const ROWS: Record<RowName, { readonly measure: Measurement; readonly of: readonly ContenderName[] }> = {
  canary: { measure: measureCanary, of: CONTROLLERS },
  wave: { measure: measureWave, of: CONTROLLERS },
  'plain-wave': { measure: measurePlainWave, of: [...CONTROLLERS, 'deployments'] },
  fleet: { measure: measureFleet, of: CONTROLLERS },
  'take-over': { measure: measureTakeOver, of: CONTROLLERS },
  neighbour: { measure: measureNeighbour, of: ['outrider'] },
  actions: { measure: measureActions, of: CONTROLLERS },
  soak: { measure: measureSoak, of: ['outrider'] },
};

interface Options extends Sizes, Programs {
  readonly rows: readonly RowName[];
  readonly contenders: readonly ContenderName[];
  readonly out: string;
  readonly resume?: boolean;
}

const atLeast = (least: number) => (text: string) => {
  if (wholeNumber(text) < least) throw new InvalidArgumentError(`Write a number from ${least}.`);
  return Number(text);
};
const ascending = (text: string): number[] => [...new Set(text.split(',').map(atLeast(2)))].sort((a, b) => a - b);
const someOf = (known: object) => (text: string) => {
  if (text.split(',').every((name) => Object.hasOwn(known, name))) return text.split(',');
  throw new InvalidArgumentError(`Write some of ${Object.keys(known).join(',')}.`);
};
/** npm runs a script in the project's folder, wherever it was typed. */
const path = (text: string): string => resolve(process.env.INIT_CWD ?? '', text);
const existing = (text: string): string => {
  if (!existsSync(path(text))) throw new InvalidArgumentError('There is no such file.');
  return path(text);
};

const command = new Command('npm run bench --')
  .option('--peer-bin <path>', "Argo Rollouts' controller", existing)
  .option('--peer-crds <folder>', "its own CRDs (default: Outrider's)", existing)
  .option('--rows <names>', 'what to measure', someOf(ROWS), Object.keys(ROWS))
  .option('--contenders <names>', 'whom to measure', someOf(CONTENDERS), Object.keys(CONTENDERS))
  .option('--rollouts <count>', 'Rollouts in a wave', atLeast(1), 500)
  .option('--replicas <count>', 'pods of each of them', atLeast(1), 2)
  .option('--fleets <counts>', 'sizes of the settled fleet', ascending, [1000, 2000, 10_000])
  .option('--peer-fleet <count>', 'the largest of them that Argo Rollouts gets', atLeast(2), 2000)
  .option('--samples <count>', 'idle promotions, and as many aborts', atLeast(1), 50)
  .option('--releases <count>', 'releases in the soak', atLeast(2), 2000)
  .option('--neighbour-releases <count>', 'releases that are timed beside each costly object', atLeast(1), 3)
  .option('--cap <seconds>', 'when to give up on a wave, a start or a release', atLeast(1), 300)
  .option('--node-flag <flag>', "for Outrider's node, such as --cpu-prof; may be repeated", collect, [])
  .option('--out <file>', 'the JSON, saved after each measurement', path, join(PROJECT_ROOT, '.cache', 'bench.json'))
  .option('--resume', 'keep what that file has, and measure only what it lacks')
  .parse();
const options = command.opts<Options>();
if (process.platform !== 'linux') command.error('The benchmark needs Linux, for its control plane and for /proc.');
if (options.peerBin !== undefined && options.peerFleet < Math.min(...options.fleets))
  command.error('--peer-fleet is below every size of --fleets.');
if (options.peerBin !== undefined && !hasOnlyLoopback()) process.exit(await runIsolated());

// JSON has no Infinity, which stands for an action that timed out.
const TIMED_OUT = 'timed out';
const readResults = (): Results =>
  (
    JSON.parse(readFileSync(options.out, 'utf8'), (_, it: unknown) => (it === TIMED_OUT ? Infinity : it)) as {
      results: Results;
    }
  ).results;
const results = options.resume && existsSync(options.out) ? readResults() : {};
const machine = {
  processor: cpus()[0]?.model,
  cores: availableParallelism(),
  gigabytes: Math.round(totalmem() / 1e9),
  node: process.version,
  kubernetes: KUBERNETES_RELEASES[NEWEST_MINOR],
};
mkdirSync(dirname(options.out), { recursive: true });

const chosen = contendersFor(options).filter(({ name }) => options.contenders.includes(name));
const jobs = options.rows.flatMap((row) =>
  chosen.filter(({ name }) => ROWS[row].of.includes(name)).map((contender) => ({ row, contender })),
);
// No target is judged against the slowest contender, so a run that is cut short loses least this way.
jobs.sort((a, b) => Number(a.contender.name === 'shipped') - Number(b.contender.name === 'shipped'));

for (const { row, contender } of jobs.filter((job) => !results[job.row]?.[job.contender.name])) {
  const [startedAt, [load]] = [performance.now(), loadavg()];
  try {
    const figures = { ...(await ROWS[row].measure(contender, options)), loadBefore: load };
    results[row] = { ...results[row], [contender.name]: figures };
    const json = JSON.stringify({ machine, results }, (_, it: unknown) => (it === Infinity ? TIMED_OUT : it), 2);
    writeFileSync(options.out, `${json}\n`);
    console.error(`${row}, ${contender.name}: measured in ${Math.round((performance.now() - startedAt) / 1000)} s`);
  } catch (error) {
    console.error(`${row}, ${contender.name}: failed: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
console.log(
  `${tableOf(results)}\n${Object.entries(machine)
    .map((it) => it.join(' '))
    .join(', ')}. JSON: ${options.out}`,
);
process.exit();
