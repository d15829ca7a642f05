import type { Command } from 'commander';
import { collect } from '../common/flags.ts';

const ROLLOUT = 'a Rollout in the cluster, or a file that holds one';

export function register(program: Command): void {
  const notifications = program.command('notifications').description('List, render and test-send notifications');
  const reading = (name: string, description: string): Command =>
    notifications
      .command(name)
      .description(description)
      .option('--config-namespace <namespace>', "where the ConfigMap and the Secret are (default: the controller's)")
      .option('--config-map <file>', 'read the ConfigMap from this file, and nothing of the settings from the cluster')
      .option('--secret <file>', 'read the Secret from this file');
  const load = (): Promise<typeof import('./run.ts')> => import('./run.ts');

  reading('list', 'Show the services, triggers and problems of the settings, or the subscriptions of one Rollout')
    .argument('[rollout]', ROLLOUT)
    .action(async (rollout: string | undefined, _options, command: Command) => (await load()).list(rollout, command));
  reading('render', "Print a template's message for a Rollout, without sending it")
    .argument('<template>')
    .argument('<rollout>', ROLLOUT)
    .option('--recipient <service:recipient>', "also fill in this service's block; may be repeated", collect)
    .action(async (template: string, rollout: string, _options, command: Command) =>
      (await load()).render(template, rollout, command),
    );
  reading('send', "Send a template's message for a Rollout, from this machine")
    .argument('<template>')
    .argument('<rollout>', ROLLOUT)
    .requiredOption('--recipient <service:recipient>', 'such as slack:releases; may be repeated', collect)
    .action(async (template: string, rollout: string, _options, command: Command) =>
      (await load()).send(template, rollout, command),
    );
  notifications
    .command('defaults')
    .description('Print the shipped triggers and templates as a ConfigMap')
    .action(async () => (await load()).printDefaults());
}
