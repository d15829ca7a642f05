// What the stable revision needs in order to start a pod, and no longer has. Tools that put a hash in a ConfigMap's name
// prune the old one as soon as the new one is applied, which is long before the release ends.
import { CONFIG_RESOURCES, type ConfigSource, nameSource } from '../../controller/api/config-records.ts';
import { isControlledBy, type ReplicaSet } from '../../controller/api/objects.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { configUsedBy } from '../../controller/pods/config-references.ts';
import { hashOf } from '../view/replica-set-view.ts';
import { readReplicaSets } from './read.ts';

export function neededByStable(rollout: Rollout, replicaSets: readonly ReplicaSet[]): ConfigSource[] {
  const stable = replicaSets.find((it) => isControlledBy(it, rollout) && hashOf(it) === rollout.status?.stableRS);
  const used = stable === undefined ? [] : configUsedBy(stable.spec.template);
  return used.flatMap(({ kind, name, optional }) => (optional ? [] : { kind, name }));
}

export async function isGone(client: KubeClient, namespace: string, { kind, name }: ConfigSource): Promise<boolean> {
  return (await client.find({ resource: CONFIG_RESOURCES[kind], namespace, name })) === undefined;
}

export const describeMissing = (missing: readonly ConfigSource[]): string =>
  `the stable revision can start no pod without ${missing.map(nameSource).join(', ')}, which ${missing.length > 1 ? 'are' : 'is'} gone`;

/** For a command that has already done its work, so what cannot be read is passed over. */
export async function warnOfMissingConfig(client: KubeClient, rollout: Rollout): Promise<string[]> {
  const { namespace = '' } = rollout.metadata;
  const needed = neededByStable(rollout, await readReplicaSets(client, namespace).catch(() => []));
  const gone = await Promise.all(needed.map((it) => isGone(client, namespace, it).catch(() => false)));
  const missing = needed.filter((_, index) => gone[index]);
  return missing.length === 0
    ? []
    : [`Warning: ${describeMissing(missing)}. Restore that, or the abort cannot finish.`];
}
