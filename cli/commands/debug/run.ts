import type { Command } from 'commander';
import type { ConnectionOptions } from '../../../controller/kube/connection.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import {
  addDebugContainer,
  waitForDebugContainer,
  waitForExitCode,
  type DebugOptions,
} from '../../operations/debug.ts';
import { printNote, printOutcome } from '../../terminal/output.ts';
import { withCluster } from '../common/session.ts';
import { timeoutSignal } from '../common/timeout.ts';

interface DebugFlags extends Omit<DebugOptions, 'side' | 'command'>, ConnectionOptions {
  readonly canary?: boolean;
  readonly stable?: boolean;
  readonly attach: boolean;
  readonly timeout?: number;
}

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function runDebug(command: Command, name: string, words: readonly string[]): Promise<void> {
  const flags = command.optsWithGlobals<DebugFlags>();
  const { stdin = false, tty = false, timeout = 120_000 } = flags;
  const side = flags.canary ? 'canary' : flags.stable ? 'stable' : undefined;
  const lacksTerminal = stdin && flags.attach && tty && !process.stdin.isTTY;
  const attaches = stdin && flags.attach && !lacksTerminal;
  // As in a pipe, the command must see the end of its input. A terminal stays open, so that one can attach again.
  const options = { ...flags, side, command: words, stdinOnce: (attaches && !tty) || undefined } as const;

  return withCluster(command, async ({ client, namespace }) => {
    const { pod, container } = await addDebugContainer(client, { namespace, name }, options);
    const { terminated } = await waitForDebugContainer(client, pod, container, timeoutSignal(timeout));
    const state = terminated === undefined ? 'is running' : `has exited with code ${terminated.exitCode}`;
    const message = `container "${container}" ${state} in pod "${pod.metadata.name}"`;
    const where = (['kubeconfig', 'context'] as const).flatMap((flag) =>
      flags[flag] ? [`--${flag}=${flags[flag]}`] : [],
    );
    const verb = stdin && terminated === undefined ? ['attach', tty ? '-it' : '-i'] : ['logs'];
    const kubectl = ['kubectl', ...verb, ...where, '-n', namespace, pod.metadata.name, '-c', container]
      .map(quoted)
      .join(' ');

    if (!attaches) {
      printOutcome({ message });
      printOutcome({ message: kubectl, notes: lacksTerminal ? ['Not attached: -t needs a terminal.'] : [] });
      return;
    }
    printNote(message);
    try {
      const { runSession } = await import('./session.ts');
      await runSession(client, pod, container, tty, terminated !== undefined);
      process.exitCode = await waitForExitCode(client, pod, container, timeoutSignal(timeout));
    } catch (cause) {
      throw new Error(`container "${container}": ${messageOf(cause)}\nTo try again: ${kubectl}`, { cause });
    }
  });
}
