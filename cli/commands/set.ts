import type { Command } from 'commander';
import type { Images } from '../operations/set-image.ts';
import { signAndAct, numbering } from './common/act.ts';
import { imageAssignment, outputOption, reasonOption } from './common/flags.ts';

export function register(program: Command): void {
  program
    .command('set')
    .description("Change a Rollout's pod template")
    .command('image')
    .summary('Change the image of a container')
    .description(
      `Change the image of a container, a sidecar or an init container, which starts an update.

\`*\` stands for every container. Several assignments make one revision. With \`workloadRef\`, the workload is changed.

It names the new revision on stderr, or as \`revision\` with \`-o\`, for \`status --revision\`.`,
    )
    .argument('<rollout>')
    .argument('<container=image...>', 'such as web=web:2', imageAssignment)
    .addOption(outputOption())
    .addOption(reasonOption())
    .action(async (name: string, images: Images, _options, command: Command) => {
      const { setImage } = await import('../operations/set-image.ts');
      await signAndAct(command, [name], (client, named, signature) =>
        setImage(client, named, images, { ...numbering(command), signature }),
      );
    });
}
