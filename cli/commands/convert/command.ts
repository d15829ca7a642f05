import { InvalidArgumentError, type Command } from 'commander';
import { collect } from '../common/flags.ts';

function weights(text: string): number[] {
  const numbers = text.split(',').map((part) => (/^\d{1,3}$/.test(part) ? Number(part) : Infinity));
  if (numbers.some((weight) => weight > 100)) throw new InvalidArgumentError('Write percentages, such as 20,50.');
  return numbers;
}

export function register(program: Command): void {
  program
    .command('convert')
    .summary('Print a Rollout for a Deployment')
    .description(
      `Print a Rollout for a Deployment, from the cluster or from files. It changes nothing.

Without \`--weights\` the Rollout updates as the Deployment did. A HorizontalPodAutoscaler or KEDA ScaledObject that \
scales the Deployment is printed too, pointed at the Rollout. Other kinds in the files are skipped.`,
    )
    .argument('[deployment]', 'NAME or deployment/NAME')
    .option('-f, --filename <file>', 'a file, a folder or - for standard input; may be repeated', collect)
    .option('--weights <list>', 'canary steps, such as 20,50; each waits for a promotion', weights)
    .option('--workload-ref', 'leave the template in the Deployment, and take its pods over gradually')
    .action(async (name: string | undefined, _options, command: Command) => {
      await (await import('./run.ts')).runConvert(command, name);
    });
}
