// An API server in memory, whose clock moves only when the caller sets `now`. `outrider plan`, the simulation and the
// unit tests run against it. A write replaces an object and never mutates it, so an old copy can act as a stale cache.
import { applyMergePatch, jsonEqual } from '../api/json.ts';
import type { KubeObject } from '../api/objects.ts';
import type { Target } from '../api/plan.ts';
import { apiVersionOf, PODS, type Resource } from '../api/resources.ts';
import { formatTime } from '../api/time.ts';
import { ApiError, type KubeClient, type RawRequest, type Reply, type Scope } from '../kube/client-interface.ts';
import type { Clock } from '../kube/clock.ts';

/** For objects and requests that name no namespace. */
const MODEL_NAMESPACE = 'model';

/** Objects by kind, namespace and name. */
export class ModelObjects {
  private readonly kinds = new Map<string, Map<string, KubeObject>>();

  one<Item extends KubeObject>(kind: string, name: string, namespace = MODEL_NAMESPACE): Item | undefined {
    return this.kinds.get(kind)?.get(`${namespace}/${name}`) as Item | undefined;
  }

  all<Item extends KubeObject>(kind: string): Item[] {
    return [...(this.kinds.get(kind)?.values() ?? [])] as Item[];
  }

  allKinds(): string[] {
    return [...this.kinds.keys()];
  }

  set({ kind, namespace, name, object }: ModelChange): void {
    const named = this.kinds.get(kind) ?? new Map<string, KubeObject>();
    this.kinds.set(kind, named);
    if (object === undefined) named.delete(`${namespace}/${name}`);
    else named.set(`${namespace}/${name}`, object);
  }
}

export interface ModelChange {
  readonly kind: string;
  readonly namespace: string;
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
  /** Timers fire at once, so a retry's backoff costs no real time. */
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
    const { name, namespace = MODEL_NAMESPACE } = metadata;
    const before = this.one<Item>(kind, name, namespace);
    if (before !== undefined && jsonEqual(before, object)) return before;
    const version = ++this.version;
    const stored = {
      ...object,
      metadata: {
        ...metadata,
        namespace,
        uid: before?.metadata.uid ?? `uid-${version}`,
        creationTimestamp: before?.metadata.creationTimestamp ?? formatTime(this.now),
        resourceVersion: String(version),
        generation: (before?.metadata.generation ?? 0) + Number(!before || !jsonEqual(before.spec, object.spec)),
      },
    };
    this.commit({ kind, namespace, name, version, object: stored });
    return stored;
  }

  merge<Item extends KubeObject>(kind: string, name: string, patch: unknown, namespace?: string): Item {
    const before = this.one<Item>(kind, name, namespace);
    if (before === undefined) throw new ApiError(404, `${kind} "${name}" not found`, 'NotFound');
    const after = applyMergePatch(before, patch);
    this.checkPreconditions(before, after);
    return this.put(after);
  }

  remove(kind: string, name: string, namespace = MODEL_NAMESPACE): void {
    if (this.one(kind, name, namespace) === undefined)
      throw new ApiError(404, `${kind} "${name}" not found`, 'NotFound');
    this.commit({ kind, namespace, name, version: ++this.version });
  }

  /** Evictions are the only raw requests that a plan leads to. */
  request<Body>({ body }: RawRequest): Promise<Reply<Body>> {
    return this.reply(() => {
      const { name, namespace } = (body as KubeObject).metadata;
      this.remove(PODS.kind, name, namespace);
      return { body: {} as Body, warnings: [] };
    });
  }

  get<Item extends KubeObject>({ resource, name, namespace }: Target): Promise<Item> {
    return this.reply(() => this.merge(resource.kind, name, {}, namespace));
  }

  find<Item extends KubeObject>({ resource, name, namespace }: Target): Promise<Item | undefined> {
    return this.reply(() => this.one(resource.kind, name, namespace));
  }

  list<Item extends KubeObject>({ resource, namespace }: Scope): Promise<Item[]> {
    return this.reply(() =>
      this.all<Item>(resource.kind).filter((it) => [undefined, it.metadata.namespace].includes(namespace)),
    );
  }

  create<Item extends KubeObject>(resource: Resource, body: Item): Promise<Item> {
    return this.reply(() => {
      const { name, namespace } = body.metadata;
      if (this.one(resource.kind, name, namespace))
        throw new ApiError(409, `"${name}" already exists`, 'AlreadyExists');
      return this.put({ ...body, apiVersion: apiVersionOf(resource), kind: resource.kind });
    });
  }

  dryRunCreate<Item extends KubeObject>(_resource: Resource, body: Item): Promise<Reply<Item>> {
    return Promise.resolve({ body, warnings: [] });
  }

  async update<Item extends KubeObject>(resource: Resource, body: Item): Promise<Item> {
    this.checkPreconditions(await this.get({ resource, ...body.metadata }), body);
    return this.put(body);
  }

  patch<Item extends KubeObject>({ resource, name, namespace }: Target, patch: unknown): Promise<Item> {
    return this.reply(() => this.merge(resource.kind, name, patch, namespace));
  }

  delete({ resource, name, namespace }: Target): Promise<void> {
    return this.reply(() => this.remove(resource.kind, name, namespace));
  }

  close(): void {
    this.onChange = undefined;
  }

  private commit(change: ModelChange): void {
    this.set(change);
    this.onChange?.(change);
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
