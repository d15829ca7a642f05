import type { Command } from 'commander';
import type { Expecting } from '../operations/operation.ts';
import { signAndAct } from './common/act.ts';
import { ifRevisionOption, reasonOption } from './common/flags.ts';
import { actOnGroup, groupChoice, groupOption } from './common/group.ts';

export function register(program: Command): void {
  program
    .command('abort')
    .summary('Stop an update and return to the stable revision')
    .description(
      `Stop an update and return to the stable revision.

The spec keeps the new template, so the Rollout is Degraded until \`retry\`, \`undo\` or another template.`,
    )
    .argument('[rollout...]')
    .addOption(groupOption('abort every updating member of this group', ['ifRevision']))
    .addOption(ifRevisionOption())
    .addOption(reasonOption())
    .action(async (names: string[], options: Expecting, command: Command) => {
      const group = groupChoice(command);
      if (group) return actOnGroup(command, group, (await import('../operations/group.ts')).abortGroup);
      const { abort } = await import('../operations/requests.ts');
      await signAndAct(command, names, (client, named, signature) => abort(client, named, { ...options, signature }));
    });
}
