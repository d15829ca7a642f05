import type { Command } from 'commander';
import { actOnEach, signAndAct } from './common/act.ts';
import { noun, reasonOption } from './common/flags.ts';
import { actOnGroup, groupChoice, groupOption } from './common/group.ts';

export function register(program: Command): void {
  const retry = program
    .command('retry')
    .description('Start an aborted update, an inconclusive analysis or an Experiment again');
  noun(retry, 'rollout')
    .description('Start an aborted update again from its first step')
    .argument('[rollout...]')
    .addOption(groupOption('retry every aborted, stopped or inconclusive member of this group'))
    .addOption(reasonOption())
    .action(async (names: string[], _options, command: Command) => {
      const group = groupChoice(command);
      if (group) return actOnGroup(command, group, (await import('../operations/group.ts')).retryGroup);
      const { retry } = await import('../operations/requests.ts');
      await signAndAct(command, names, (client, named, signature) => retry(client, named, { signature }));
    });
  noun(retry, 'experiment')
    .description('Run an Experiment again')
    .argument('<experiment...>')
    .action(async (names: string[], _options, command: Command) => {
      await actOnEach(command, names, (await import('../operations/requests.ts')).retryExperiment);
    });
}
