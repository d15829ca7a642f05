// The rows of the Rollout list. All open pages share one watch.
import type { KubeObject } from '../../controller/api/objects.ts';
import { ROLLOUTS } from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { hasCode } from '../../controller/kube/client-interface.ts';
import { messageOf } from '../../controller/kube/errors.ts';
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
  onlyNamespace?: string;
  private informer?: Informer<Entry, Rollout>;

  constructor(
    private readonly client: WatchClient,
    private readonly namespace: string,
  ) {}

  /** Throws if the first list fails. After that, the watch reconnects through any outage. */
  async start(): Promise<void> {
    await this.watch().catch((error: unknown) => {
      if (!hasCode(error, 403)) throw error;
      this.onlyNamespace = this.namespace;
      return this.watch();
    });
  }

  stop(): void {
    this.informer?.stop();
  }

  get trouble(): string | undefined {
    return this.informer?.lastError === undefined ? undefined : messageOf(this.informer.lastError);
  }

  rows(): RolloutRow[] {
    return [...(this.informer?.store.values() ?? [])].map((entry) => entry.row);
  }

  /** `row` is absent for a deletion. Writes that leave a row as it was are not reported. */
  onChange(listener: (key: string, row?: RolloutRow) => void, signal: AbortSignal): void {
    const unsubscribe = this.informer?.store.onChange((before, after) => {
      if (JSON.stringify(before?.row) !== JSON.stringify(after?.row))
        listener((after ?? before)?.row.key ?? '', after?.row);
    });
    signal.addEventListener('abort', () => unsubscribe?.());
  }

  private watch(): Promise<void> {
    this.stop();
    return new Promise((onList, onError) => {
      const scope = { resource: ROLLOUTS, namespace: this.onlyNamespace };
      this.informer = new Informer(this.client, scope, { trim, onList, onError }).start();
    });
  }
}
