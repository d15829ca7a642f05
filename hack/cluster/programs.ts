// Finds outside programs: in the user's folder, in our cache, through conda, or from their makers.
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { download, type ProgressOutput } from './download.ts';
import { eventually } from './eventually.ts';
import { atExit, findOnPath, isAlive, run, runOrThrow } from './processes.ts';
import type { Platform, Toolset } from './toolsets.ts';

export interface Host {
  readonly env: NodeJS.ProcessEnv;
  readonly platform: Platform;
  readonly output: ProgressOutput;
}

const THIS_HOST: Host = {
  env: process.env,
  platform: { os: process.platform, arch: process.arch === 'x64' ? 'amd64' : process.arch },
  output: process.stderr,
};
const INSTALL_TIMEOUT_MS = 60 * 60_000;

const folderName = (tools: Toolset): string => `${tools.name}-${tools.version}`;
const holdsAll = (folder: string, tools: Toolset): boolean =>
  tools.programs.every((it) => existsSync(join(folder, it)));
const condaArguments = (prefix: string, tools: Toolset): string[] => [
  ...['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'],
  ...tools.conda,
];

export function cacheRoot(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CACHE_HOME || join(env.HOME ?? homedir(), '.cache'), 'outrider');
}

const cacheFolder = ({ env }: Host): string => join(cacheRoot(env), 'programs');

async function inUserFolder(tools: Toolset, { env }: Host): Promise<string | undefined> {
  if (!env.OUTRIDER_PROGRAMS) return undefined;
  const root = resolve(env.OUTRIDER_PROGRAMS);
  const bases = [join(root, folderName(tools)), join(root, tools.version), root];
  for (const folder of bases.flatMap((base) => [join(base, 'bin'), base])) {
    if (!holdsAll(folder, tools)) continue;
    const check = tools.versionCheck;
    if (!check || (await run(join(folder, check.program), check.args)).stdout.includes(check.prints)) return folder;
  }
  return undefined;
}

function whatToInstall(tools: Toolset, host: Host, cause: string): Error {
  const { os, arch } = host.platform;
  const target = join(cacheFolder(host), folderName(tools));
  const urls = tools.downloads?.(host.platform)?.map((it) => `      ${it.url}`) ?? [];
  return new Error(
    [
      `${tools.name} ${tools.version} (${tools.programs.join(', ')}) is missing on ${os}/${arch}: ${cause}`,
      'Do one of these, then try again:',
      `  - micromamba ${condaArguments(target, tools).join(' ')}`,
      `  - put ${tools.programs.join(', ')} into a folder, and name it in OUTRIDER_PROGRAMS`,
      ...urls,
    ].join('\n'),
  );
}

async function fill(prefix: string, tools: Toolset, host: Host): Promise<void> {
  const installers = host.env.OUTRIDER_CONDA === 'off' ? [] : ['micromamba', 'mamba', 'conda'];
  const conda = installers.map((name) => findOnPath(name, host.env.PATH)).find((path) => path !== undefined);
  const downloads = tools.downloads?.(host.platform);
  if (conda !== undefined) {
    host.output.write(`Installing ${tools.conda.join(', ')} from conda-forge with ${basename(conda)}, once\n`);
    const options = { env: host.env, timeoutMs: INSTALL_TIMEOUT_MS };
    await runOrThrow(conda, condaArguments(prefix, tools), options).catch((error: Error) => {
      const instead = downloads ? '\nOUTRIDER_CONDA=off takes the official downloads instead.' : '';
      throw new Error(error.message + instead);
    });
  } else if (downloads !== undefined) {
    host.output.write(`Downloading ${tools.name} ${tools.version}, once\n`);
    await mkdir(join(prefix, 'bin'), { recursive: true });
    for (const source of downloads) await download(source, join(prefix, 'bin'), host.output);
  } else {
    throw new Error('there is no official download, and no micromamba, mamba or conda on PATH');
  }
  if (!holdsAll(join(prefix, 'bin'), tools)) throw new Error('what was installed lacks one of the programs');
}

/** 0 if it has just let go. */
async function holderOf(lock: string): Promise<number> {
  try {
    return Number(await readFile(lock, 'utf8'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    return 0;
  }
}

/** Takes over the lock of a process that was killed. */
async function tryLock(path: string): Promise<boolean> {
  try {
    await writeFile(path, String(process.pid), { flag: 'wx' });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    const holder = await holderOf(path);
    if (holder > 0 && !isAlive(holder)) await rm(path, { force: true });
    return false;
  }
}

/** Runs the task while no other process runs one under this lock. */
export async function withLock(lock: string, task: () => Promise<void>): Promise<void> {
  await eventually(`another process to release ${lock}`, () => tryLock(lock), { timeoutMs: INSTALL_TIMEOUT_MS });
  try {
    await task();
  } finally {
    await rm(lock, { force: true });
  }
}

async function install(target: string, tools: Toolset, host: Host): Promise<void> {
  await mkdir(cacheFolder(host), { recursive: true });
  // One lock for all toolsets: two installs at once spoil each other's files in conda's package cache.
  await withLock(join(cacheFolder(host), 'install.lock'), async () => {
    if (holdsAll(join(target, 'bin'), tools)) return;
    // A conda environment cannot be moved, so it is published by a link.
    const staging = await mkdtemp(`${target}.`);
    const unfinished = atExit.remove(staging);
    await fill(join(staging, 'env'), tools, host).catch((error: Error) => {
      unfinished.now();
      throw whatToInstall(tools, host, error.message);
    });
    await symlink(join(basename(staging), 'env'), join(staging, 'link'));
    await rm(target, { force: true, recursive: true });
    await rename(join(staging, 'link'), target);
    unfinished.cancel();
  });
}

/** The path of each program of a toolset, installed first if need be. */
export async function findPrograms<Program extends string>(
  tools: Toolset<Program>,
  host: Host = THIS_HOST,
): Promise<Record<Program, string>> {
  const cached = join(cacheFolder(host), folderName(tools));
  const folder = (await inUserFolder(tools, host)) ?? join(cached, 'bin');
  if (!holdsAll(folder, tools)) await install(cached, tools, host);
  return Object.fromEntries(tools.programs.map((it) => [it, join(folder, it)])) as Record<Program, string>;
}

/** A program that comes with the operating system's packages. */
export function findSystemProgram(name: string, debianPackage: string = name): string {
  const path = findOnPath(name, `${process.env.PATH}:/usr/sbin:/sbin`);
  if (path !== undefined) return path;
  throw new Error(`${name} is not on PATH. On Debian and Ubuntu: apt-get install ${debianPackage}`);
}
