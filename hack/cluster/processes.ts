// Child processes and temporary folders that never outlive this process.
import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { accessSync, closeSync, constants, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { constants as os, tmpdir } from 'node:os';
import { basename, delimiter, join } from 'node:path';
import { DEFAULT_TIMEOUT_MS, eventually, type Truthy, type WaitOptions, WHOLE_JOB_TIMEOUT_MS } from './eventually.ts';

export interface Cleanup {
  now(): void;
  cancel(): void;
}

const cleanups = new Set<() => void>();
let listening = false;

function listenForExit(): void {
  if (listening) return;
  listening = true;
  // Newest first, so that a process is gone before its folder.
  process.on('exit', () => [...cleanups].reverse().forEach((cleanup) => cleanup()));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      // Another listener has its own way of ending.
      if (process.listenerCount(signal) === 1) process.exit(128 + os.signals[signal]);
    });
  }
}

function register(cleanup: () => void): Cleanup {
  listenForExit();
  cleanups.add(cleanup);
  return { now: () => void (cleanups.delete(cleanup) && cleanup()), cancel: () => void cleanups.delete(cleanup) };
}

export const atExit = {
  run: register,
  remove: (path: string): Cleanup => register(() => rmSync(path, { recursive: true, force: true, maxRetries: 10 })),
};

export interface TemporaryFolder {
  readonly path: string;
  remove(): void;
}

export function temporaryFolder(purpose: string): TemporaryFolder {
  const path = mkdtempSync(join(process.env.OUTRIDER_SCRATCH ?? tmpdir(), `outrider-${purpose}-`));
  const cleanup = atExit.remove(path);
  return { path, remove: () => cleanup.now() };
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

export function findOnPath(name: string, path = process.env.PATH ?? ''): string | undefined {
  return path
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((candidate) => {
      try {
        accessSync(candidate, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

const setpriv = findOnPath('setpriv');

/** On Linux the kernel kills the child even when we are killed outright. The pid is the program's own. */
export function spawnChild(program: string, args: readonly string[], options: SpawnOptions): ChildProcess {
  const child = setpriv
    ? spawn(setpriv, ['--pdeathsig', 'KILL', '--', program, ...args], options)
    : spawn(program, args, options);
  const cleanup = register(() => child.kill('SIGKILL'));
  child.on('exit', () => cleanup.cancel());
  return child;
}

export interface RunOptions extends WaitOptions {
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  readonly input?: string | Uint8Array;
}

export interface RunResult {
  /** 128 plus the signal's number if one ended it. */
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

export interface RunningCommand {
  readonly pid: number;
  readonly result: Promise<RunResult>;
  /** What it has printed so far. */
  stdout(): string;
  stderr(): string;
  /** Waits until stdout or stderr matches. Fails at once if the command ends without it. */
  waitForOutput(pattern: RegExp | string): Promise<RegExpExecArray | string>;
  kill(signal?: NodeJS.Signals): void;
}

export function exitCode(child: ChildProcess): Promise<number> {
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (code, signal) => resolve(code ?? 128 + (signal ? os.signals[signal] : 0)));
  });
}

/** It ends before the test that runs it, so that the failure shows what it printed. */
export const COMMAND_TIMEOUT_MS = WHOLE_JOB_TIMEOUT_MS - 2 * DEFAULT_TIMEOUT_MS;

/** Starts a command whose output is wanted while it runs. It is killed when its time is up. */
export function startCommand(program: string, args: readonly string[], options: RunOptions = {}): RunningCommand {
  const { env, cwd, input, timeoutMs = COMMAND_TIMEOUT_MS } = options;
  const child = spawnChild(program, args, { env, cwd });
  let [stdout, stderr, ended] = ['', '', false];
  child.stdout?.setEncoding('utf8').on('data', (text: string) => (stdout += text));
  child.stderr?.setEncoding('utf8').on('data', (text: string) => (stderr += text));
  // A command may end without reading its input.
  child.stdin?.on('error', () => undefined).end(input);
  const timer = setTimeout(() => {
    stderr += `\n(killed after ${timeoutMs / 1000} s)`;
    child.kill('SIGKILL');
  }, timeoutMs);
  const result = exitCode(child)
    .then((code) => ({ code, stdout, stderr }))
    .finally(() => {
      ended = true;
      clearTimeout(timer);
    });
  const waitForOutput: RunningCommand['waitForOutput'] = (pattern) =>
    eventually(
      `${basename(program)} to print ${String(pattern)}`,
      () => {
        const output = stdout + stderr;
        const match = typeof pattern === 'string' ? output.includes(pattern) && pattern : pattern.exec(output);
        if (match || !ended) return match;
        throw new Error(`${basename(program)} ended without printing ${String(pattern)}:\n${output}`);
      },
      { timeoutMs: Infinity },
    );
  return {
    pid: child.pid ?? 0,
    result,
    stdout: () => stdout,
    stderr: () => stderr,
    waitForOutput,
    kill: (signal) => void child.kill(signal),
  };
}

/** Runs a command to its end, whatever its exit code. */
export function run(program: string, args: readonly string[], options?: RunOptions): Promise<RunResult> {
  return startCommand(program, args, options).result;
}

/** Runs a command that must succeed, and returns what it printed. */
export async function runOrThrow(program: string, args: readonly string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code === 0) return stdout;
  throw new Error(`${basename(program)} ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`.trimEnd());
}

export function lastLines(text: string, count: number): string {
  return text.trimEnd().split('\n').slice(-count).join('\n');
}

export interface DaemonOptions {
  readonly program: string;
  readonly args: readonly string[];
  readonly logFile: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
}

/** A server that logs to a file, and can be stopped and started again. */
export class Daemon {
  private child?: ChildProcess;
  private ended: Promise<number> = Promise.resolve(0);

  constructor(readonly options: DaemonOptions) {}

  get pid(): number | undefined {
    return this.running ? this.child?.pid : undefined;
  }

  get running(): boolean {
    return this.child !== undefined && this.child.exitCode === null && this.child.signalCode === null;
  }

  start(args: readonly string[] = this.options.args): this {
    const { program, logFile, env, cwd } = this.options;
    if (this.running) throw new Error(`${basename(program)} is running already`);
    const log = openSync(logFile, 'a');
    // In a process group of its own, so that Ctrl-C reaches us and we choose the order.
    this.child = spawnChild(program, args, { env, cwd, stdio: ['ignore', log, log], detached: true });
    this.ended = exitCode(this.child);
    closeSync(log);
    return this;
  }

  signal(signal: NodeJS.Signals): void {
    this.child?.kill(signal);
  }

  /** Resolves with the exit code. */
  exited(): Promise<number> {
    return this.ended;
  }

  stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number> {
    this.signal(signal);
    return this.ended;
  }

  log(): string {
    return readFileSync(this.options.logFile, 'utf8');
  }

  /** Polls until `probe` is truthy; one that throws counts as not yet. Fails, with the log, if the server ends. */
  async waitUntil<Value>(
    what: string,
    probe: () => Value | Promise<Value>,
    options?: WaitOptions,
  ): Promise<Truthy<Value>> {
    const attempt = async (): Promise<Value | undefined> => {
      if (!this.running) throw new Error(`It exited with ${await this.ended} while we waited for ${what}`);
      try {
        return await probe();
      } catch {
        return undefined;
      }
    };
    return eventually(what, attempt, { timeoutMs: 2 * DEFAULT_TIMEOUT_MS, ...options }).catch((error: Error) => {
      throw new Error(
        `${basename(this.options.program)}: ${error.message}. Its log ends:\n${lastLines(this.log(), 20)}`,
      );
    });
  }
}
