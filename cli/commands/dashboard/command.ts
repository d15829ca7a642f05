import type { Command } from 'commander';
import { collect, wholeNumber } from '../shared/flags.ts';

export function register(program: Command): void {
  program
    .command('dashboard')
    .summary('Serve a live page of the Rollouts')
    .description(
      `Serve a live page of the Rollouts in every namespace, and print its address. It acts with your credentials.

The address holds a random token, without which no data is served. \`OUTRIDER_DASHBOARD_TOKEN\` sets a token of your \
own, which is not printed.`,
    )
    .option('-p, --port <port>', 'the port to listen on; 0 takes a free one', wholeNumber, 3100)
    .option('--address <address>', 'the address to listen on', '127.0.0.1')
    .option('--root-path <path>', 'the path under which the page and its API are served', 'rollouts')
    .option('--read-only', 'refuse every action')
    .option('--allowed-host <name>', 'another host name to answer to, or `*.domain`; may be repeated', collect)
    .action(async (_options, command: Command) => (await import('./run.ts')).runDashboard(command));
}
