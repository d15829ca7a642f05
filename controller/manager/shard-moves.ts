// Follows Rollouts and Experiments into and out of a shard. What one owns was not kept while it was elsewhere, so that
// is listed when it arrives, and it gets no pass until then.
import { controllerOf, type KubeObject } from '../api/objects.ts';
import { EXPERIMENTS, ROLLOUTS } from '../api/resources.ts';
import { type Logger, worthLogging } from '../engine/log.ts';
import { retryDelay } from '../engine/write-failures.ts';
import type { Client } from '../kube/client.ts';
import { type Clock, sleep } from '../kube/clock.ts';
import { messageOf } from '../kube/errors.ts';
import { keyOf, objectKey } from '../kube/store.ts';
import type { Caches } from './caches/caches.ts';
import type { Shard } from './caches/shard.ts';

/** How long the objects of a Rollout that has left stay in the caches, at least. */
export const LEAVING_MS = 10_000;

interface ShardMovesOptions {
  readonly client: Client;
  readonly clock: Clock;
  readonly log: Logger;
  readonly signal: AbortSignal;
  /** All that it owns is now in the caches. */
  readonly onArrived: (owner: KubeObject) => void;
}

export class ShardMoves {
  /** By kind and key: the listing that each waits for. */
  private readonly arriving = new Map<string, Promise<void>>();
  /** By namespace: the latest listing, which later arrivals share for as long as it has not begun. */
  private readonly listings = new Map<string, { readonly done: Promise<void>; begun: boolean }>();
  private evictionDue = false;

  constructor(
    private readonly caches: Caches,
    private readonly shard: Shard,
    private readonly options: ShardMovesOptions,
  ) {
    const { rollouts, experiments, replicaSets } = caches;
    // The first lists need no help, since each waits for that of its owners.
    rollouts.store.onChange((before, after) => {
      if (after && !before && rollouts.synced) this.arrive(ROLLOUTS.kind, after);
      if (before && !after) this.leave(keyOf(before));
    });
    experiments.store.onChange((before, after) => {
      const [was, is] = [before && shard.has(before), after && shard.has(after)];
      if (after && is && !was && experiments.synced) this.arrive(EXPERIMENTS.kind, after);
      if (was && !is) this.leave();
    });
    // Pods that came before such a ReplicaSet could not be told from those of other shards.
    replicaSets.store.onChange((before, after) => {
      if (after && !before && replicaSets.synced && !shard.isNamedAfterOurs(after.metadata.name, after))
        void this.list(after.metadata.namespace ?? '');
    });
  }

  /** Whether it, or its owner, still waits for its objects. */
  isArriving(object: KubeObject): boolean {
    if (this.arriving.size === 0) return false;
    const owner = controllerOf(object);
    const ownerId = `${owner?.kind} ${objectKey(object.metadata.namespace, owner?.name ?? '')}`;
    return this.arriving.has(`${object.kind} ${keyOf(object)}`) || this.arriving.has(ownerId);
  }

  private arrive(kind: string, owner: KubeObject): void {
    const id = `${kind} ${keyOf(owner)}`;
    const listing = this.list(owner.metadata.namespace ?? '');
    this.arriving.set(id, listing);
    void listing.then(() => {
      if (this.arriving.get(id) !== listing || this.options.signal.aborted) return;
      this.arriving.delete(id);
      this.options.onArrived(owner);
    });
  }

  private list(namespace: string): Promise<void> {
    const earlier = this.listings.get(namespace);
    if (earlier?.begun === false) return earlier.done;
    const run = async (): Promise<void> => {
      await earlier?.done;
      listing.begun = true;
      await this.listWithRetries(namespace);
      if (this.listings.get(namespace) === listing) this.listings.delete(namespace);
    };
    const listing = { done: run(), begun: false };
    this.listings.set(namespace, listing);
    return listing.done;
  }

  private async listWithRetries(namespace: string): Promise<void> {
    const { client, clock, log, signal } = this.options;
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        for (const informer of this.caches.owned) await informer.catchUp(client, namespace, signal);
        return;
      } catch (error) {
        if (worthLogging(failures) && !signal.aborted)
          log.warn({ namespace, failures }, `Cannot list what has joined this shard: ${messageOf(error)}`);
      }
      await sleep(clock, retryDelay(failures), signal);
    }
  }

  private leave(rolloutKey?: string): void {
    if (rolloutKey !== undefined) this.shard.leaving.add(rolloutKey);
    if (!this.evictionDue) void this.evictLater();
  }

  /** One sweep serves all that left within a period. */
  private async evictLater(): Promise<void> {
    const { clock, signal } = this.options;
    const { leaving } = this.shard;
    this.evictionDue = true;
    do {
      const due = [...leaving];
      await sleep(clock, LEAVING_MS, signal);
      for (const key of due) leaving.delete(key);
      for (const informer of this.caches.owned) informer.evict();
    } while (leaving.size > 0 && !signal.aborted);
    this.evictionDue = false;
  }
}
