import type { Command } from 'commander';
import { actOnEach } from './shared/act.ts';
import { noun } from './shared/flags.ts';

export function register(program: Command): void {
  const retry = program
    .command('retry')
    .description('Start an aborted update, an inconclusive analysis or an Experiment again');
  noun(retry, 'rollout')
    .description('Start an aborted update again from its first step')
    .argument('<rollout...>')
    .action(async (names: string[], _options, command: Command) => {
      await actOnEach(command, names, (await import('../operations/requests.ts')).retry);
    });
  noun(retry, 'experiment')
    .description('Run an Experiment again')
    .argument('<experiment...>')
    .action(async (names: string[], _options, command: Command) => {
      await actOnEach(command, names, (await import('../operations/requests.ts')).retryExperiment);
    });
}
