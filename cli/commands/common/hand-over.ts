import type { Command } from 'commander';
import { adopt, release, rolloutsToMove, type HandOverOptions } from '../../operations/hand-over.ts';
import { printNote } from '../../terminal/output.ts';
import { report } from './act.ts';
import { withCluster } from './session.ts';

export function runHandOver(command: Command, verb: 'adopt' | 'release', given: readonly string[]): Promise<void> {
  const flags = command.optsWithGlobals<HandOverOptions & { namespace?: string }>();
  if (given.length === 0 && !flags.namespace) throw new Error('name a Rollout, or a whole namespace with -n');
  if (!/^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/.test(flags.instanceId)) {
    throw new Error(
      `--instance-id ${JSON.stringify(flags.instanceId)} is not a label value; write one such as "outrider"`,
    );
  }
  return withCluster(command, async ({ client, namespace }) => {
    const names = given.length > 0 ? given : await rolloutsToMove(client, namespace, verb, flags.instanceId);
    if (names.length === 0) printNote('No resources found.');
    for (const name of names) await report({ adopt, release }[verb](client, { namespace, name }, flags));
  });
}
