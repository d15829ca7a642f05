import { CommanderError } from 'commander';
import { bareProgram, createProgram, type ProgramName } from './program.ts';
import { printableLines } from './terminal/printable.ts';

/** A Deployment written for Argo Rollouts passes flags and no verb. */
function meansController(name: ProgramName, args: string[], verbs: readonly string[]): boolean {
  if (name !== 'outrider') return false;
  // Someone who types the bare name wants the help, not a controller on whatever cluster their kubeconfig names.
  if (args.length === 0 && process.stdin.isTTY && !process.env.KUBERNETES_SERVICE_HOST) return false;
  const { operands, unknown } = bareProgram(name).parseOptions(args);
  return operands.length === 0 && !unknown.some((arg) => ['-h', '--help', ...verbs].includes(arg));
}

/** A command fails by throwing, which prints the message and exits 1. For another code it sets `process.exitCode`. */
export async function main(name: ProgramName, args: string[]): Promise<void> {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    // The reader has left, as `head` does. That is no failure, but no success of a command that was waiting either.
    if (error.code === 'EPIPE') process.exit(141);
    throw error;
  });

  try {
    const program = createProgram(name);
    // The words are half typed, so they must not be parsed.
    if (args[0] === '__complete') {
      const { complete } = await import('./commands/completion/complete.ts');
      return console.log((await complete(program, args.slice(1))).join('\n'));
    }
    const verbs = program.commands.map((command) => command.name()).filter((verb) => verb !== 'controller');
    await program.parseAsync(meansController(name, args, verbs) ? ['controller', ...args] : args, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode;
      return;
    }
    console.error(`Error: ${printableLines(error instanceof Error ? error.message : String(error))}`);
    if (process.env.OUTRIDER_DEBUG) console.error(error);
    process.exitCode ||= 1;
  }
}
