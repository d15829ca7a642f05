import { Option, type Command } from 'commander';
import { duration } from '../common/flags.ts';

export function register(program: Command): void {
  program
    .command('debug')
    .summary("Add a debugging container to one of a Rollout's pods")
    .description(
      `Add an ephemeral container to one of a Rollout's pods, an unhealthy one if there is any, and wait until it runs.

Without \`--canary\`, \`--stable\` or \`--pod\` it takes a pod of the newest revision, or else a stable one. \
Put the container's command after \`--\`.

With \`-i\` it connects your input and output to the container, and exits with the container's exit code. \
\`-it\` gives an interactive shell. What the container printed earlier is shown from its log, \
but a line printed just as the connection opens can be missed. You need the rights to get and create \`pods/attach\`.

Without \`-i\`, with \`--attach=false\`, or with \`-t\` when your input is not a terminal, it only prints the kubectl \
command that attaches to the container or shows its log.`,
    )
    .argument('<rollout>')
    .argument('[command...]')
    .requiredOption('--image <image>', "the container's image")
    .addOption(
      new Option('--canary', 'a pod of the newest revision: the canary or the preview').conflicts(['stable', 'pod']),
    )
    .addOption(new Option('--stable', 'a pod of the stable revision').conflicts('pod'))
    .option('--pod <name>', 'this pod')
    .option('--target <container>', 'share the processes of this container or sidecar')
    .option('-i, --stdin', "connect to the container's standard input")
    .option('-t, --tty', 'give the container a terminal')
    .option('--attach', 'with -i: false leaves the container running and does not connect', true)
    .option('--restricted', 'meet the restricted Pod Security Standard')
    .option('--timeout <duration>', 'how long to wait for it to run (default: 2m)', duration)
    .action(async (name: string, words: string[], _options, command: Command) => {
      await (await import('./run.ts')).runDebug(command, name, words);
    });
}
