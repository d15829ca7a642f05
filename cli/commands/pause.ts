import type { Command } from 'commander';
import { actOnEach } from './shared/act.ts';

export function register(program: Command): void {
  program
    .command('pause')
    .description('Hold a Rollout where it is, until it is resumed')
    .argument('<rollout...>')
    .action(async (names: string[], _options, command: Command) => {
      await actOnEach(command, names, (await import('../operations/requests.ts')).pause);
    });
}
