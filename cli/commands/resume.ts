import type { Command } from 'commander';
import type { Expecting } from '../operations/operation.ts';
import { actOnEach } from './shared/act.ts';
import { ifRevisionOption } from './shared/flags.ts';

export function register(program: Command): void {
  program
    .command('resume')
    .description('Lift what `pause` did, without approving or skipping any step')
    .argument('<rollout...>')
    .addOption(ifRevisionOption())
    .action(async (names: string[], options: Expecting, command: Command) => {
      const { resume } = await import('../operations/requests.ts');
      await actOnEach(command, names, (client, named) => resume(client, named, options));
    });
}
