import type { Command } from 'commander';
import { actOnEach } from './shared/act.ts';

export function register(program: Command): void {
  program
    .command('restart')
    .description("Replace a Rollout's pods, without a new revision")
    .argument('<rollout>')
    .option('-i, --in <duration>', 'begin after this long, such as 30s or 1h')
    .action(async (name: string, options: { in?: string }, command: Command) => {
      const { restart } = await import('../operations/requests.ts');
      await actOnEach(command, [name], (client, named) => restart(client, named, options.in));
    });
}
