import type { Command } from 'commander';
import type { Expecting } from '../operations/operation.ts';
import { actOnEach } from './shared/act.ts';
import { ifRevisionOption } from './shared/flags.ts';

export function register(program: Command): void {
  program
    .command('abort')
    .summary('Stop an update and return to the stable revision')
    .description(
      `Stop an update and return to the stable revision.

The spec keeps the new template, so the Rollout is Degraded until \`retry\`, \`undo\` or another template.`,
    )
    .argument('<rollout...>')
    .addOption(ifRevisionOption())
    .action(async (names: string[], options: Expecting, command: Command) => {
      const { abort } = await import('../operations/requests.ts');
      await actOnEach(command, names, (client, named) => abort(client, named, options));
    });
}
