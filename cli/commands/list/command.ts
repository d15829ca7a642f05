import type { Command } from 'commander';
import { noun, outputOption } from '../common/flags.ts';

export function register(program: Command): void {
  const list = program.command('list').description('List Rollouts, Experiments or freezes');
  noun(list, 'rollout', 'rollouts')
    .description('List Rollouts')
    .option('-A, --all-namespaces', 'in every namespace')
    .option('--name <rollout>', 'only the one with this name')
    .option('-w, --watch', 'print a line whenever one changes')
    .option('--timestamps', 'start each line with the time')
    .addOption(outputOption())
    .action(async (_options, command: Command) => (await import('./run.ts')).listRollouts(command));
  noun(list, 'experiment', 'experiments')
    .description('List Experiments')
    .option('-A, --all-namespaces', 'in every namespace')
    .addOption(outputOption())
    .action(async (_options, command: Command) => (await import('./run.ts')).listExperiments(command));
  list
    .command('freezes')
    .alias('freeze')
    .description('List freezes, and whether each is in force')
    .option('-A, --all-namespaces', 'in every namespace')
    .addOption(outputOption())
    .action(async (_options, command: Command) => (await import('../freeze/run.ts')).listFreezes(command));
}
