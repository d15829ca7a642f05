import type { Command } from 'commander';
import type { UndoOptions } from '../operations/undo.ts';
import { signAndAct, numbering } from './common/act.ts';
import { ifRevisionOption, outputOption, reasonOption, wholeNumber } from './common/flags.ts';

export function register(program: Command): void {
  program
    .command('undo')
    .summary('Return to the template of an earlier revision')
    .description(
      `Return to the template of an earlier revision, whose ReplicaSet is used again.

By default that is the last revision that was stable and is not rejected. If none is known, it is the newest that is \
not rejected. Under \`outrider/compat: argo\` it is the one before the present template. Unlike \`rollback\`, it rejects \
nothing, and the revision may have to take the steps.

The template comes from that ReplicaSet, so it has the API server's defaults filled in. \
What the controller added there (the hash label, ephemeral metadata, the anti-affinity term) is left out. \
With versioned configuration, that revision's copies stand in for the ConfigMaps until those are edited.

It names the new revision on stderr, or as \`revision\` with \`-o\`, for \`status --revision\`.`,
    )
    .argument('<rollout>')
    .option('--to-revision <number>', 'the revision (default: the last good one)', wholeNumber)
    .addOption(ifRevisionOption())
    .addOption(outputOption())
    .addOption(reasonOption())
    .action(async (name: string, options: UndoOptions, command: Command) => {
      const { undo } = await import('../operations/undo.ts');
      await signAndAct(command, [name], (client, named, signature) =>
        undo(client, named, { ...options, ...numbering(command), signature }),
      );
    });
}
