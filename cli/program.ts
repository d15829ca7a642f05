import type { Command } from 'commander';
import { VERSION } from '../controller/api/version.ts';
import { COMMANDS } from './commands/index.ts';
import { addConnectionFlags } from './commands/common/flags.ts';
import { KubectlCommand } from './kubectl-command.ts';

export type ProgramName = 'outrider' | 'kubectl rollouts' | 'kubectl argo rollouts';

/** The program's own flags, without its commands. */
export function bareProgram(name: ProgramName): Command {
  const program = new KubectlCommand(name)
    .description('Canary and blue-green releases for Kubernetes')
    .version(`outrider: v${VERSION}`, '--version', 'print the version')
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
  addConnectionFlags(program);
  return program;
}

export function createProgram(name: ProgramName): Command {
  const program = bareProgram(name);
  for (const register of COMMANDS) register(program);
  return program;
}
