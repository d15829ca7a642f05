// The rows of the Rollout list, as one set of credentials may see them.
import type { KubeObject } from '../../controller/api/objects.ts';
import { ROLLOUTS } from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { hasCode } from '../../controller/kube/client-interface.ts';
import { Informer } from '../../controller/kube/informer.ts';
import type { WatchClient } from '../../controller/kube/watcher.ts';
import { rolloutRow, type RolloutRow } from '../view/rollout-row.ts';

interface Entry extends KubeObject {
  readonly row: RolloutRow;
}

function trim(rollout: Rollout): Entry {
  const { name, namespace, uid, resourceVersion } = rollout.metadata;
  return { metadata: { name, namespace, uid, resourceVersion }, row: rolloutRow(rollout) };
}

export class Fleet {
  /** Set when the credentials cannot list across namespaces. */
  onlyNamespaces?: readonly string[];
  private readonly informers: Informer<Entry, Rollout>[] = [];

  constructor(
    private readonly client: WatchClient,
    /** Those to watch if the credentials cannot watch them all. */
    private readonly findNamespaces: () => Promise<readonly string[]>,
  ) {}

  /** Throws if a first list fails. After that, the watches reconnect through any outage. */
  async start(): Promise<void> {
    await this.watch().catch(async (error: unknown) => {
      if (!hasCode(error, 403)) throw error;
      this.stop();
      this.onlyNamespaces = await this.findNamespaces();
      await Promise.all(this.onlyNamespaces.map((namespace) => this.watch(namespace)));
    });
  }

  stop(): void {
    for (const informer of this.informers.splice(0)) informer.stop();
  }

  get error(): unknown {
    return this.informers.find(({ lastError }) => lastError !== undefined)?.lastError;
  }

  rows(): RolloutRow[] {
    return this.informers.flatMap(({ store }) => [...store.values()].map((entry) => entry.row));
  }

  /** `row` is absent for a deletion. Writes that leave a row as it was are not reported. */
  onChange(listener: (key: string, row?: RolloutRow) => void, signal: AbortSignal): void {
    const unsubscribers = this.informers.map(({ store }) =>
      store.onChange((before, after) => {
        if (JSON.stringify(before?.row) !== JSON.stringify(after?.row))
          listener((after ?? before)?.row.key ?? '', after?.row);
      }),
    );
    signal.addEventListener('abort', () => unsubscribers.forEach((unsubscribe) => unsubscribe()));
  }

  private watch(namespace?: string): Promise<void> {
    return new Promise((onList, onError) => {
      const scope = { resource: ROLLOUTS, namespace };
      this.informers.push(new Informer(this.client, scope, { trim, onList, onError }).start());
    });
  }
}
