import { type Command, Option } from 'commander';
import { collect, outputOption, wholeNumber } from '../common/flags.ts';
import type { PlanOptions } from './run.ts';

export function register(program: Command): void {
  program
    .command('plan')
    .description("Show each step's pods, real traffic share and least duration, without a cluster")
    .requiredOption('-f, --filename <path>', 'a file, a folder, or - for standard input; may be repeated', collect)
    .option('--replicas <number>', 'plan for this many replicas, as an autoscaler might set', wholeNumber)
    .option('--kube-version <version>', 'check the pods for this Kubernetes release, as lint does')
    .option('--requests-per-second <number>', 'estimate how long each comparison needs with this much traffic')
    .option('--bad-rate <share>', "stable's share of bad events, for that estimate", '1%')
    .addOption(
      new Option('--live', "say instead what applying the files would do to the cluster's Rollouts").conflicts(
        'replicas',
      ),
    )
    .addOption(outputOption())
    .action(async (options: PlanOptions, command: Command) => {
      const { runPlan } = await import('./run.ts');
      await runPlan(options, command);
    });
}
