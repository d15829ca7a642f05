// Adds an ephemeral container to one of a Rollout's pods.
import { randomBytes } from 'node:crypto';
import { HASH_LABEL } from '../../controller/api/keys.ts';
import { byCreation, isControlledBy } from '../../controller/api/objects.ts';
import { targetOf } from '../../controller/api/plan.ts';
import { PODS } from '../../controller/api/resources.ts';
import type { ContainerState, Pod, Rollout } from '../../controller/api/types.ts';
import type { Client } from '../../controller/kube/client.ts';
import type { Related } from '../view/related.ts';
import { podView } from '../view/replica-set-view.ts';
import { followObject } from './follow.ts';
import { retryOnConflict } from './guarded-write.ts';
import { Refusal, type Named } from './operation.ts';
import { readReplicaSets, rolloutTarget, scopeOf } from './read.ts';

export interface PodChoice {
  /** Without a side or a pod: the canary if it has a pod, else stable. */
  readonly side?: 'canary' | 'stable';
  readonly pod?: string;
}

export interface DebugOptions extends PodChoice {
  readonly image: string;
  readonly target?: string;
  readonly command: readonly string[];
  readonly stdin?: boolean;
  readonly tty?: boolean;
  readonly restricted?: boolean;
}

const WORST_FIRST = ['failing', 'progressing', 'ready'];
const STILL_STARTING = [undefined, 'ContainerCreating', 'PodInitializing'];
const NEVER_RAN = ['StartError', 'ContainerCannotRun', 'ContainerStatusUnknown'];
/** What the `restricted` Pod Security Standard demands. */
const RESTRICTED = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};

export function choosePod(
  rollout: Rollout,
  workers: Pick<Related, 'replicaSets' | 'pods'>,
  choice: PodChoice,
  now: number,
): Pod {
  const { metadata, status } = rollout;
  const replicaSets = workers.replicaSets.filter((replicaSet) => isControlledBy(replicaSet, rollout));
  const own = workers.pods.filter((pod) => replicaSets.some((replicaSet) => isControlledBy(pod, replicaSet)));
  const rank = (pod: Pod): number => WORST_FIRST.indexOf(podView(pod, now).health);
  const runs = (pod: Pod): boolean => rank(pod) >= 0 && pod.status?.phase !== 'Failed' && Boolean(pod.spec?.nodeName);

  if (choice.pod !== undefined) {
    const pod = own.find((candidate) => candidate.metadata.name === choice.pod);
    if (pod === undefined) throw new Refusal(`rollout '${metadata.name}' has no pod "${choice.pod}"`);
    if (!runs(pod))
      throw new Refusal(`pod "${choice.pod}" is not running on a node: it is ${podView(pod, now).status}`);
    return pod;
  }

  const hashes = { canary: status?.currentPodHash, stable: status?.stableRS };
  for (const side of choice.side === undefined ? (['canary', 'stable'] as const) : [choice.side]) {
    const [pod] = own
      .filter((candidate) => candidate.metadata.labels?.[HASH_LABEL] === hashes[side] && runs(candidate))
      .sort((a, b) => rank(a) - rank(b) || byCreation(a, b));
    if (pod !== undefined) return pod;
  }
  throw new Refusal(
    `rollout '${metadata.name}' has no ${choice.side === undefined ? '' : `${choice.side} `}pod on a node`,
  );
}

export async function addDebugContainer(
  client: Client,
  named: Named,
  options: DebugOptions,
): Promise<{ pod: Pod; container: string }> {
  const [rollout, replicaSets, pods] = await Promise.all([
    client.get<Rollout>(rolloutTarget(named)),
    readReplicaSets(client, named.namespace),
    client.list<Pod>(scopeOf('pods', named.namespace)),
  ]);
  const pod = choosePod(rollout, { replicaSets, pods }, options, Date.now());
  const { image, target, command, stdin, tty, restricted } = options;
  const names = [...(pod.spec?.initContainers ?? []), ...(pod.spec?.containers ?? [])].map(({ name }) => name);
  if (target !== undefined && !names.includes(target)) {
    throw new Refusal(`pod "${pod.metadata.name}" has no container "${target}" (it has: ${names.join(', ')})`);
  }

  const container = {
    name: `debugger-${randomBytes(4).toString('hex')}`,
    image,
    targetContainerName: target,
    command: command.length === 0 ? undefined : command,
    stdin,
    tty,
    securityContext: restricted ? RESTRICTED : undefined,
  };
  // The server merges by name, so callers that come at once lose nothing of one another's.
  const patch = { spec: { ephemeralContainers: [container] } };
  await retryOnConflict(() =>
    client.patch(targetOf(PODS, pod), patch, { type: 'strategic', subresource: 'ephemeralcontainers' }),
  );
  return { pod, container: container.name };
}

/** Resolves with the container's state once it runs or has run. */
export async function waitForDebugContainer(
  client: Client,
  pod: Pod,
  container: string,
  signal?: AbortSignal,
): Promise<ContainerState> {
  const fail = (...causes: (string | undefined)[]): Error =>
    new Error(
      `container "${container}" in pod "${pod.metadata.name}" did not start: ${causes.filter(Boolean).join(': ')}`,
    );
  let waiting: string | undefined;

  for await (const { object } of followObject<Pod>(client, targetOf(PODS, pod), [], { signal })) {
    const state = object.status?.ephemeralContainerStatuses?.find(({ name }) => name === container)?.state ?? {};
    const { running, terminated } = state;
    if (NEVER_RAN.includes(terminated?.reason ?? '')) throw fail(terminated?.reason, terminated?.message);
    if (running !== undefined || terminated !== undefined) return state;
    waiting = state.waiting?.reason;
    if (!STILL_STARTING.includes(waiting)) throw fail(waiting, state.waiting?.message);
    if (object.metadata.deletionTimestamp !== undefined) throw fail('the pod is being deleted');
  }
  throw fail('timed out', waiting ?? 'the node has not reported on it');
}
