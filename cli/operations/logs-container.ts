// Which container `logs` shows when the user names none.
import { HASH_LABEL } from '../../controller/api/keys.ts';
import { isControlledBy } from '../../controller/api/objects.ts';
import type { Pod } from '../../controller/api/types.ts';
import { nameContainer } from '../../controller/pods/blocker.ts';
import { crashLoopOf } from '../../controller/pods/crash-loop.ts';
import { summarizePod } from '../../controller/pods/summarize-pod.ts';
import { containerViews, type ContainerView } from '../view/replica-set-view.ts';
import { containerNames, type RolloutPods } from './rollout-pods.ts';

const DEFAULT_CONTAINER = 'kubectl.kubernetes.io/default-container';

export interface ContainerChoice {
  readonly name: string;
  readonly reason: 'failing' | 'restarted' | 'unready' | 'changed' | 'default';
  /** For the user: `sidecar "proxy" is crash-looping`. Absent for the default container. */
  readonly explanation?: string;
}

/** The containers worth reading in these pods of one revision, the best first. The last is always the default one. */
export function rankContainers(
  all: RolloutPods,
  pods: readonly Pod[],
  previous: boolean,
  now: number,
): ContainerChoice[] {
  const [first] = pods;
  if (first === undefined) return [];
  const failing: ContainerChoice[] = [];
  const restarted: ContainerChoice[] = [];
  const unready: ContainerChoice[] = [];
  for (const summary of pods.map((pod) => summarizePod(pod))) {
    const { blocker, containers, leaving } = summary;
    const looping = crashLoopOf(summary, now)?.container;
    const blocking = leaving ? undefined : containers.find(({ name }) => name === blocker?.container?.name);
    if (looping) failing.push(choice(looping, 'failing', 'is crash-looping'));
    if (blocking && blocker?.isError)
      failing.push({ name: blocking.name, reason: 'failing', explanation: blocker.text });
    else if (blocking?.state === 'running') {
      unready.push({ name: blocking.name, reason: 'unready', explanation: blocker?.text });
    }
    restarted.push(...containers.filter((it) => it.restarts > 0).map((it) => choice(it, 'restarted', 'has restarted')));
  }

  const annotated = containerNames(first).find((name) => name === first.metadata.annotations?.[DEFAULT_CONTAINER]);
  const usual = annotated ?? first.spec?.containers?.[0]?.name ?? '';
  const changed = changedContainers(all, first).sort((a, b) => Number(b.name === usual) - Number(a.name === usual));
  return [
    ...(previous ? [...failing.filter(({ name }) => restarted.some((it) => it.name === name)), ...restarted] : []),
    ...failing,
    ...unready,
    ...changed.map((it) => choice(it, 'changed', 'has a new image')),
    { name: usual, reason: 'default' },
  ];
}

function choice(
  container: Pick<ContainerView, 'name' | 'role'>,
  reason: ContainerChoice['reason'],
  predicate: string,
): ContainerChoice {
  return { name: container.name, reason, explanation: `${nameContainer(container)} ${predicate}` };
}

/** App containers and sidecars whose image is not stable's. It compares templates, since webhooks rewrite pods. */
function changedContainers({ rollout, replicaSets }: RolloutPods, pod: Pod): ContainerView[] {
  const own = replicaSets.filter((replicaSet) => isControlledBy(replicaSet, rollout));
  const stable = own.find(({ metadata }) => metadata.labels?.[HASH_LABEL] === rollout.status?.stableRS);
  if (stable === undefined) return [];
  const before = containerViews(stable.spec.template);
  return containerViews(own.find((replicaSet) => isControlledBy(pod, replicaSet))?.spec.template).filter(
    ({ name, role, image }) => role !== 'init' && !before.some((it) => it.name === name && it.image === image),
  );
}
