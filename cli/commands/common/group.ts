// `--group`, which gives a verb a whole group in place of its Rollouts.
import { type Command, Option } from 'commander';
import type { Signature } from '../../../controller/api/signature.ts';
import type { GroupChoice, GroupVerb } from '../../operations/group.ts';
import { report } from './act.ts';

/** `conflicts` are the flags that speak of one Rollout. */
export function groupOption(description: string, conflicts: readonly string[] = []): Option {
  return new Option('--group [name]', `${description}; without a name, the Rollout's group`).conflicts([...conflicts]);
}

/** Undefined without `--group`, and then the command has a Rollout. */
export function groupChoice(command: Command): GroupChoice | undefined {
  const { group } = command.opts<{ group?: string | true }>();
  const [member, ...more] = command.args;
  if (group === undefined)
    return member === undefined ? command.error("error: missing required argument 'rollout'") : undefined;
  if (group !== true && member === undefined) return { group };
  if (group === true && member !== undefined && more.length === 0) return { member };
  return command.error('error: write --group NAME, or one Rollout followed by --group');
}

export async function actOnGroup(command: Command, choice: GroupChoice, verb: GroupVerb): Promise<void> {
  const { withCluster } = await import('./session.ts');
  const { findGroup } = await import('../../operations/group.ts');
  const { userName } = await import('../../operations/user-name.ts');
  await withCluster(command, async ({ client, namespace }) => {
    const group = await findGroup(client, namespace, choice);
    const signature = { by: await userName(client), reason: command.opts<Signature>().reason };
    for (const step of await verb(client, group, signature)) await report(step());
  });
}
