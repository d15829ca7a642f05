import { Option, type Command } from 'commander';
import { duration } from '../shared/flags.ts';

export function register(program: Command): void {
  program
    .command('status')
    .summary('Wait until a Rollout is Healthy or Degraded')
    .description(
      `Wait until a Rollout is Healthy or Degraded, and print each change of its status.

A status that was computed before the latest edit, promotion, abort or retry is never reported. \
\`--until paused\` also ends at any pause, and \`--until approval\` at one that no timer ends.

It exits 1 for Degraded, a timeout, an error or a release that waits at 0 replicas, and otherwise 0. With \`--detailed-exit-code\`: 0 Healthy, 1 error, \
2 Degraded, 3 timed out, 4 waiting for approval, 5 still under way (a timed pause, or \`--watch=false\`), \
6 waiting at 0 replicas.`,
    )
    .argument('<rollout>')
    .option('-w, --watch', 'wait; `--watch=false` prints the status once', true)
    .option('-t, --timeout <duration>', 'give up after this long, such as 10m (default: never)', duration)
    .addOption(
      new Option('--until <state>', 'what to wait for').choices(['healthy', 'paused', 'approval']).default('healthy'),
    )
    .option('--detailed-exit-code', 'give each outcome an exit code of its own')
    .action(async (name: string, _options, command: Command) => (await import('./run.ts')).runStatus(command, name));
}
