import { Option, type Command } from 'commander';

export function register(program: Command): void {
  program
    .command('crds')
    .summary('Print the CustomResourceDefinitions')
    .description(
      `Print the five CustomResourceDefinitions of this version. To install or upgrade them:

\`outrider crds | kubectl apply --server-side --force-conflicts -f -\``,
    )
    .addOption(
      new Option('--status-convention <name>', '"kstatus" reports a new Rollout as Reconciling until it is seen')
        .choices(['argo', 'kstatus'])
        .default('argo'),
    )
    .action(async ({ statusConvention }: { statusConvention: string }) => {
      const { buildCrds, crdYaml } = await import('../../controller/schema/crds.ts');
      const crds = buildCrds({ reconcilingByDefault: statusConvention === 'kstatus' });
      process.stdout.write(crds.map(crdYaml).join('---\n'));
    });
}
