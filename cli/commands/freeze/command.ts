import type { Command } from 'commander';

function withScope(command: Command): Command {
  return command
    .option('-A, --all-namespaces', 'in every namespace')
    .option('-l, --selector <labels>', 'only the Rollouts with these labels')
    .option('--controller-namespace <name>', 'with -A, where the controller runs (default: found by its Deployment)');
}

export function register(program: Command): void {
  withScope(program.command('freeze'))
    .summary('Stop all releases of a namespace, or of the cluster')
    .description(
      `Stop all releases of a namespace, or of the cluster, until \`thaw\` or \`--until\`.

A release under a freeze starts no update and takes no further step. Aborts, scaling, running analyses, first deploys and \
returns to a proven revision go on. The freeze is a ConfigMap, so it also covers Rollouts that are made later.`,
    )
    .requiredOption('--reason <text>', 'why; each Rollout that is held shows it')
    .option('--until <time>', 'a duration such as 2h, or a time such as 2030-12-27T08:00:00Z')
    .action(async (_options, command: Command) => (await import('./run.ts')).runFreeze(command));

  withScope(program.command('thaw'))
    .summary('Lift a freeze')
    .description(
      `Lift the freezes that \`freeze\` made with the same scope and selector, and name any that still hold there.

A freeze from Git, such as a window that repeats, is removed only if you name it.`,
    )
    .argument('[freeze]', 'the name of its ConfigMap')
    .action(async (name: string | undefined, _options, command: Command) =>
      (await import('./run.ts')).runThaw(command, name),
    );
}
