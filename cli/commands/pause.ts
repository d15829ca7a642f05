import type { Command } from 'commander';
import { signAndAct } from './common/act.ts';
import { reasonOption } from './common/flags.ts';

export function register(program: Command): void {
  program
    .command('pause')
    .description('Hold a Rollout where it is, until it is resumed')
    .argument('<rollout...>')
    .addOption(reasonOption())
    .action(async (names: string[], _options, command: Command) => {
      const { pause } = await import('../operations/requests.ts');
      await signAndAct(command, names, (client, named, signature) => pause(client, named, { signature }));
    });
}
