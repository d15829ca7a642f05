// Follows the logs of one side of a Rollout as its pods come and go.
import { HASH_LABEL } from '../../controller/api/keys.ts';
import type { ReplicaSet } from '../../controller/api/objects.ts';
import type { Pod, Rollout } from '../../controller/api/types.ts';
import type { Client } from '../../controller/kube/client.ts';
import { systemClock } from '../../controller/kube/clock.ts';
import { messageOf } from '../../controller/kube/errors.ts';
import { follow } from './follow.ts';
import { type ContainerChoice, rankContainers } from './logs-container.ts';
import { ContainerLog, containerStatus, followLog } from './logs-reader.ts';
import { type LogOptions, requireContainer } from './logs.ts';
import type { Named } from './operation.ts';
import { rolloutTarget, scopeOf } from './read.ts';
import { noPodOnNode, podsOfSide, type RolloutPods } from './rollout-pods.ts';

/** Until the signal fires. The side is looked up again at each change, so a new release brings its pods. */
export async function followLogs(client: Client, named: Named, options: LogOptions): Promise<void> {
  const followers = new Followers(client, named.namespace, options);
  const containers = new FollowedContainers(options.onNote);
  const sources = [rolloutTarget(named), scopeOf('replicaSets', named.namespace), scopeOf('pods', named.namespace)];
  const onTrouble = (error: unknown): void => options.onNote(`Warning: ${messageOf(error)}`);
  const changes = follow(client, sources, { signal: followers.signal, onTrouble });
  let atStart = true;
  try {
    for await (const [[rollout] = [], replicaSets, pods] of changes) {
      if (rollout === undefined) {
        throw new Error(`rollouts.argoproj.io "${named.name}" ${atStart ? 'not found' : 'was deleted'}`);
      }
      const all = { rollout: rollout as Rollout, replicaSets: replicaSets as ReplicaSet[], pods: pods as Pod[] };
      const chosen = podsOfSide(all, options.side, Date.now());
      if (atStart && chosen.length === 0) options.onNote(`${noPodOnNode(all.rollout, options.side).message}: waiting`);
      if (atStart && options.container !== undefined) requireContainer(chosen, options.container);
      const names = options.container === undefined ? containers.update(all, chosen, atStart) : [options.container];
      followers.update(all.pods, chosen, names, atStart);
      atStart = false;
    }
  } finally {
    followers.stop();
  }
}

/** One container is chosen for each revision. Any that fails later is added, and none is dropped. */
export class FollowedContainers {
  private revision?: string;
  private names: string[] = [];

  constructor(private readonly onNote: (note: string) => void) {}

  update(all: RolloutPods, pods: readonly Pod[], atStart: boolean, now = Date.now()): readonly string[] {
    const revision = pods[0]?.metadata.labels?.[HASH_LABEL];
    if (revision !== this.revision) [this.revision, this.names] = [revision, []];
    const ranked = rankContainers(all, pods, false, now);
    // Every container of a new pod is unready for a while, which says nothing about it.
    const best = ranked.find(({ reason }) => atStart || reason !== 'unready');
    if (this.names.length === 0 && best !== undefined) this.add(best);
    for (const choice of ranked) if (choice.reason === 'failing') this.add(choice);
    return this.names;
  }

  private add({ name, explanation }: ContainerChoice): void {
    if (this.names.includes(name)) return;
    this.names.push(name);
    if (explanation) this.onNote(`Showing ${name}: ${explanation}`);
  }
}

interface Follower {
  readonly uid?: string;
  readonly log: ContainerLog;
  /** Absent while the pod is not on the followed side. */
  running?: AbortController;
}

/** Keeps one `followLog` running for each chosen container of each chosen pod. */
class Followers {
  private readonly stopping = new AbortController();
  readonly signal = this.stopping.signal;
  private readonly followers = new Map<string, Follower>();
  private pods = new Map<string | undefined, Pod>();
  private failure?: { error: unknown };

  constructor(
    private readonly client: Client,
    private readonly namespace: string,
    private readonly options: LogOptions,
  ) {
    if (options.signal?.aborted) this.stopping.abort();
    options.signal?.addEventListener('abort', () => this.stopping.abort(), { signal: this.signal });
  }

  update(existing: readonly Pod[], chosen: readonly Pod[], containers: readonly string[], atStart: boolean): void {
    this.pods = new Map(existing.map((pod) => [pod.metadata.uid, pod]));
    const wanted = new Set(chosen.flatMap((pod) => containers.map((name) => this.start(pod, name, atStart))));
    for (const follower of this.followers.values()) {
      const pod = this.pods.get(follower.uid);
      // A pod that is shutting down is read to its last line.
      if (wanted.has(follower) || pod?.metadata.deletionTimestamp !== undefined) continue;
      if (pod === undefined && follower.running !== undefined) continue;
      follower.running?.abort();
      follower.running = undefined;
    }
    for (const [key, { uid, running }] of this.followers)
      if (!running && !this.pods.has(uid)) this.followers.delete(key);
  }

  /** Throws what ended a follower, if anything did. */
  stop(): void {
    this.stopping.abort();
    for (const { running } of this.followers.values()) running?.abort();
    if (this.failure !== undefined) throw this.failure.error;
  }

  private start(pod: Pod, container: string, atStart: boolean): Follower {
    const { tail, onLine, onNote } = this.options;
    const { uid, name } = pod.metadata;
    const key = `${uid}/${container}`;
    const address = { namespace: this.namespace, pod: name, container };
    const follower = this.followers.get(key) ?? { uid, log: new ContainerLog(this.client, address, onLine) };
    this.followers.set(key, follower);
    if (follower.running !== undefined) return follower;

    const running = (follower.running = new AbortController());
    followLog(follower.log, {
      currentPod: () => this.pods.get(uid),
      firstRun: atStart ? (containerStatus(pod, container)?.restartCount ?? 0) : 0,
      tail: atStart ? tail : undefined,
      signal: running.signal,
      clock: systemClock,
      onTrouble: (error) => onNote(`Warning: ${name}/${container}: ${messageOf(error)}`),
    }).then(
      () => running.signal.aborted || this.followers.delete(key),
      (error: unknown) => {
        this.failure ??= { error };
        this.stopping.abort();
      },
    );
    return follower;
  }
}
