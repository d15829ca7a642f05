import type { Command } from 'commander';

export function register(program: Command): void {
  program
    .command('adopt')
    .summary('Move Rollouts from Argo Rollouts to an Outrider instance')
    .description(
      `Move Rollouts from Argo Rollouts to an Outrider that runs beside it with \`--instance-id\`. No pod restarts.

It relabels each Rollout with its AnalysisRuns and Experiments. With \`-n\` and no name it takes the whole namespace. \
It refuses a Rollout that uses what Outrider lacks, or ALB, whose actions Argo Rollouts would reset. \
If it is interrupted, run it again.`,
    )
    .argument('[rollout...]')
    .option('--instance-id <id>', "Outrider's instance id", 'outrider')
    .option('--dry-run', 'only say what would be moved or refused')
    .action(async (names: string[], _options, command: Command) => {
      await (await import('./common/hand-over.ts')).runHandOver(command, 'adopt', names);
    });
}
