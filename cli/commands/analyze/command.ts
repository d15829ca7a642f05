import { Option, type Command } from 'commander';
import { argument } from '../create/command.ts';
import { collect, outputOption } from '../common/flags.ts';

export function register(program: Command): void {
  const policy = new Option('--on-no-data <policy>', 'what an empty, null or NaN result counts as');
  program
    .command('analyze')
    .description("Take one measurement of each of a template's metrics from this machine")
    .argument('[template]', 'a template in the files or the cluster (default: the first in the files)')
    .option('-f, --filename <file>', 'a file, a folder or - for standard input; may be repeated', collect)
    .option('--global', 'the template in the cluster is a ClusterAnalysisTemplate')
    .option('-a, --arg <name=value>', 'an argument, also in place of a Secret; may be repeated', argument)
    .option('--metric <name>', 'measure only this metric; may be repeated', collect)
    .option('--controller-namespace <namespace>', "where the providers' Secrets are", 'argo-rollouts')
    .addOption(policy.choices(['hold', 'evaluate', 'error', 'inconclusive', 'fail', 'pass']).default('hold'))
    .option('--keep-jobs', 'leave the Jobs of job metrics in the cluster, to read their logs')
    .addOption(outputOption())
    .option('--no-color', 'print no colours')
    .action(async (name: string | undefined, _options, command: Command) =>
      (await import('./run.ts')).runAnalyze(command, name),
    );
}
