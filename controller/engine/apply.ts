// Carries out a plan's writes. It keeps nothing between plans, so the controller and the simulation share it.
import { applyMergePatch, isJsonObject, jsonEqual } from '../api/json.ts';
import type { KubeObject } from '../api/objects.ts';
import type { Target, Write } from '../api/plan.ts';
import { PODS } from '../api/resources.ts';
import { ApiError, hasCode, type KubeClient } from '../kube/client-interface.ts';
import { backoff, type Clock, sleep } from '../kube/clock.ts';
import { messageOf } from '../kube/errors.ts';
import { Limiter } from '../kube/limiter.ts';
import { objectPath } from '../kube/paths.ts';
import { disown } from './disown.ts';

export type WriteOutcome =
  /** `object` is the server's reply, if it sent one. The write's events should now be emitted. */
  | { readonly kind: 'done'; readonly object?: KubeObject }
  /** The object to delete or evict was already gone. Dependent writes go ahead, and no event is emitted. */
  | { readonly kind: 'gone' }
  | { readonly kind: 'skipped' }
  /** The object changed after the snapshot. */
  | { readonly kind: 'conflict' }
  | { readonly kind: 'failed'; readonly code?: number; readonly message: string };

export interface ApplyOptions {
  readonly client: KubeClient;
  readonly clock: Clock;
  /** Writes in flight at once. Defaults to 1, which is the plan's own order. */
  readonly concurrency?: number;
  readonly editAttempts?: number;
  /** Ids of writes to skip because they are backing off. Writes that depend on them are skipped too. */
  readonly backingOff?: ReadonlySet<string>;
  /** Runs as each write ends, before those that depend on it start. */
  readonly onOutcome?: (write: Write, outcome: WriteOutcome) => void;
}

const SKIPPED: WriteOutcome = { kind: 'skipped' };

/** The outcomes, in the writes' order. A write waits for those in its `after`, and for earlier ones to its object. */
export async function applyWrites(writes: readonly Write[], options: ApplyOptions): Promise<WriteOutcome[]> {
  const { concurrency = 1, clock, backingOff, onOutcome } = options;
  const limiter = new Limiter({ maxInFlight: concurrency, qps: 0, burst: 0 }, clock);
  const byId = new Map<string, Promise<WriteOutcome>>();
  const byObject = new Map<string, Promise<WriteOutcome>>();
  const moved = new Map<string, { readonly from?: string; readonly to?: string }>();

  const run = async (write: Write, object: string): Promise<WriteOutcome> => {
    const needed = (write.after ?? []).flatMap((id) => byId.get(id) ?? []);
    await byObject.get(object);
    const blocked = (await Promise.all(needed)).some(({ kind }) => kind !== 'done' && kind !== 'gone');
    // If only our own earlier write changed the object, the plan is still valid: use the new resourceVersion.
    const [from, last] = [preconditionOf(write), moved.get(object)];
    const sent = from !== undefined && last?.from === from ? withPrecondition(write, last.to) : write;
    const outcome =
      blocked || backingOff?.has(write.id) ? SKIPPED : await limiter.run('normal', () => attempt(sent, options));
    if (outcome.kind === 'done') moved.set(object, { from, to: outcome.object?.metadata.resourceVersion });
    onOutcome?.(write, outcome);
    return outcome;
  };

  const outcomes: Promise<WriteOutcome>[] = [];
  for (const write of writes) {
    const object = `${write.resource.group}/${write.resource.plural}/${write.namespace}/${write.name}`;
    const outcome = run(write, object);
    byId.set(write.id, outcome);
    byObject.set(object, outcome);
    outcomes.push(outcome);
    if (concurrency === 1) await outcome;
  }
  return Promise.all(outcomes);
}

export function preconditionOf(write: Write): string | undefined {
  if (write.verb === 'update') return write.body.metadata.resourceVersion;
  if (write.verb === 'delete') return write.preconditions?.resourceVersion;
  return write.verb === 'patch' ? (write.patch as Partial<KubeObject>).metadata?.resourceVersion : undefined;
}

function withPrecondition(write: Write, resourceVersion: string | undefined): Write {
  if (write.verb !== 'patch' || resourceVersion === undefined) return write;
  const { metadata } = write.patch as Partial<KubeObject>;
  return { ...write, patch: { ...write.patch, metadata: { ...metadata, resourceVersion } } };
}

async function attempt(write: Write, options: ApplyOptions): Promise<WriteOutcome> {
  try {
    return { kind: 'done', object: await send(write, options) };
  } catch (error) {
    const code = error instanceof ApiError ? error.code : undefined;
    if (code !== undefined && write.tolerate?.includes(code)) return SKIPPED;
    if (code === 404 && (write.verb === 'delete' || write.verb === 'evict')) return { kind: 'gone' };
    if (code === 409 && write.verb !== 'create') return { kind: 'conflict' };
    return { kind: 'failed', code, message: messageOf(error) };
  }
}

async function send(write: Write, options: ApplyOptions): Promise<KubeObject | undefined> {
  const { client } = options;
  switch (write.verb) {
    case 'create':
      return client.create(write.resource, write.body);
    case 'update':
      return client.update(write.resource, write.body);
    case 'patch': {
      const written = await client.patch(write, write.patch, { subresource: write.subresource });
      return write.unowned === undefined ? written : disown(client, write, written, write.unowned);
    }
    case 'edit':
      return edit(write, write.patch, options);
    case 'delete':
      await client.delete(write, {
        preconditions: write.preconditions,
        propagationPolicy: write.propagation ?? 'Background',
      });
      return undefined;
    case 'evict': {
      const body = {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { name: write.name, namespace: write.namespace },
      };
      await client.request({ method: 'POST', path: objectPath(write, 'eviction'), body });
      return undefined;
    }
  }
}

/** Read, merge, PUT. The PUT carries the version that was read, so a concurrent change is never overwritten. */
async function edit(
  target: Target,
  patch: object,
  { client, clock, editAttempts = 3 }: ApplyOptions,
): Promise<KubeObject> {
  for (let attempts = 1; ; attempts++) {
    const live = await readFresh(client, target);
    if (live === undefined) throw new ApiError(404, `${target.resource.plural} "${target.name}" not found`, 'NotFound');
    const edited = applyMergePatch(live, patch);
    if (jsonEqual(live, edited)) return live;
    try {
      return await client.update(target.resource, edited);
    } catch (error) {
      const pinned = 'metadata' in patch && isJsonObject(patch.metadata) && 'resourceVersion' in patch.metadata;
      if (!hasCode(error, 409) || pinned || attempts >= editAttempts) throw error;
      await sleep(clock, backoff(attempts, 10, 200));
    }
  }
}

/** Reads one object. A pod is read by a list, because the role may have `list` on pods without `get`. */
export async function readFresh(
  client: KubeClient,
  { resource, namespace, name }: Target,
): Promise<KubeObject | undefined> {
  if (resource.group !== PODS.group || resource.plural !== PODS.plural)
    return client.find({ resource, namespace, name });
  const pods = await client.list({ resource, namespace, fieldSelector: `metadata.name=${name}` });
  return pods.find((pod) => pod.metadata.name === name);
}
