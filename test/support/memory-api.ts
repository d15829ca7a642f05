// Just enough of an API server, in memory, to test the runtime's timing on a manual clock.
import { applyMergePatch, jsonEqual } from '../../controller/api/json.ts';
import type { KubeObject } from '../../controller/api/objects.ts';
import type { Target } from '../../controller/api/plan.ts';
import type { Resource } from '../../controller/api/resources.ts';
import { selectorMatches } from '../../controller/api/selector.ts';
import { ApiError, type RawRequest, type Scope } from '../../controller/kube/client-interface.ts';
import type { Client, WatchEvent, WatchRequest } from '../../controller/kube/client.ts';
import { parseLabelSelector } from '../../controller/kube/label-selector.ts';

export interface Call {
  readonly verb: string;
  readonly plural: string;
  readonly name?: string;
  readonly body?: unknown;
}

interface OpenWatch {
  readonly scope: Scope;
  readonly request: WatchRequest<KubeObject>;
  end(error?: Error): void;
}

const pathOf = ({ resource, namespace, name }: Target): string => `${resource.plural}/${namespace}/${name}`;

function inScope(scope: Scope, plural: string, { metadata }: KubeObject): boolean {
  return (
    scope.resource.plural === plural &&
    (scope.namespace ?? metadata.namespace) === metadata.namespace &&
    [undefined, `metadata.name=${metadata.name}`].includes(scope.fieldSelector) &&
    selectorMatches(parseLabelSelector(scope.labelSelector ?? ''), metadata.labels)
  );
}

export class MemoryApi {
  readonly calls: Call[] = [];
  readonly watches = new Set<OpenWatch>();
  /** Runs before each call. It may throw, or delay the call. */
  intercept: (call: Call) => unknown = () => undefined;
  /** Open watches then miss every change. */
  deaf = false;
  version = 100;
  private readonly objects = new Map<string, KubeObject>();
  readonly history: [plural: string, WatchEvent<KubeObject>][] = [];

  readonly client = {
    inLane: () => this.client,
    request: ({ method, path, body }: RawRequest) =>
      this.call({ verb: method, plural: path, body }, () => ({ warnings: [] })),
    find: (target: Target) => this.on('get', target, undefined, () => this.peek(target)),
    list: (scope: Scope) => this.call({ verb: 'list', plural: scope.resource.plural }, () => this.select(scope)),
    listEach: async (scope: Scope, take: (item: KubeObject) => void) => {
      const [version, items] = await this.call(
        { verb: 'list', plural: scope.resource.plural },
        () => [this.version, this.select(scope)] as const,
      );
      items.forEach(take);
      return String(version);
    },
    create: (resource: Resource, body: KubeObject) =>
      this.on('create', { resource, ...body.metadata }, body, () => {
        if (this.peek({ resource, ...body.metadata })) throw new ApiError(409, 'already exists', 'AlreadyExists');
        return this.put(resource, body);
      }),
    update: (resource: Resource, body: KubeObject) =>
      this.on('update', { resource, ...body.metadata }, body, () =>
        this.change({ resource, ...body.metadata }, () => body),
      ),
    patch: (target: Target, patch: object) => this.on('patch', target, patch, () => this.merge(target, patch)),
    delete: (target: Target, options: object) => this.on('delete', target, options, () => this.remove(target)),
    watch: async (scope: Scope, request: WatchRequest<KubeObject>) => {
      await this.call({ verb: 'watch', plural: scope.resource.plural, body: request.resourceVersion }, () => undefined);
      await new Promise<void>((resolve, reject) => {
        const end = (error?: Error): void => {
          this.watches.delete(watch);
          if (error) reject(error);
          else resolve();
        };
        const watch = { scope, request, end };
        this.watches.add(watch);
        request.signal.addEventListener('abort', () => end(new Error('aborted')));
        if (request.signal.aborted) return end();
        request.onOpen?.();
        // Without a version, a watch begins with what there is.
        if (!request.resourceVersion)
          for (const object of this.select(scope)) request.onEvent({ type: 'ADDED', object });
        const from = Number(request.resourceVersion || Infinity);
        for (const [plural, event] of this.history) {
          if (Number(event.object.metadata.resourceVersion) > from && inScope(scope, plural, event.object))
            request.onEvent(event);
        }
      });
    },
  } as unknown as Client;

  count(verb: string, plural: string): number {
    return this.calls.filter((call) => call.verb === verb && call.plural === plural).length;
  }

  peek<Item extends KubeObject>(target: Target): Item | undefined {
    return structuredClone(this.objects.get(pathOf(target))) as Item | undefined;
  }

  select(scope: Scope): KubeObject[] {
    const chosen = [...this.objects].filter(([path, object]) => inScope(scope, path.split('/')[0] ?? '', object));
    return chosen.map(([, object]) => structuredClone(object));
  }

  /** These three are another client's writes, and are not among the calls. */
  put<Item extends KubeObject>(resource: Resource, body: Item): Item {
    const target = { resource, ...body.metadata };
    const before = this.peek<KubeObject & { spec?: unknown }>(target);
    const generation =
      (before?.metadata.generation ?? 0) +
      Number(!before || !jsonEqual(before.spec, (body as { spec?: unknown }).spec));
    const resourceVersion = String(++this.version);
    const object = {
      kind: resource.kind,
      ...body,
      metadata: { uid: `uid-${resourceVersion}`, ...before?.metadata, ...body.metadata, generation, resourceVersion },
    };
    this.objects.set(pathOf(target), object);
    this.tell(resource.plural, { type: before ? 'MODIFIED' : 'ADDED', object });
    return structuredClone(object);
  }

  merge(target: Target, patch: object): KubeObject {
    return this.change(target, (live) => applyMergePatch(live, patch));
  }

  remove(target: Target): void {
    const object = this.existing(target);
    this.objects.delete(pathOf(target));
    const metadata = { ...object.metadata, resourceVersion: String(++this.version) };
    this.tell(target.resource.plural, { type: 'DELETED', object: { ...object, metadata } });
  }

  private existing(target: Target): KubeObject {
    const object = this.peek(target);
    if (object === undefined) throw new ApiError(404, `${target.name} not found`, 'NotFound');
    return object;
  }

  private change(target: Target, edit: (live: KubeObject) => KubeObject): KubeObject {
    const live = this.existing(target);
    const edited = edit(live);
    if (edited.metadata.resourceVersion !== live.metadata.resourceVersion)
      throw new ApiError(409, 'modified', 'Conflict');
    return jsonEqual(live, edited) ? live : this.put(target.resource, edited);
  }

  private tell(plural: string, event: WatchEvent<KubeObject>): void {
    this.history.push([plural, event]);
    for (const { scope, request } of this.deaf ? [] : this.watches) {
      if (inScope(scope, plural, event.object)) request.onEvent(structuredClone(event));
    }
  }

  private on<Result>(verb: string, { resource, name }: Target, body: unknown, act: () => Result): Promise<Result> {
    return this.call({ verb, plural: resource.plural, name, body }, act);
  }

  private async call<Result>(call: Call, act: () => Result): Promise<Result> {
    this.calls.push(call);
    await this.intercept(call);
    return act();
  }
}
