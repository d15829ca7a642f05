import type { Command } from 'commander';
import { printNote } from '../terminal/output.ts';
import { actOnEach } from './common/act.ts';
import { duration } from './common/flags.ts';
import { timeoutSignal } from './common/timeout.ts';

export function register(program: Command): void {
  program
    .command('eject')
    .summary('Hand a workloadRef Rollout back to its Deployment')
    .description(
      `Hand a \`workloadRef\` Rollout back to its Deployment, and delete the Rollout.

It scales the Deployment up, waits until that is available, opens the Rollout's Services to its pods, and only then \
deletes. It refuses while an update is under way. If it is interrupted, run it again.`,
    )
    .argument('<rollout>')
    .option('--timeout <duration>', 'how long to wait for the Deployment (default: 10m)', duration)
    .action(async (name: string, { timeout = 600_000 }: { timeout?: number }, command: Command) => {
      const { eject } = await import('../operations/eject.ts');
      const options = { signal: timeoutSignal(timeout), onProgress: printNote };
      await actOnEach(command, [name], (client, named) => eject(client, named, options));
    });
}
