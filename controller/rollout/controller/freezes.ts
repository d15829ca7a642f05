// Keeps the freezes current, and wakes the Rollouts that one may bind.
import { FREEZE_LABEL } from '../../api/keys.ts';
import { readRelease } from '../../api/release/read.ts';
import { CONFIG_MAPS } from '../../api/resources.ts';
import type { Rollout } from '../../api/types.ts';
import { hasCode } from '../../kube/client-interface.ts';
import { keyOf } from '../../kube/store.ts';
import { Manager } from '../../manager/manager.ts';
import { binds, type Freeze, type FreezeConfigMap, readFreeze } from '../freeze/freeze.ts';

export type FreezeLookup = (rollout: Rollout) => readonly Freeze[];

const trim = ({ metadata: { name, namespace, uid, resourceVersion }, data }: FreezeConfigMap): FreezeConfigMap => ({
  metadata: { name, namespace, uid, resourceVersion },
  data,
});

export function watchFreezeObjects(manager: Manager, wake: (key: string) => void): FreezeLookup {
  const { options, namespace: home, watchedNamespace, log } = manager.replica;
  if (!options.freezes) return () => [];

  let listed = (): void => undefined;
  const ready = new Promise<void>((resolve) => (listed = resolve));
  const informer = manager.watches.add<FreezeConfigMap>(
    { resource: CONFIG_MAPS, namespace: watchedNamespace, labelSelector: FREEZE_LABEL },
    {
      trim,
      onList: listed,
      onError(error, failures) {
        if (!hasCode(error, 403)) return;
        if (failures === 1) log.error('Freezes have no effect, since the role may not list and watch ConfigMaps');
        listed();
      },
    },
  );
  informer.start();
  // A new leader must not take a step before it knows of the freezes.
  manager.beforeFirstPass(() => ready);

  const inNamespace = informer.store.index(({ metadata }) => [metadata.namespace ?? '']);
  informer.store.onChange((before, after) => {
    const freezes = [before, after].flatMap((it) => (it === undefined ? [] : readFreeze(it)));
    for (const rollout of manager.caches.rollouts.store.values()) {
      const isUnderway = readRelease(rollout).release.kind !== 'stable';
      if (isUnderway && freezes.some((freeze) => binds(freeze, rollout, home))) wake(keyOf(rollout));
    }
  });
  return (rollout) => {
    if (informer.store.size === 0) return [];
    const near = [...new Set([rollout.metadata.namespace ?? '', home])].flatMap(inNamespace).map(readFreeze);
    return near.filter((freeze) => binds(freeze, rollout, home));
  };
}
