import type { Command } from 'commander';
import type { Expecting } from '../operations/operation.ts';
import { signAndAct } from './common/act.ts';
import { ifRevisionOption, reasonOption } from './common/flags.ts';

export function register(program: Command): void {
  program
    .command('resume')
    .description('Lift what `pause` did, without approving or skipping any step')
    .argument('<rollout...>')
    .addOption(ifRevisionOption())
    .addOption(reasonOption())
    .action(async (names: string[], options: Expecting, command: Command) => {
      const { resume } = await import('../operations/requests.ts');
      await signAndAct(command, names, (client, named, signature) => resume(client, named, { ...options, signature }));
    });
}
