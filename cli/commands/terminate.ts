import type { Command } from 'commander';
import { actOnEach } from './common/act.ts';
import { noun } from './common/flags.ts';

export function register(program: Command): void {
  const terminate = program.command('terminate').description('End an AnalysisRun or an Experiment early');
  noun(terminate, 'analysisrun')
    .description('End an AnalysisRun early')
    .argument('<analysisrun...>')
    .action(async (names: string[], _options, command: Command) => {
      await actOnEach(command, names, (await import('../operations/requests.ts')).terminateAnalysisRun);
    });
  noun(terminate, 'experiment')
    .description('End an Experiment early')
    .argument('<experiment...>')
    .action(async (names: string[], _options, command: Command) => {
      await actOnEach(command, names, (await import('../operations/requests.ts')).terminateExperiment);
    });
}
