import { Option, type Command } from 'commander';
import { collect, wholeNumber } from '../common/flags.ts';

export function register(program: Command): void {
  program
    .command('dashboard')
    .summary('Serve a live page of the Rollouts')
    .description(
      `Serve a live page of the Rollouts in every namespace, and print its address. By default it acts with your credentials.

The address holds a random token, without which no data is served. \`OUTRIDER_DASHBOARD_TOKEN\` sets a token of your \
own, which is not printed.

With \`--login=kubernetes\` each person enters a Kubernetes token of their own. With \`--login=proxy\` a proxy names \
them in a header, and the dashboard impersonates them. Either way RBAC decides what they see and may do.`,
    )
    .option('-p, --port <port>', 'the port to listen on; 0 takes a free one', wholeNumber, 3100)
    .option('--address <address>', 'the address to listen on', '127.0.0.1')
    .option('--root-path <path>', 'the path under which the page and its API are served', 'rollouts')
    .option('--read-only', 'refuse every action')
    .option('--allowed-host <name>', 'another host name to answer to, or `*.domain`; may be repeated', collect)
    .addOption(
      new Option('--login <way>', 'how people log in').choices(['shared', 'kubernetes', 'proxy']).default('shared'),
    )
    .option('--trusted-proxy <range>', 'an address or CIDR range whose headers are believed; may be repeated', collect)
    .option('--user-header <name>', 'the header with the name of the user (default: X-Forwarded-User)')
    .option('--groups-header <name>', 'the header with their groups (default: X-Forwarded-Groups)')
    .option('--allowed-group <name>', 'a group to take from that header; may be repeated', collect)
    .action(async (_options, command: Command) => (await import('./run.ts')).runDashboard(command));
}
