import { Option, type Command } from 'commander';
import { collect } from '../common/flags.ts';

export function register(program: Command): void {
  program
    .command('doctor')
    .summary('Check a cluster for stale CRDs, lost fields and a broken installation')
    .description(
      `Check the CRDs, the Rollouts and the controller of a cluster, and what a migration would change. It changes nothing.

Each finding comes with its remedy. It examines every namespace unless \`-n\` names one, and exits 1 on a problem.`,
    )
    .option('-f, --filename <path>', 'rendered manifests to compare the Rollouts with; may be repeated', collect)
    .option('--hand-back <version>', 'also list what this release of Argo Rollouts would reset, prune or fail to read')
    .option('--kube-version <version>', 'also list the Rollouts that an upgrade to this Kubernetes release would break')
    .option('-A, --all-namespaces', 'examine every namespace, even with -n')
    .addOption(
      new Option('-o, --output <format>', 'how to print the findings').choices(['text', 'json']).default('text'),
    )
    .option('--strict', 'exit 1 on a warning too, and if something could not be checked')
    .action(async (_options, command: Command) => {
      process.exitCode = await (await import('./run.ts')).runDoctor(command);
    });
}
