import type { ConfigSource } from '../../../../controller/api/config-records.ts';
import type { ReplicaSet } from '../../../../controller/api/objects.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import type { KubeClient } from '../../../../controller/kube/client-interface.ts';
import { isGone, neededByStable } from '../../../operations/missing-config.ts';
import { attempt } from './attempt.ts';
import type { Objects, Read } from './facts.ts';
import { beside } from './sources.ts';

/** Each object is read once, however many Rollouts use it. */
export async function readStableConfig(
  client: KubeClient,
  rollouts: readonly Rollout[],
  replicaSets: readonly ReplicaSet[],
): Promise<Objects['stableConfig']> {
  const reads = new Map<string, Promise<Read<boolean>>>();
  const read = async (namespace: string, source: ConfigSource): Promise<ConfigSource & { gone: Read<boolean> }> => {
    const key = `${namespace}/${source.kind}/${source.name}`;
    const gone = reads.get(key) ?? attempt(isGone(client, namespace, source));
    reads.set(key, gone);
    return { ...source, gone: await gone };
  };
  const entries = rollouts.map(async (rollout) => {
    const { uid = '', namespace = '' } = rollout.metadata;
    const needed = neededByStable(rollout, beside(rollout, replicaSets));
    return [uid, await Promise.all(needed.map((source) => read(namespace, source)))] as const;
  });
  return new Map(await Promise.all(entries));
}
