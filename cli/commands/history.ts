import type { Command } from 'commander';
import { outputOption } from './common/flags.ts';

export function register(program: Command): void {
  program
    .command('history')
    .description("List a Rollout's revisions, with their images, their outcomes and what changed from one to the next")
    .argument('<rollout>')
    .option('--timeline', 'list instead what happened to each revision: when, by whom and why')
    .addOption(outputOption())
    .action(async (name: string, _options, command: Command) =>
      (await import('./list/run.ts')).listHistory(command, name),
    );
}
