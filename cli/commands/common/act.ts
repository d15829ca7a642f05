import type { Command } from 'commander';
import type { Signature } from '../../../controller/api/signature.ts';
import type { Client } from '../../../controller/kube/client.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import type { Named, OperationResult } from '../../operations/operation.ts';
import type { Numbering } from '../../operations/started-revision.ts';
import { type Format, printData, printNote, printOutcome } from '../../terminal/output.ts';

const outputOf = (command: Command): Format | undefined => command.opts<{ output?: Format }>().output;

/** A script that asks for data needs the revision, so it waits longer for a busy controller than a person would. */
export function numbering(command: Command): Numbering {
  return { revisionWaitMs: outputOf(command) === undefined ? 3000 : 60_000 };
}

/** A failure is reported and sets the exit code, and the other names still get their turn. */
export async function report(action: Promise<OperationResult>, output?: Format): Promise<void> {
  try {
    const result = await action;
    if (output === undefined) printOutcome(result);
    else await printData(result, output);
  } catch (error) {
    printNote(`Error: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}

/** For a verb that goes on the record, and so takes `--reason`. */
export async function signAndAct(
  command: Command,
  names: readonly string[],
  act: (client: Client, named: Named, signature: Signature) => Promise<OperationResult>,
): Promise<void> {
  const { userName } = await import('../../operations/user-name.ts');
  const { reason } = command.opts<Signature>();
  let by: string | undefined;
  await actOnEach(command, names, async (client, named) =>
    act(client, named, { by: (by ??= await userName(client)), reason }),
  );
}

export async function actOnEach(
  command: Command,
  names: readonly string[],
  act: (client: Client, named: Named) => Promise<OperationResult>,
): Promise<void> {
  const { withCluster } = await import('./session.ts');
  await withCluster(command, async ({ client, namespace }) => {
    for (const name of names) await report(act(client, { namespace, name }), outputOf(command));
  });
}
