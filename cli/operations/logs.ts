// Reads the logs of one side of a Rollout.
import type { Pod } from '../../controller/api/types.ts';
import { hasCode } from '../../controller/kube/client-interface.ts';
import type { Client } from '../../controller/kube/client.ts';
import { messageOf } from '../../controller/kube/errors.ts';
import { rankContainers } from './logs-container.ts';
import { ContainerLog, containerStatus, hasLog, type OnLine } from './logs-reader.ts';
import { type Named, Refusal } from './operation.ts';
import {
  containerNames,
  noPodOnNode,
  noSuchContainer,
  podsOfSide,
  readRolloutPods,
  type Side,
} from './rollout-pods.ts';

export interface LogOptions {
  readonly side?: Side;
  readonly container?: string;
  /** How many of each log's last lines to start with. */
  readonly tail?: number;
  readonly onLine: OnLine;
  /** Told why a container was chosen, and of a log that cannot be read. */
  readonly onNote: (note: string) => void;
  readonly signal?: AbortSignal;
}

/** One pod after another, the least healthy first. It throws at the end if it found no log, or failed to read one. */
export async function readLogs(
  client: Client,
  named: Named,
  options: LogOptions & { previous?: boolean },
): Promise<void> {
  const { side, previous = false, tail, signal, onLine, onNote } = options;
  const all = await readRolloutPods(client, named);
  const pods = podsOfSide(all, side, Date.now());
  if (pods.length === 0) throw noPodOnNode(all.rollout, side);
  const [choice] = options.container === undefined ? rankContainers(all, pods, previous, Date.now()) : [];
  const container = options.container ?? choice?.name ?? '';
  requireContainer(pods, container);
  if (choice?.explanation) onNote(`Showing ${choice.name}: ${choice.explanation}`);

  let [read, failed] = [0, 0];
  for (const pod of pods) {
    const { name } = pod.metadata;
    const status = containerStatus(pod, container);
    // Until a crashed container restarts, the kubelet counts its run as the current one, and removes the one before.
    const wantsEarlierRun = previous && !status?.state?.terminated?.exitCode;
    if (wantsEarlierRun ? status?.lastState?.terminated === undefined : !hasLog(status)) {
      const why = previous ? 'has not restarted' : `has not started (${status?.state?.waiting?.reason ?? 'Pending'})`;
      onNote(`${name}/${container} ${why}`);
      continue;
    }
    try {
      const log = new ContainerLog(client, { namespace: named.namespace, pod: name, container }, onLine);
      await log.read({ previous: wantsEarlierRun, tail, signal });
      read++;
    } catch (error) {
      if (hasCode(error, 401, 403) || signal?.aborted) throw error;
      onNote(`${name}/${container}: ${messageOf(error)}`);
      if (!hasCode(error, 404)) failed++;
    }
  }
  if (failed > 0) throw new Error(`${failed} of ${pods.length} logs could not be read`);
  if (read === 0) throw new Refusal(`container "${container}" has no ${previous ? 'previous ' : ''}log in any pod`);
}

export function requireContainer(pods: readonly Pod[], container: string): void {
  const has = (pod: Pod): boolean => containerNames(pod).includes(container) || !!containerStatus(pod, container);
  if (pods[0] !== undefined && !pods.some(has)) throw noSuchContainer(pods[0], container);
}
