// The last release of Outrider, built from this repository's own history, for tests of an upgrade.
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { run, runOrThrow } from '../../hack/cluster/processes.ts';
import { cacheRoot } from '../../hack/cluster/programs.ts';
import { PROJECT_ROOT } from '../../hack/cluster/project.ts';

/** Move this on with each release. */
export const RELEASED_COMMIT = '46a1cecbcb7a12fd01c150e991b4fe73191cdb12';

const BUILD_TIMEOUT_MS = 10 * 60_000;

/** The path of the released `outrider` program. It is built once, with its own lock file, and kept in the user's cache. */
export async function releasedProgram(): Promise<string> {
  const releases = join(cacheRoot(process.env), 'releases');
  const dist = join(releases, RELEASED_COMMIT);
  const program = join(dist, 'outrider.js');
  if (existsSync(program)) return program;

  await mkdir(releases, { recursive: true });
  const checkout = await mkdtemp(`${dist}.`);
  try {
    await build(checkout);
    // A rename publishes all or nothing. It fails if another test run was faster, whose build is as good.
    await rename(join(checkout, 'dist'), dist).catch((error) => {
      if (!existsSync(program)) throw error;
    });
  } finally {
    await rm(checkout, { recursive: true, force: true });
  }
  return program;
}

async function build(checkout: string): Promise<void> {
  const env = { ...process.env, OUTRIDER_COMMIT: RELEASED_COMMIT };
  const archive = join(checkout, 'source.tar');
  const { code, stderr } = await run('git', ['archive', `--output=${archive}`, RELEASED_COMMIT], {
    cwd: PROJECT_ROOT,
    env,
  });
  if (code !== 0) {
    const hint = 'In a shallow clone, run `git fetch --unshallow`.';
    throw new Error(`Cannot read the released commit ${RELEASED_COMMIT}: ${stderr.trim()}\n${hint}`);
  }
  const options = { cwd: checkout, env, timeoutMs: BUILD_TIMEOUT_MS };
  await runOrThrow('tar', ['-xf', archive], options);
  // The package's `prepare` script builds dist/, which runs without node_modules.
  const flags = ['--include=dev', '--ignore-scripts=false', '--prefer-offline', '--no-audit', '--no-fund'];
  await runOrThrow('npm', ['ci', `--prefix=${checkout}`, ...flags], options);
}
