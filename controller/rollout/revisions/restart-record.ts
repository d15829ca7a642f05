// Which pods a restart replaces. `restartAt` and the pods' creation times come from different clocks, so the choice is
// made once and recorded on the ReplicaSet. Otherwise a replacement could look old too, and be replaced again.
import { RESTARTING } from '../../api/keys.ts';
import { formatTime, parseTime } from '../../api/time.ts';
import type { PodSummary } from '../../pods/pod-summary.ts';
import type { ReplicaSetChange } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf, type Revision } from '../observe/revision.ts';

/** A restart that begins this soon after its time means every pod that there is, whatever their timestamps say. */
const ON_TIME_MS = 5000;

export interface DuePods {
  readonly pods: readonly PodSummary[];
  /** False until the pods are all in the cache, and the choice is stored. */
  readonly isFinal: boolean;
  readonly record?: ReplicaSetChange;
}

const createdAt = (pod: PodSummary): number => parseTime(pod.metadata.creationTimestamp) ?? 0;
/** The random end of its name, which tells it from others of the same second. */
const suffixOf = (pod: PodSummary): string => pod.metadata.name.slice(-5);

export function duePods({ settings, now }: ObservedRollout, revision: Revision, at: number): DuePods {
  const { name, pods, replicaSet } = revision;
  const areKnown = pods.length >= (replicaSet?.status?.replicas ?? 0);
  const older = pods.filter((pod) => createdAt(pod) < at);
  if (!settings.policy.keepsServingPods) return { pods: older, isFinal: areKnown };

  const [restart, second, ...suffixes] = annotationOf(revision, RESTARTING)?.split(' ') ?? [];
  const last = parseTime(second);
  if (parseTime(restart) === at && last !== undefined) {
    const isDue = (pod: PodSummary): boolean =>
      createdAt(pod) < last || (createdAt(pod) === last && suffixes.includes(suffixOf(pod)));
    return { pods: pods.filter(isDue), isFinal: areKnown };
  }

  const chosen = now - at < ON_TIME_MS ? pods : older;
  if (!areKnown || chosen.length === 0) return { pods: [], isFinal: areKnown };
  const newest = Math.max(...chosen.map(createdAt));
  const youngest = chosen.filter((pod) => createdAt(pod) === newest).map(suffixOf);
  const text = [formatTime(at), formatTime(newest), ...youngest.sort()].join(' ');
  return { pods: [], isFinal: false, record: { name, annotations: { [RESTARTING]: text } } };
}
