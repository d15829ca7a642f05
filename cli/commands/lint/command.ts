import { Option, type Command } from 'commander';
import { collect } from '../common/flags.ts';
import type { LintOptions } from './run.ts';

export function register(program: Command): void {
  program
    .command('lint')
    .description('Check Rollouts, analysis templates and Experiments in files, without a cluster')
    .argument('[paths...]', 'the same as -f')
    .option('-f, --filename <path>', 'a file, a folder, or - for standard input; may be repeated', collect)
    .option('-R, --recursive', 'read the folders inside a folder too', true)
    .addOption(
      new Option('-o, --output <format>', 'how to print the problems')
        .choices(['text', 'json', 'sarif', 'github'])
        .default('text'),
    )
    .option(
      '--kube-version <version>',
      'the Kubernetes release to check pods for; may be repeated (default: the newest known)',
      collect,
    )
    .option('--schema <file>', "check pods against this OpenAPI document, saved from a cluster's /openapi/v3")
    .addOption(
      new Option('--compat <mode>', 'argo: only warn of what Argo Rollouts lets pass').choices(['off', 'argo']),
    )
    .addOption(
      new Option('--dropped-fields <mode>', 'warn: only warn of unknown pod fields').choices(['refuse', 'warn']),
    )
    .option('--complete', 'the files are the whole application: an object that is named and not given is an error')
    .option('--skip-unrelated', "pass over other tools' files and the templates of Helm charts")
    .option('--strict', 'exit 1 on warnings too')
    .addHelpText('after', "\nWith --cluster, pods are checked against the schema of the current context's cluster.")
    .action(async (paths: string[], _options, command: Command) => {
      const { runLint } = await import('./run.ts');
      process.exitCode = await runLint(paths, command.optsWithGlobals<LintOptions>());
    });
}
