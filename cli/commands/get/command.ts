import type { Command } from 'commander';
import { noun, outputOption, wholeNumber } from '../common/flags.ts';

const KINDS = {
  rollout: 'Show a Rollout with its revisions, pods, Experiments and AnalysisRuns',
  experiment: 'Show an Experiment with its pods and AnalysisRuns',
  analysisrun: "Show an AnalysisRun, with each metric's values beside its conditions",
};

export function register(program: Command): void {
  const get = program.command('get').description('Show one object and what belongs to it');
  for (const kind of Object.keys(KINDS) as (keyof typeof KINDS)[]) {
    noun(get, kind)
      .description(KINDS[kind])
      .argument(`<${kind}>`)
      .option('-w, --watch', 'keep showing it as it changes')
      .option('--timeout-seconds <seconds>', 'stop watching after this long', wholeNumber)
      .option('--no-color', 'print no colours')
      .addOption(outputOption())
      .action(async (name: string, _options, command: Command) => {
        const { runGet } = await import('./run.ts');
        await runGet(command, kind, name);
      });
  }
}
