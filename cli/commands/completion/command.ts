import { Argument, type Command } from 'commander';
import { completionScript, SHELLS, type Shell } from './scripts.ts';

export function register(program: Command): void {
  program
    .command('completion')
    .summary('Print a completion script for a shell')
    .description(
      `Print a script that completes commands, flags and names: \`source <(outrider completion bash)\`.

\`kubectl rollouts\` needs none: kubectl's own completion finds \`kubectl_complete-rollouts\` on the PATH.`,
    )
    .addArgument(new Argument('<shell>').choices(SHELLS))
    .action((shell: Shell) => console.log(completionScript(shell, program.name().replaceAll(' ', '-'))));
}
