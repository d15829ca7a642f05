// Live objects, for commands that watch.
import type { KubeObject } from '../../controller/api/objects.ts';
import type { Target } from '../../controller/api/plan.ts';
import { ROLLOUTS } from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { hasCode, type KubeClient } from '../../controller/kube/client-interface.ts';
import { Informer } from '../../controller/kube/informer.ts';
import type { WatchClient, WatchScope } from '../../controller/kube/watcher.ts';
import { NOTHING_RELATED, type Related } from '../view/related.ts';
import { readMinor, scopeOf, workloadTarget, type RelatedKind } from './read.ts';

export interface Source extends WatchScope {
  /** It counts as empty while it is forbidden or not served. */
  readonly optional?: boolean;
}

export interface FollowOptions {
  /** Ends the sequence. */
  readonly signal?: AbortSignal;
  /** Told once when an optional source cannot be read, and each time that a running watch breaks down. */
  readonly onTrouble?: (error: unknown) => void;
}

/**
 * The objects of each source, at first and after every change; changes that a slow reader missed come as one.
 * It throws if it cannot start. After that it outlasts any outage.
 */
export async function* follow(
  client: WatchClient,
  sources: readonly Source[],
  { signal, onTrouble }: FollowOptions = {},
): AsyncGenerator<KubeObject[][]> {
  const starting = new Set(sources);
  let failure: { error: unknown } | undefined;
  let changed = true;
  let wake = (): void => undefined;
  const notice = (): void => {
    changed = true;
    wake();
  };

  const informers = sources.map((source) => {
    const onError = (error: unknown, failures: number): void => {
      const excused = source.optional === true && hasCode(error, 403, 404);
      if (!excused && starting.has(source)) failure ??= { error };
      else if (failures === 1) onTrouble?.(error);
      if (starting.delete(source)) notice();
    };
    const informer = new Informer(client, source, { onError, onList: () => starting.delete(source) && notice() });
    informer.store.onChange(notice);
    return informer.start();
  });
  signal?.addEventListener('abort', notice);

  try {
    while (!signal?.aborted) {
      if (failure !== undefined) throw failure.error;
      if (changed && starting.size === 0) {
        changed = false;
        yield informers.map((informer) => [...informer.store.values()]);
      } else {
        await new Promise<void>((resolve) => (wake = resolve));
      }
    }
  } finally {
    signal?.removeEventListener('abort', notice);
    for (const informer of informers) informer.stop();
  }
}

export interface Followed<Item> {
  readonly object: Item;
  readonly related: Related;
}

/** One object with its related kinds, and a Rollout's workload. It throws if the object is or becomes absent. */
export async function* followObject<Item extends KubeObject>(
  client: WatchClient & Pick<KubeClient, 'request'>,
  target: Target,
  kinds: readonly RelatedKind[],
  options: FollowOptions = {},
): AsyncGenerator<Followed<Item>> {
  const { resource, namespace = '', name } = target;
  let workload: Target | undefined;
  let fate = 'not found';
  const kubernetes = await readMinor(client, kinds);

  while (!options.signal?.aborted) {
    const others = [...kinds.map((kind) => scopeOf(kind, namespace)), ...(workload === undefined ? [] : [workload])];
    const sources = [target, ...others.map((scope) => ({ ...scope, optional: true }))];
    for await (const [[object] = [], ...lists] of follow(client, sources, options)) {
      if (object === undefined) {
        throw new Error(`${[resource.plural, resource.group].filter(Boolean).join('.')} "${name}" ${fate}`);
      }
      fate = 'was deleted';
      const wanted = resource === ROLLOUTS ? workloadTarget(object as Rollout) : undefined;
      if (wanted?.name !== workload?.name || wanted?.resource !== workload?.resource) {
        workload = wanted;
        break;
      }
      const byKind = Object.fromEntries(kinds.map((kind, index) => [kind, lists[index]]));
      const related = { ...NOTHING_RELATED, ...byKind, workload: lists[kinds.length]?.[0], kubernetes };
      yield { object: object as Item, related };
    }
  }
}
