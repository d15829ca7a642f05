// Adds an ephemeral container to one of a Rollout's pods.
import { randomBytes } from 'node:crypto';
import { targetOf } from '../../controller/api/plan.ts';
import { PODS } from '../../controller/api/resources.ts';
import type { ContainerState, Pod } from '../../controller/api/types.ts';
import type { Client } from '../../controller/kube/client.ts';
import { podView } from '../view/replica-set-view.ts';
import { followObject } from './follow.ts';
import { retryOnConflict } from './guarded-write.ts';
import { containerStatus } from './logs-reader.ts';
import { Refusal, type Named } from './operation.ts';
import {
  containerNames,
  noPodOnNode,
  noSuchContainer,
  ownPods,
  podsOfSide,
  readRolloutPods,
  type RolloutPods,
  type Side,
} from './rollout-pods.ts';

export interface PodChoice {
  /** Without a side or a pod: the canary if it has a pod, else stable. */
  readonly side?: Side;
  readonly pod?: string;
}

export interface DebugOptions extends PodChoice {
  readonly image: string;
  readonly target?: string;
  readonly command: readonly string[];
  readonly stdin?: boolean;
  /** Close the container's input when that of the first session ends. */
  readonly stdinOnce?: boolean;
  readonly tty?: boolean;
  readonly restricted?: boolean;
}

const STILL_STARTING = [undefined, 'ContainerCreating', 'PodInitializing'];
const NEVER_RAN = ['StartError', 'ContainerCannotRun', 'ContainerStatusUnknown'];
/** What the `restricted` Pod Security Standard demands. */
const RESTRICTED = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};

export function choosePod(all: RolloutPods, choice: PodChoice, now: number): Pod {
  const runs = (pod: Pod): boolean =>
    Boolean(pod.spec?.nodeName) && pod.status?.phase !== 'Failed' && podView(pod, now).health !== 'leaving';

  if (choice.pod === undefined) {
    const [worst] = podsOfSide(all, choice.side, now, runs);
    if (worst === undefined) throw noPodOnNode(all.rollout, choice.side);
    return worst;
  }
  const pod = ownPods(all).find((candidate) => candidate.metadata.name === choice.pod);
  if (pod === undefined) throw new Refusal(`rollout '${all.rollout.metadata.name}' has no pod "${choice.pod}"`);
  if (!runs(pod)) throw new Refusal(`pod "${choice.pod}" is not running on a node: it is ${podView(pod, now).status}`);
  return pod;
}

export async function addDebugContainer(
  client: Client,
  named: Named,
  options: DebugOptions,
): Promise<{ pod: Pod; container: string }> {
  const pod = choosePod(await readRolloutPods(client, named), options, Date.now());
  const { image, target, command, stdin, stdinOnce, tty, restricted } = options;
  if (target !== undefined && !containerNames(pod).includes(target)) throw noSuchContainer(pod, target);

  const container = {
    name: `debugger-${randomBytes(4).toString('hex')}`,
    image,
    targetContainerName: target,
    command: command.length === 0 ? undefined : command,
    stdin,
    stdinOnce,
    tty,
    securityContext: restricted ? RESTRICTED : undefined,
  };
  // The server merges by name, so concurrent calls keep each other's containers.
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
    const state = containerStatus(object, container)?.state ?? {};
    const { running, terminated } = state;
    if (NEVER_RAN.includes(terminated?.reason ?? '')) throw fail(terminated?.reason, terminated?.message);
    if (running !== undefined || terminated !== undefined) return state;
    waiting = state.waiting?.reason;
    if (!STILL_STARTING.includes(waiting)) throw fail(waiting, state.waiting?.message);
    if (object.metadata.deletionTimestamp !== undefined) throw fail('the pod is being deleted');
  }
  throw fail('timed out', waiting ?? 'the node has not reported on it');
}

/** An attach session does not carry the exit code, so it is read from the pod's status. */
export async function waitForExitCode(
  client: Client,
  pod: Pod,
  container: string,
  signal?: AbortSignal,
): Promise<number> {
  for await (const { object } of followObject<Pod>(client, targetOf(PODS, pod), [], { signal })) {
    const terminated = containerStatus(object, container)?.state?.terminated;
    if (terminated !== undefined) return terminated.exitCode;
  }
  throw new Error('the session has ended, and the container has not');
}
