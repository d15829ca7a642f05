import type { Command } from 'commander';

export function register(program: Command): void {
  program
    .command('release')
    .summary('Move adopted Rollouts back to Argo Rollouts')
    .description(
      `Move adopted Rollouts back to the instance that they came from. No pod restarts.

With \`-n\` and no name it takes all of the namespace's that have the instance id. \
It refuses a Rollout whose status follows the kstatus convention, which Argo Rollouts cannot read.`,
    )
    .argument('[rollout...]')
    .option('--instance-id <id>', "Outrider's instance id", 'outrider')
    .option('--dry-run', 'only say what would be moved or refused')
    .action(async (names: string[], _options, command: Command) => {
      await (await import('./common/hand-over.ts')).runHandOver(command, 'release', names);
    });
}
