import { InvalidArgumentError, type Command } from 'commander';
import type { Images } from '../operations/set-image.ts';
import { actOnEach } from './shared/act.ts';

function assignment(text: string, earlier: Images = []): Images {
  const [, container, image] = /^([^=\s]+)=([^=\s]+)$/.exec(text) ?? [];
  if (container === undefined || image === undefined) throw new InvalidArgumentError('Write CONTAINER=IMAGE.');
  return [...earlier, [container, image]];
}

export function register(program: Command): void {
  program
    .command('set')
    .description("Change a Rollout's pod template")
    .command('image')
    .summary('Change the image of a container')
    .description(
      `Change the image of a container, a sidecar or an init container, which starts an update.

\`*\` stands for every container. Several assignments make one revision. With \`workloadRef\`, the workload is changed.`,
    )
    .argument('<rollout>')
    .argument('<container=image...>', 'such as web=web:2', assignment)
    .action(async (name: string, images: Images, _options, command: Command) => {
      const { setImage } = await import('../operations/set-image.ts');
      await actOnEach(command, [name], (client, named) => setImage(client, named, images));
    });
}
