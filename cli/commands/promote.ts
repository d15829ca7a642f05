import { Option, type Command } from 'commander';
import { actOnEach } from './shared/act.ts';
import { ifRevisionOption } from './shared/flags.ts';

interface Flags {
  readonly full?: boolean;
  readonly overrideAbort?: boolean;
  readonly ignoreFreeze?: boolean;
  readonly reason?: string;
  readonly skipCurrentStep?: boolean;
  readonly skipAllSteps?: boolean;
  readonly ifRevision?: number;
}

export function register(program: Command): void {
  program
    .command('promote')
    .summary('End a pause, or skip the running step')
    .description(
      `End a pause, or skip the running step of a canary that is not paused.

It does not override a crash-looping pod, an abort or an invalid spec, and says on stderr what still holds the release. \
A Rollout that was stopped with \`pause\` goes on where it was, and skips nothing. Nor is a step skipped \
while \`replicas\` is 0. \`--full\` is refused for an aborted release, unless you add \`--override-abort\`.`,
    )
    .argument('<rollout>')
    .option('--full', 'skip all remaining steps, pauses and analysis')
    .option('--override-abort', 'with --full: release the revision even though it was aborted')
    .option('--ignore-freeze', 'let this revision through a freeze; it approves no step unless --full is given')
    .option('--reason <text>', 'why, for the record')
    .addOption(ifRevisionOption())
    .addOption(new Option('-c, --skip-current-step').conflicts(['full', 'skipAllSteps']).hideHelp())
    .addOption(new Option('-a, --skip-all-steps').conflicts('full').hideHelp())
    .action(async (name: string, flags: Flags, command: Command) => {
      const { full, overrideAbort, skipCurrentStep, skipAllSteps, ifRevision } = flags;
      if (overrideAbort && !full) command.error('error: --override-abort needs --full');
      if (flags.ignoreFreeze) {
        const reason = flags.reason?.trim() || command.error('error: --ignore-freeze needs --reason');
        const { ignoreFreeze } = await import('../operations/ignore-freeze.ts');
        await actOnEach(command, [name], (client, named) => ignoreFreeze(client, named, reason, { ifRevision }));
        if (!full || process.exitCode) return;
      }
      const { promote } = await import('../operations/promote.ts');
      const promotion = full
        ? overrideAbort
          ? 'fullOverAbort'
          : 'full'
        : skipAllSteps
          ? 'skipAllSteps'
          : skipCurrentStep
            ? 'skipStep'
            : 'next';
      await actOnEach(command, [name], (client, named) => promote(client, named, { promotion, ifRevision }));
    });
}
