import type { Command } from 'commander';
import type { RollbackOptions } from '../operations/rollback.ts';
import { signAndAct } from './common/act.ts';
import { ifRevisionOption, reasonOption, wholeNumber } from './common/flags.ts';
import { actOnGroup, groupChoice, groupOption } from './common/group.ts';

export function register(program: Command): void {
  program
    .command('rollback')
    .summary('Return to the last good revision at once, and reject the present one')
    .description(
      `Return to the last good revision at once, without steps or analysis, and reject the one that is left.

In mid-release that is the stable revision, and after a promotion the one that was stable before. If none is known to \
have been stable, it changes nothing and names a candidate for \`--to-revision\`. It never goes to a rejected revision.

The rollback completes even if a GitOps tool applies the bad template again. Git must still follow, or the Rollout stays \
Degraded. Each run goes back one revision further, so give \`--if-revision\` in a script that may be repeated.`,
    )
    .argument('[rollout]')
    .addOption(groupOption("roll back the members of this group's last release", ['toRevision', 'ifRevision']))
    .option('--to-revision <number>', 'the revision (default: the last that was stable)', wholeNumber)
    .addOption(ifRevisionOption())
    .addOption(reasonOption())
    .action(async (name: string, options: RollbackOptions, command: Command) => {
      const group = groupChoice(command);
      if (group) return actOnGroup(command, group, (await import('../operations/group.ts')).rollBackGroup);
      const { rollback } = await import('../operations/rollback.ts');
      await signAndAct(command, [name], (client, named, signature) =>
        rollback(client, named, { ...options, signature }),
      );
    });
}
