import { INSTANCE_ID_LABEL } from '../../controller/api/keys.ts';
import { byCreation, type KubeObject, type ReplicaSet } from '../../controller/api/objects.ts';
import { API_VERSION, EVENTS, PODS, REPLICA_SETS, ROLLOUTS, type Resource } from '../../controller/api/resources.ts';
import type { Pod, Rollout, RolloutStatus } from '../../controller/api/types.ts';
import type { PatchOptions } from '../../controller/kube/client-interface.ts';
import type { Client } from '../../controller/kube/client.ts';
import type { WaitOptions } from '../../hack/cluster/eventually.ts';
import { applyObjects, parseManifests, type Manifest } from '../../hack/cluster/manifests.ts';
import { describeWanted, satisfies, watchUntil, type Wanted } from './waiting.ts';

export interface KubeEvent extends KubeObject {
  readonly type: string;
  readonly reason: string;
  readonly message: string;
  readonly count?: number;
  readonly involvedObject: { readonly kind: string; readonly name: string };
}

/** Reading, writing and waiting in one namespace, as an administrator and without starting kubectl. */
export class NamespaceObjects {
  /** Put on every argoproj.io object that is applied. */
  instanceId?: string;

  constructor(
    readonly client: Client,
    readonly name: string,
  ) {}

  /** Objects or YAML text, with the instance id where one is due. */
  manifests(...inputs: (Manifest | string)[]): Manifest[] {
    return inputs
      .flatMap((input) => (typeof input === 'string' ? parseManifests(input) : input))
      .map((it) => {
        if (this.instanceId === undefined || it.apiVersion !== API_VERSION) return it;
        const labels = { [INSTANCE_ID_LABEL]: this.instanceId, ...it.metadata.labels };
        return { ...it, metadata: { ...it.metadata, labels } };
      });
  }

  /** Server-side apply. */
  apply(...inputs: (Manifest | string)[]): Promise<Manifest[]> {
    return applyObjects(this.client, this.manifests(...inputs), this.name);
  }

  /** Applies, then waits until each Rollout among the objects is Healthy. Returns the last of those. */
  async deploy(...inputs: (Manifest | string)[]): Promise<Rollout> {
    const rollouts = (await this.apply(...inputs)).filter((it) => it.kind === 'Rollout');
    const last = (await Promise.all(rollouts.map((it) => this.waitForPhase(it.metadata.name, 'Healthy')))).at(-1);
    if (last === undefined) throw new Error('deploy() was given no Rollout');
    return last;
  }

  get<Item extends KubeObject>(resource: Resource, name: string): Promise<Item> {
    return this.client.get({ resource, namespace: this.name, name });
  }

  /** Oldest first. */
  async list<Item extends KubeObject>(resource: Resource, labelSelector?: string): Promise<Item[]> {
    return (await this.client.list<Item>({ resource, namespace: this.name, labelSelector })).sort(byCreation);
  }

  patch<Item extends KubeObject>(
    resource: Resource,
    name: string,
    patch: unknown,
    options?: PatchOptions,
  ): Promise<Item> {
    return this.client.patch({ resource, namespace: this.name, name }, patch, options);
  }

  delete(resource: Resource, name: string): Promise<void> {
    return this.client.delete({ resource, namespace: this.name, name });
  }

  rollout(name = 'web'): Promise<Rollout> {
    return this.get(ROLLOUTS, name);
  }

  replicaSets(labelSelector?: string): Promise<ReplicaSet[]> {
    return this.list(REPLICA_SETS, labelSelector);
  }

  /** Without those that are terminating. */
  async pods(labelSelector?: string): Promise<Pod[]> {
    return (await this.list<Pod>(PODS, labelSelector)).filter((pod) => !pod.metadata.deletionTimestamp);
  }

  /** Those stored so far. They are sent after their pass and in any order, so wait for each one that must be there. */
  events(): Promise<KubeEvent[]> {
    return this.list(EVENTS);
  }

  waitFor<Item extends KubeObject>(
    resource: Resource,
    name: string,
    wanted: Wanted<Item> = {},
    options?: WaitOptions,
  ): Promise<Item> {
    const what = `${resource.kind} ${name} to match ${describeWanted(wanted)}`;
    return this.watch(
      resource,
      what,
      (items: Item[]) => items.find((it) => it.metadata.name === name && satisfies(it, wanted)),
      options,
    );
  }

  /** Any one object of the kind. */
  waitForAny<Item extends KubeObject>(
    resource: Resource,
    wanted: Wanted<Item> = {},
    options?: WaitOptions,
  ): Promise<Item> {
    const what = `any ${resource.kind} to match ${describeWanted(wanted)}`;
    return this.watch(resource, what, (items: Item[]) => items.find((it) => satisfies(it, wanted)), options);
  }

  /** All objects of the kind together, oldest first. */
  waitForList<Item extends KubeObject>(
    resource: Resource,
    wanted: Wanted<Item[]>,
    options?: WaitOptions,
  ): Promise<Item[]> {
    const what = `the ${resource.plural} to match ${describeWanted(wanted)}`;
    return this.watch(resource, what, (items: Item[]) => satisfies(items, wanted) && items, options);
  }

  async waitForDeletion(resource: Resource, name: string, options?: WaitOptions): Promise<void> {
    const isGone = (items: KubeObject[]): boolean => items.every((it) => it.metadata.name !== name);
    await this.watch(resource, `${resource.kind} ${name} to go`, isGone, options);
  }

  /** Looks only at a status that was written for the Rollout's present spec. */
  waitForStatus(name: string, wanted: Wanted<RolloutStatus>, options?: WaitOptions): Promise<Rollout> {
    const matches = ({ metadata, status = {} }: Rollout): boolean =>
      metadata.name === name &&
      String(status.observedGeneration) === String(metadata.generation) &&
      satisfies(status, wanted);
    const what = `the status of Rollout ${name} to match ${describeWanted(wanted)}`;
    return this.watch(ROLLOUTS, what, (items: Rollout[]) => items.find(matches), options);
  }

  waitForPhase(name: string, phase: string, options?: WaitOptions): Promise<Rollout> {
    return this.waitForStatus(name, { phase }, options);
  }

  waitForEvent(reason: string, message = /(?:)/, options?: WaitOptions): Promise<KubeEvent> {
    return this.waitForAny(EVENTS, { reason, message }, options);
  }

  private watch<Item extends KubeObject, Found>(
    resource: Resource,
    what: string,
    find: (items: Item[]) => Found | undefined | false,
    options?: WaitOptions,
  ): Promise<Found> {
    return watchUntil(this.client, { resource, namespace: this.name }, what, find, options);
  }
}
