import type { Command } from 'commander';
import { outputOption } from './shared/flags.ts';

export function register(program: Command): void {
  program
    .command('history')
    .description("List a Rollout's revisions, with their images and what changed from one to the next")
    .argument('<rollout>')
    .addOption(outputOption())
    .action(async (name: string, _options, command: Command) =>
      (await import('./list/run.ts')).listHistory(command, name),
    );
}
