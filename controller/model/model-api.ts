// One namespace of an API server, in memory and on a clock that its user moves. `outrider plan` and the simulation
// run the real plan against it. Objects are replaced, never changed, so an old one can stand for a stale cache.
import { applyMergePatch, jsonEqual } from '../api/json.ts';
import type { KubeObject } from '../api/objects.ts';
import type { Target } from '../api/plan.ts';
import { apiVersionOf, PODS, type Resource } from '../api/resources.ts';
import { formatTime } from '../api/time.ts';
import { ApiError, type KubeClient, type RawRequest, type Reply, type Scope } from '../kube/client-interface.ts';
import type { Clock } from '../kube/clock.ts';

export const MODEL_NAMESPACE = 'model';

/** Objects by kind and name. */
export class ModelObjects {
  private readonly kinds = new Map<string, Map<string, KubeObject>>();

  one<Item extends KubeObject>(kind: string, name: string): Item | undefined {
    return this.kinds.get(kind)?.get(name) as Item | undefined;
  }

  all<Item extends KubeObject>(kind: string): Item[] {
    return [...(this.kinds.get(kind)?.values() ?? [])] as Item[];
  }

  allKinds(): string[] {
    return [...this.kinds.keys()];
  }

  set(kind: string, name: string, object: KubeObject | undefined): void {
    const named = this.kinds.get(kind) ?? new Map<string, KubeObject>();
    this.kinds.set(kind, named);
    if (object === undefined) named.delete(name);
    else named.set(name, object);
  }
}

export interface ModelChange {
  readonly kind: string;
  readonly name: string;
  readonly version: number;
  /** Absent for a deletion. */
  readonly object?: KubeObject;
}

type WithSpec = KubeObject & { readonly spec?: unknown };

export class ModelApi extends ModelObjects implements KubeClient {
  now = Date.UTC(2030, 0, 1);
  /** Rises with every change. */
  version = 0;
  onChange?: (change: ModelChange) => void;
  /** Nothing waits in a model: a timer fires at once. */
  readonly clock: Clock = {
    now: () => this.now,
    monotonic: () => this.now,
    after: (_ms, fire) => {
      queueMicrotask(fire);
      return () => undefined;
    },
  };

  /** Stores an object whole, as a new version unless nothing changed. */
  put<Item extends WithSpec>(object: Item): Item {
    const { kind = '', metadata } = object;
    const before = this.one<Item>(kind, metadata.name);
    if (before !== undefined && jsonEqual(before, object)) return before;
    const version = ++this.version;
    const stored = {
      ...object,
      metadata: {
        ...metadata,
        namespace: MODEL_NAMESPACE,
        uid: before?.metadata.uid ?? `uid-${version}`,
        creationTimestamp: before?.metadata.creationTimestamp ?? formatTime(this.now),
        resourceVersion: String(version),
        generation: (before?.metadata.generation ?? 0) + Number(!before || !jsonEqual(before.spec, object.spec)),
      },
    };
    this.set(kind, metadata.name, stored);
    this.onChange?.({ kind, name: metadata.name, version, object: stored });
    return stored;
  }

  merge<Item extends KubeObject>(kind: string, name: string, patch: unknown): Item {
    const before = this.one<Item>(kind, name);
    if (before === undefined) throw new ApiError(404, `${kind} "${name}" not found`, 'NotFound');
    const after = applyMergePatch(before, patch);
    this.checkPreconditions(before, after);
    return this.put(after);
  }

  remove(kind: string, name: string): void {
    if (this.one(kind, name) === undefined) throw new ApiError(404, `${kind} "${name}" not found`, 'NotFound');
    this.set(kind, name, undefined);
    this.onChange?.({ kind, name, version: ++this.version });
  }

  /** Evictions are the only raw requests that a plan leads to. */
  request<Body>({ body }: RawRequest): Promise<Reply<Body>> {
    return this.reply(() => {
      this.remove(PODS.kind, (body as KubeObject).metadata.name);
      return { body: {} as Body, warnings: [] };
    });
  }

  get<Item extends KubeObject>({ resource, name }: Target): Promise<Item> {
    return this.reply(() => this.merge(resource.kind, name, {}));
  }

  find<Item extends KubeObject>({ resource, name }: Target): Promise<Item | undefined> {
    return this.reply(() => this.one(resource.kind, name));
  }

  list<Item extends KubeObject>({ resource }: Scope): Promise<Item[]> {
    return this.reply(() => this.all(resource.kind));
  }

  create<Item extends KubeObject>(resource: Resource, body: Item): Promise<Item> {
    return this.reply(() => {
      const { name } = body.metadata;
      if (this.one(resource.kind, name)) throw new ApiError(409, `"${name}" already exists`, 'AlreadyExists');
      return this.put({ ...body, apiVersion: apiVersionOf(resource), kind: resource.kind });
    });
  }

  dryRunCreate<Item extends KubeObject>(_resource: Resource, body: Item): Promise<Reply<Item>> {
    return Promise.resolve({ body, warnings: [] });
  }

  async update<Item extends KubeObject>(resource: Resource, body: Item): Promise<Item> {
    this.checkPreconditions(await this.get({ resource, name: body.metadata.name }), body);
    return this.put(body);
  }

  patch<Item extends KubeObject>({ resource, name }: Target, patch: unknown): Promise<Item> {
    return this.reply(() => this.merge(resource.kind, name, patch));
  }

  delete({ resource, name }: Target): Promise<void> {
    return this.reply(() => this.remove(resource.kind, name));
  }

  close(): void {
    this.onChange = undefined;
  }

  private reply<Value>(work: () => Value): Promise<Value> {
    return new Promise((resolve) => resolve(work()));
  }

  private checkPreconditions({ metadata: stored }: KubeObject, { metadata: sent }: KubeObject): void {
    const { uid = stored.uid, resourceVersion = stored.resourceVersion } = sent;
    if (uid === stored.uid && resourceVersion === stored.resourceVersion) return;
    throw new ApiError(409, `"${stored.name}" has been modified`, 'Conflict');
  }
}
