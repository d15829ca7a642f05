// The end of the log of the container that holds a release.
import { rankContainers } from '../operations/logs-container.ts';
import { ContainerLog, containerStatus, hasLog } from '../operations/logs-reader.ts';
import { noPodOnNode, podsOfSide, readRolloutPods } from '../operations/rollout-pods.ts';
import type { Call } from './context.ts';
import type { LogTail } from './protocol.ts';

const MOST_LINES = 100;
const LONGEST_LINE = 2000;

export async function logTail({ client, named, signal }: Pick<Call, 'client' | 'named' | 'signal'>): Promise<LogTail> {
  const all = await readRolloutPods(client, named);
  const [pod] = podsOfSide(all, 'canary', Date.now());
  const [choice] = pod === undefined ? [] : rankContainers(all, [pod], false, Date.now());
  if (pod === undefined || choice === undefined) throw noPodOnNode(all.rollout, 'canary');

  const status = containerStatus(pod, choice.name);
  // A crash-looping container that is up for the moment has not yet written why it dies.
  const previous = choice.reason === 'failing' && !!status?.state?.running && !!status.lastState?.terminated;
  const address = { namespace: named.namespace, pod: pod.metadata.name, container: choice.name };
  const lines: string[] = [];
  const log = new ContainerLog(client, address, ({ text }) => {
    lines.push(text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}…` : text);
  });
  if (hasLog(status)) await log.read({ previous, tail: MOST_LINES, signal });
  return { pod: address.pod, container: choice.name, previous, started: hasLog(status), lines };
}
