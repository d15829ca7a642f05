import { InvalidArgumentError, Option, type Command } from 'commander';
import type { RunRequest } from '../../operations/create.ts';
import { collect, noun } from '../common/flags.ts';

export function argument(text: string, earlier: RunRequest['args'] = []): RunRequest['args'] {
  const equals = text.indexOf('=');
  if (equals < 1) throw new InvalidArgumentError('Write NAME=VALUE.');
  return [...earlier, { name: text.slice(0, equals), value: text.slice(equals + 1) }];
}

export function register(program: Command): void {
  const create = program
    .command('create')
    .description('Create Rollouts, Experiments, AnalysisRuns or templates from files')
    .option('-f, --filename <file>', 'a file, a folder or - for standard input; may be repeated', collect)
    .option('-w, --watch', 'then keep showing the object')
    .option('--no-color', 'print no colours')
    .action(async (_options, command: Command) => (await import('./run.ts')).createFromFiles(command));
  noun(create, 'analysisrun')
    .description('Create an AnalysisRun from a template')
    .addOption(new Option('--from <analysistemplate>', 'a template in the cluster').conflicts('fromFile'))
    .option('--from-file <file>', 'a template in a file')
    .option('--global', 'the template is a ClusterAnalysisTemplate')
    .option('-a, --argument <name=value>', 'an argument; may be repeated', argument)
    .option('--name <name>', "the run's name")
    .option('--generate-name <prefix>', "the start of the run's name (default: the template's name)")
    .option('--instance-id <id>', 'the controller instance that is to run it')
    .action(async (_options, command: Command) => (await import('./run.ts')).createAnalysisRun(command));
}
