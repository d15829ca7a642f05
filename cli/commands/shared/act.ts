import type { Command } from 'commander';
import type { Client } from '../../../controller/kube/client.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import type { Named, OperationResult } from '../../operations/operation.ts';
import { printNote, printOutcome } from '../../terminal/output.ts';

/** A failure is reported and sets the exit code, and the other names still get their turn. */
export async function report(action: Promise<OperationResult>): Promise<void> {
  try {
    printOutcome(await action);
  } catch (error) {
    printNote(`Error: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}

export async function actOnEach(
  command: Command,
  names: readonly string[],
  act: (client: Client, named: Named) => Promise<OperationResult>,
): Promise<void> {
  const { withCluster } = await import('./session.ts');
  await withCluster(command, async ({ client, namespace }) => {
    for (const name of names) await report(act(client, { namespace, name }));
  });
}
