import type { Command } from 'commander';
import { signAndAct } from './common/act.ts';
import { reasonOption } from './common/flags.ts';

export function register(program: Command): void {
  program
    .command('restart')
    .description("Replace a Rollout's pods, without a new revision")
    .argument('<rollout>')
    .option('-i, --in <duration>', 'begin after this long, such as 30s or 1h')
    .addOption(reasonOption())
    .action(async (name: string, options: { in?: string }, command: Command) => {
      const { restart } = await import('../operations/requests.ts');
      await signAndAct(command, [name], (client, named, signature) =>
        restart(client, named, options.in, { signature }),
      );
    });
}
