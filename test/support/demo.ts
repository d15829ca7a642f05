import { spawn } from 'node:child_process';
import { readdirSync, readlinkSync } from 'node:fs';
import { eventually } from '../../hack/cluster/eventually.ts';
import { atExit, COMMAND_TIMEOUT_MS, exitCode, temporaryFolder } from '../../hack/cluster/processes.ts';
import { PROJECT_ROOT } from '../../hack/cluster/project.ts';

export interface RunningDemo {
  /** Its temporary files go here. */
  readonly scratch: string;
  readonly exited: Promise<number>;
  output(): string;
  waitForOutput(text: string): Promise<unknown>;
  /** To every process in the foreground, as a terminal does it. */
  pressCtrlC(): void;
  /** The pids of the servers that it has started and that still run. */
  servers(): string[];
}

/** `npm run demo`, in a process group of its own. */
export function startDemo(args: readonly string[], env: NodeJS.ProcessEnv = {}, cwd = PROJECT_ROOT): RunningDemo {
  const scratch = temporaryFolder('demo').path;
  const child = spawn('npm', ['run', '--silent', 'demo', '--', ...args], {
    cwd,
    env: { ...process.env, OUTRIDER_SCRATCH: scratch, npm_config_update_notifier: 'false', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const signalAll = (signal: NodeJS.Signals): void => void process.kill(-Number(child.pid), signal);
  const cleanup = atExit.run(() => signalAll('SIGKILL'));
  let [output, ended] = ['', false];
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  // Ends a demo that is stuck before its scenario does, so that the failure shows what it printed.
  const timer = setTimeout(() => signalAll('SIGKILL'), COMMAND_TIMEOUT_MS);
  const exited = exitCode(child).finally(() => {
    clearTimeout(timer);
    ended = true;
    cleanup.cancel();
  });
  const printed = (text: string): boolean => {
    if (ended && !output.includes(text)) throw new Error(`The demo ended without printing "${text}":\n${output}`);
    return output.includes(text);
  };
  const logsToScratch = (pid: string): boolean => {
    try {
      return readlinkSync(`/proc/${pid}/fd/1`).startsWith(scratch);
    } catch {
      return false;
    }
  };
  return {
    scratch,
    exited,
    output: () => output,
    waitForOutput: (text) => eventually(`the demo to print "${text}"`, () => printed(text), { timeoutMs: Infinity }),
    pressCtrlC: () => signalAll('SIGINT'),
    servers: () => readdirSync('/proc').filter((name) => /^\d+$/.test(name) && logsToScratch(name)),
  };
}
