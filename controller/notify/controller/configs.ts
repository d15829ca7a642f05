// Keeps the notification settings current: the controller's own, and with self-service those of each namespace.
import type { KubeObject, StringMap } from '../../api/objects.ts';
import { CONFIG_MAPS, type Resource, SECRETS } from '../../api/resources.ts';
import { hasCode } from '../../kube/client-interface.ts';
import type { Informer } from '../../kube/informer.ts';
import { objectKey } from '../../kube/store.ts';
import type { Manager } from '../../manager/manager.ts';
import { redactorFor } from '../compose.ts';
import { type Config, CONFIG_MAP_NAME, SECRET_NAME } from '../config.ts';
import { configOf, type DataObject } from './config-objects.ts';

export interface Source {
  readonly namespace: string;
  readonly config: Config;
  readonly redact: (text: string) => string;
}

const trim = ({
  metadata: { name, namespace, uid, resourceVersion },
  data,
}: KubeObject & { data?: StringMap }): DataObject => ({
  metadata: { name, namespace, uid, resourceVersion },
  data,
});

export class Configs {
  private readonly sources = new Map<string, Source>();
  private readonly configMaps: Informer<DataObject>[];
  /** Watched from the moment that there is a ConfigMap. */
  private secrets: Informer<DataObject>[] = [];
  private readonly changed = new Set<string>();

  constructor(
    private readonly manager: Manager,
    private readonly onChange: (namespaces: ReadonlySet<string>) => void,
  ) {
    this.configMaps = this.watch(CONFIG_MAPS, CONFIG_MAP_NAME);
  }

  /** False until the watches have listed. If the role may not read the settings, they count as empty. */
  get ready(): boolean {
    return [...this.configMaps, ...this.secrets].every((it) => it.synced || hasCode(it.lastError, 403, 404));
  }

  get problems(): readonly (readonly [namespace: string, count: number])[] {
    return [...this.sources].map(([namespace, { config }]) => [namespace, config.problems.length]);
  }

  /** Those that apply to a namespace's Rollouts. */
  for(namespace = ''): Source[] {
    if (this.sources.size === 0) return [];
    return [...new Set([this.manager.replica.namespace, namespace])].flatMap((it) => this.sources.get(it) ?? []);
  }

  private watch(resource: Resource, name: string): Informer<DataObject>[] {
    const { namespace, watchedNamespace, options } = this.manager.replica;
    const everywhere = { resource, namespace: watchedNamespace, fieldSelector: `metadata.name=${name}` };
    const scopes = [{ resource, namespace, name }, ...(options.selfServiceNotificationEnabled ? [everywhere] : [])];
    return scopes.map((scope) => {
      const settle = (): void => queueMicrotask(() => this.settle());
      const informer = this.manager.watches.add<DataObject>(scope, { trim, onList: settle, onError: settle });
      informer.store.onChange((before, after) => {
        const changed = (after ?? before)?.metadata.namespace ?? '';
        if (scope !== everywhere || changed !== namespace) this.changed.add(changed);
        settle();
      });
      return informer.start();
    });
  }

  private settle(): void {
    if (this.manager.replica.signal.aborted) return;
    if (this.secrets.length === 0 && this.configMaps.some(({ store }) => store.size > 0)) {
      this.secrets = this.watch(SECRETS, SECRET_NAME);
    }
    if (!this.ready) return;
    for (const namespace of this.changed) this.read(namespace);
    this.onChange(new Set(this.changed));
    this.changed.clear();
  }

  /** A ConfigMap is only ever combined with the Secret of its own namespace. */
  private read(namespace: string): void {
    const { log, namespace: own } = this.manager.replica;
    const find = (informers: readonly Informer<DataObject>[], name: string): DataObject | undefined =>
      informers[namespace === own ? 0 : 1]?.store.get(objectKey(namespace, name));
    const configMap = find(this.configMaps, CONFIG_MAP_NAME);
    if (configMap === undefined) return void this.sources.delete(namespace);
    const config = configOf(configMap, find(this.secrets, SECRET_NAME), namespace === own ? undefined : namespace);
    const redact = redactorFor(config);
    this.sources.set(namespace, { namespace, config, redact });
    const fields = { object: objectKey(namespace, CONFIG_MAP_NAME) };
    log.info(fields, 'Read the notification settings');
    for (const problem of config.problems) log.error(fields, redact(problem));
  }
}
