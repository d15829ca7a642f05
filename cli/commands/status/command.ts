import { Option, type Command } from 'commander';
import { duration, imageAssignment, outputOption, wholeNumber } from '../common/flags.ts';
import { groupChoice, groupOption } from '../common/group.ts';

export function register(program: Command): void {
  program
    .command('status')
    .summary('Wait until a release is Healthy or has failed')
    .description(
      `Wait until a release is Healthy or has failed, and print each change of its status.

It waits for the release that \`--image\` or \`--revision\` names, or else for the one that it finds at its start. If \
another template replaces that release before it is stable, it fails. A status that was computed before the latest edit, \
promotion, abort or retry is never reported.

\`--until paused\` also ends at any pause. \`--until approval\` ends at one that no timer ends, but not while the new pods \
are unready or someone has run \`pause\`. With \`-o\`, the changes go to stderr and one final document goes to stdout.

It exits 1 if the release is Degraded, superseded or waiting at 0 replicas, if \`--watch=false\` finds that it has not \
begun, and on a timeout or an error. With \
\`--detailed-exit-code\`: 0 Healthy, 1 error, 2 Degraded, 3 timed out, 4 waiting for approval, 5 still under way (a timed \
pause, a hold, or \`--watch=false\`), 6 waiting at 0 replicas, 7 superseded or undone.`,
    )
    .argument('[rollout]')
    .addOption(groupOption('wait for every member of this group', ['image', 'revision']))
    .option('-w, --watch', 'wait; `--watch=false` prints the status once', true)
    .option('-t, --timeout <duration>', 'give up after this long, such as 10m (default: never)', duration)
    .addOption(
      new Option('--until <state>', 'what to wait for').choices(['healthy', 'paused', 'approval']).default('healthy'),
    )
    .option('--image <container=image>', 'wait for the release with this image; may be repeated', imageAssignment)
    .addOption(new Option('--revision <number>', 'wait for this revision').argParser(wholeNumber).conflicts('image'))
    .option('--detailed-exit-code', 'give each outcome an exit code of its own')
    .addOption(outputOption())
    .action(async (name: string, _options, command: Command) => {
      const group = groupChoice(command);
      const { runGroupStatus, runStatus } = await import('./run.ts');
      await (group ? runGroupStatus(command, group) : runStatus(command, name));
    });
}
