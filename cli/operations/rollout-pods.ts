// Which of a Rollout's pods `debug` and `logs` act on.
import { HASH_LABEL } from '../../controller/api/keys.ts';
import { byCreation, isControlledBy } from '../../controller/api/objects.ts';
import type { Pod, Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import type { Related } from '../view/related.ts';
import { podView } from '../view/replica-set-view.ts';
import { type Named, Refusal } from './operation.ts';
import { readReplicaSets, rolloutTarget, scopeOf } from './read.ts';

/** `canary` is the newest revision, which blue-green calls the preview. After a promotion both are the same. */
export type Side = 'canary' | 'stable';

/** The ReplicaSets and pods may include those of other Rollouts. */
export interface RolloutPods extends Pick<Related, 'replicaSets' | 'pods'> {
  readonly rollout: Rollout;
}

const WORST_FIRST = ['failing', 'progressing', 'ready', 'leaving'];

export async function readRolloutPods(client: KubeClient, named: Named): Promise<RolloutPods> {
  const [rollout, replicaSets, pods] = await Promise.all([
    client.get<Rollout>(rolloutTarget(named)),
    readReplicaSets(client, named.namespace),
    client.list<Pod>(scopeOf('pods', named.namespace)),
  ]);
  return { rollout, replicaSets, pods };
}

export function ownPods({ rollout, replicaSets, pods }: RolloutPods): Pod[] {
  const own = replicaSets.filter((replicaSet) => isControlledBy(replicaSet, rollout));
  return pods.filter((pod) => own.some((replicaSet) => isControlledBy(pod, replicaSet)));
}

/** One side's pods that are on a node, the least healthy first. Without a side: the canary's if any, else stable's. */
export function podsOfSide(
  all: RolloutPods,
  side: Side | undefined,
  now: number,
  usable: (pod: Pod) => boolean = () => true,
): Pod[] {
  const hashes = { canary: all.rollout.status?.currentPodHash, stable: all.rollout.status?.stableRS };
  const candidates = ownPods(all).filter((pod) => pod.spec?.nodeName && usable(pod));
  const of = (it: Side): Pod[] => candidates.filter((pod) => pod.metadata.labels?.[HASH_LABEL] === hashes[it]);
  return of(side ?? (of('canary').length > 0 ? 'canary' : 'stable'))
    .map((pod) => ({ pod, rank: WORST_FIRST.indexOf(podView(pod, now).health) }))
    .sort((a, b) => a.rank - b.rank || byCreation(a.pod, b.pod))
    .map(({ pod }) => pod);
}

export function noPodOnNode({ metadata }: Rollout, side: Side | undefined): Refusal {
  return new Refusal(`rollout '${metadata.name}' has no ${side === undefined ? '' : `${side} `}pod on a node`);
}

export function containerNames({ spec }: Pod): string[] {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])].map(({ name }) => name);
}

export function noSuchContainer(pod: Pod, name: string): Refusal {
  const names = containerNames(pod).join(', ');
  return new Refusal(`pod "${pod.metadata.name}" has no container "${name}" (it has: ${names})`);
}
