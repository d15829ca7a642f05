import { Option, type Command } from 'commander';
import type { Promotion } from '../operations/promote.ts';
import { actOnEach, signAndAct } from './common/act.ts';
import { ifRevisionOption, reasonOption, wholeNumber } from './common/flags.ts';
import { actOnGroup, groupChoice, groupOption } from './common/group.ts';

interface Flags {
  readonly full?: boolean;
  readonly overrideAbort?: boolean;
  readonly ignoreFreeze?: boolean;
  readonly reason?: string;
  readonly skipCurrentStep?: boolean;
  readonly skipAllSteps?: boolean;
  readonly ifRevision?: number;
  readonly ifStep?: number;
}

const FOR_ONE_ROLLOUT = ['overrideAbort', 'ignoreFreeze', 'skipCurrentStep', 'skipAllSteps', 'ifRevision', 'ifStep'];

function promotionOf({ full, overrideAbort, skipAllSteps, skipCurrentStep }: Flags, program: Command): Promotion {
  if (full) return overrideAbort ? 'fullOverAbort' : 'full';
  if (skipAllSteps) return 'skipAllSteps';
  if (skipCurrentStep) return 'skipStep';
  return program.name() === 'kubectl argo rollouts' ? 'pauseOrStep' : 'next';
}

export function register(program: Command): void {
  program
    .command('promote')
    .summary('End a pause')
    .description(
      `End a pause, and nothing else. At a step that is not a pause, such as a running analysis, it is refused. A Rollout \
that was stopped with \`pause\` is only resumed.

It does not override a crash-looping pod, an abort, an invalid spec or 0 replicas, and says on stderr what still holds the \
release. \`--full\` is refused for an aborted release, unless you add \`--override-abort\`.

\`--if-step\` makes an approval safe to repeat: once the release is past that step, it changes nothing and exits 0. Steps \
count from 0, as \`get rollout\` and \`status -o json\` show them.

Under the name \`kubectl argo rollouts\` it does as that plugin does: it also skips a running step, and after \`pause\` it \
both resumes and approves.`,
    )
    .argument('[rollout]')
    .addOption(groupOption('end the pause of every member of this group that is at one', FOR_ONE_ROLLOUT))
    .option('--full', 'skip all remaining steps, pauses and analysis')
    .option('--override-abort', 'with --full: release the revision even though it was aborted')
    .option('--ignore-freeze', 'let this revision through a freeze; it approves no step unless --full is given')
    .addOption(
      new Option('-c, --skip-current-step', 'skip the present step, even a running analysis or Experiment').conflicts([
        'full',
        'skipAllSteps',
      ]),
    )
    .addOption(ifRevisionOption())
    .option('--if-step <index>', 'act only if the canary is at this step', wholeNumber)
    .addOption(new Option('-a, --skip-all-steps').conflicts('full').hideHelp())
    .addOption(reasonOption())
    .action(async (name: string, flags: Flags, command: Command) => {
      const { full, overrideAbort, ifRevision, ifStep } = flags;
      const group = groupChoice(command);
      if (group) return actOnGroup(command, group, (await import('../operations/group.ts')).promoteGroup(!!full));
      if (overrideAbort && !full) command.error('error: --override-abort needs --full');
      if (flags.ignoreFreeze) {
        const reason = flags.reason?.trim() || command.error('error: --ignore-freeze needs --reason');
        const { ignoreFreeze } = await import('../operations/ignore-freeze.ts');
        await actOnEach(command, [name], (client, named) =>
          ignoreFreeze(client, named, reason, { ifRevision, ifStep }),
        );
        if (!full || process.exitCode) return;
      }
      const { promote } = await import('../operations/promote.ts');
      const promotion = promotionOf(flags, program);
      await signAndAct(command, [name], (client, named, signature) =>
        promote(client, named, { ...flags, promotion, signature }),
      );
    });
}
