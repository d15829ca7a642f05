import { Option, type Command } from 'commander';
import { wholeNumber } from '../common/flags.ts';

export function register(program: Command): void {
  program
    .command('logs')
    .summary("Print the logs of a Rollout's canary or stable pods")
    .description(
      `Print the logs of a Rollout's canary or stable pods, the least healthy pod first.

Without \`--canary\` or \`--stable\` it takes the pods of the newest revision, or else the stable ones.

Without \`-c\` it shows the container that holds up the release: one that fails, or else one that runs and is not ready. \
If there is none, it shows the one whose image differs from stable's, or else the one that \`kubectl logs\` would. \
With \`--previous\` it prefers one that has restarted.

With \`-f\` it goes on through restarts, new pods and new revisions until you stop it. \
Without \`-c\` it also adds any container that starts to fail.

You need the rights to list pods and ReplicaSets and to get \`pods/log\`. \`-f\` also watches pods, ReplicaSets and the Rollout.`,
    )
    .argument('<rollout>')
    .addOption(new Option('--canary', 'the pods of the newest revision: the canary or the preview').conflicts('stable'))
    .option('--stable', 'the pods of the stable revision')
    .option('-c, --container <name>', 'this container, sidecar or init container')
    .option('-f, --follow', 'keep printing new lines')
    .addOption(new Option('-p, --previous', 'the last run that crashed or was restarted').conflicts('follow'))
    .option('--tail <lines>', 'start with this many of the last lines of each log (default: all)', wholeNumber)
    .option('--timestamps', 'show the time of each line')
    .option('--prefix', 'start each line with its pod and container', true)
    .action(async (name: string, _options, command: Command) => {
      await (await import('./run.ts')).runLogs(command, name);
    });
}
