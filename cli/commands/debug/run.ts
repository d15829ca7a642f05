import type { Command } from 'commander';
import type { ConnectionOptions } from '../../../controller/kube/connection.ts';
import { addDebugContainer, waitForDebugContainer, type DebugOptions } from '../../operations/debug.ts';
import { printOutcome } from '../../terminal/output.ts';
import { withCluster } from '../shared/session.ts';
import { timeoutSignal } from '../shared/timeout.ts';

interface DebugFlags extends Omit<DebugOptions, 'side' | 'command'>, ConnectionOptions {
  readonly canary?: boolean;
  readonly stable?: boolean;
  readonly timeout?: number;
}

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function runDebug(command: Command, name: string, words: readonly string[]): Promise<void> {
  const flags = command.optsWithGlobals<DebugFlags>();
  const side = flags.canary ? 'canary' : flags.stable ? 'stable' : undefined;
  return withCluster(command, async ({ client, namespace }) => {
    const { pod, container } = await addDebugContainer(client, { namespace, name }, { ...flags, side, command: words });
    const { terminated } = await waitForDebugContainer(client, pod, container, timeoutSignal(flags.timeout ?? 120_000));

    const attaches = flags.stdin === true && terminated === undefined;
    const where = (['kubeconfig', 'context'] as const).flatMap((flag) =>
      flags[flag] ? [`--${flag}=${flags[flag]}`] : [],
    );
    const verb = attaches ? ['attach', flags.tty ? '-it' : '-i'] : ['logs'];
    const kubectl = ['kubectl', ...verb, ...where, '-n', namespace, pod.metadata.name, '-c', container];
    const state = terminated === undefined ? 'is running' : `has exited with code ${terminated.exitCode}`;
    printOutcome({ message: `container "${container}" ${state} in pod "${pod.metadata.name}"` });
    printOutcome({ message: kubectl.map(quoted).join(' ') });
  });
}
