import { cpSync, existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join, relative, resolve } from 'node:path';
import type { ClusterAccess } from '../cluster/access.ts';
import { BROKER_VARIABLE, readAccess, startBroker } from '../cluster/broker.ts';
import { WHOLE_JOB_TIMEOUT_MS } from '../cluster/eventually.ts';
import { exitCode, findOnPath, lastLines, spawnChild, temporaryFolder } from '../cluster/processes.ts';
import { PROJECT_ROOT } from '../cluster/project.ts';

const MOCHA = join(PROJECT_ROOT, 'node_modules', 'mocha', 'bin', 'mocha.js');
const KEPT_LOGS = join(PROJECT_ROOT, '.cache', 'test-logs');
/** Cluster tests mostly wait, so more files run at once than there are cores. */
const CLUSTER_JOBS = Math.min(8, availableParallelism() + 2);
/** Flags, because mocha ignores `extends` in a config file, and with it the reporter that CI counts by. */
const CLUSTER_FLAGS = [
  '--require=./test/support/mocha-fixtures.ts',
  `--timeout=${WHOLE_JOB_TIMEOUT_MS}`,
  '--slow=60000',
];
/** The programs of the cluster tier that conda-forge lacks, and their packages. */
const DEBIAN_PACKAGES = { chromium: 'chromium', promtool: 'prometheus', ip: 'iproute2', 'nats-server': 'nats-server' };

function testFiles(path: string): string[] {
  if (!existsSync(path)) return [];
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.test.ts'));
  return names.sort().map((name) => join(path, name));
}

const isPath = (arg: string): boolean => /(^|\/)test\/|\.test\.ts$/.test(arg);

/** Those that `args` names, or else all of these tiers. */
function chosenFiles(tiers: readonly string[], args: readonly string[]): string[] {
  const named = args.filter(isPath);
  return (named.length > 0 ? named : tiers.map((tier) => join('test', tier))).flatMap((path) => {
    const files = testFiles(resolve(PROJECT_ROOT, path));
    if (files.length === 0) throw new Error(`${path} does not exist, or has no test files`);
    return files;
  });
}

/** A long file that starts last leaves the other workers idle. Size is a guess at length that needs no upkeep. */
function largestFirst(files: readonly string[]): string[] {
  return files.toSorted((left, right) => statSync(right).size - statSync(left).size);
}

interface MochaOptions {
  readonly jobs: number;
  readonly flags?: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
}

async function runMocha(files: readonly string[], args: readonly string[], options: MochaOptions): Promise<boolean> {
  const { jobs, env } = options;
  const flags = [
    `--config=${join('test', 'mocharc.json')}`,
    ...(options.flags ?? []),
    ...(files.length > 1 && jobs > 1 ? ['--parallel', `--jobs=${Math.min(jobs, files.length)}`] : []),
    // A filter may well match nothing in one tier of several.
    ...(args.length === 0 ? ['--fail-zero'] : []),
    ...args.filter((arg) => !isPath(arg)),
  ];
  const child = spawnChild(process.execPath, ['--import=tsx', MOCHA, ...flags, ...files], {
    cwd: PROJECT_ROOT,
    stdio: 'inherit',
    env: { ...process.env, AWS_EC2_METADATA_DISABLED: 'true', ...env },
  });
  return (await exitCode(child)) === 0;
}

export function runPlainTiers(tiers: readonly string[], args: readonly string[]): Promise<boolean> {
  return runMocha(chosenFiles(tiers, args), args, { jobs: availableParallelism() });
}

function keepLogs(folders: readonly string[]): void {
  rmSync(KEPT_LOGS, { recursive: true, force: true });
  for (const folder of folders) {
    const filter = (path: string): boolean => path === folder || path.endsWith('.log');
    cpSync(folder, join(KEPT_LOGS, basename(folder)), { recursive: true, filter });
  }
  if (folders.length > 0) console.error(`The shared clusters' logs are in ${relative(process.cwd(), KEPT_LOGS)}`);
}

/** `running` stands in for the shared cluster of its minor. */
export async function runOnSharedClusters(
  tier: string,
  args: readonly string[],
  running?: ClusterAccess,
): Promise<boolean> {
  const { OUTRIDER_TEST_JOBS: jobs = CLUSTER_JOBS } = process.env;
  const files = largestFirst(chosenFiles([tier], args));
  const broker = await startBroker(running);
  // Whatever a test leaves behind, even one whose worker is killed, goes with this folder.
  const scratch = temporaryFolder('tests');
  try {
    // No test may find the user's own clusters.
    const env = {
      [BROKER_VARIABLE]: broker.url,
      OUTRIDER_SCRATCH: scratch.path,
      KUBECONFIG: join(scratch.path, 'none'),
    };
    const passed = await runMocha(files, args, { jobs: Number(jobs), flags: CLUSTER_FLAGS, env });
    const casualties = broker.casualties();
    for (const log of casualties) console.error(`The shared controller died. Its log ends:\n${lastLines(log, 40)}`);
    if (!passed || casualties.length > 0) keepLogs(broker.folders);
    return passed && casualties.length === 0;
  } finally {
    await broker.stop();
    scratch.remove();
  }
}

/** Only root can install these. For anyone else, the tests that need one say what to install. */
async function installSystemPrograms(): Promise<void> {
  const missing = Object.entries(DEBIAN_PACKAGES).flatMap(([program, name]) => (findOnPath(program) ? [] : [name]));
  if (missing.length === 0 || process.getuid?.() !== 0 || findOnPath('apt-get') === undefined) return;
  await exitCode(spawnChild('bash', [join(PROJECT_ROOT, '.ci', 'install-debian'), ...missing], { stdio: 'inherit' }));
}

export async function runClusterTier(tier: 'cluster' | 'slow', args: readonly string[]): Promise<boolean> {
  if (args.length === 0) await installSystemPrograms();
  const file = process.env.OUTRIDER_TEST_CLUSTER;
  return runOnSharedClusters(tier, args, file ? readAccess(file) : undefined);
}
