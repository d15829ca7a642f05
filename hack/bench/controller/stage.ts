// A fresh cluster for one contender and one measurement, and what a user does and sees there.
import { EventEmitter } from 'node:events';
import { controllerOf, type KubeObject, type ReplicaSet } from '../../../controller/api/objects.ts';
import { DEPLOYMENTS, REPLICA_SETS, type Resource, ROLLOUTS } from '../../../controller/api/resources.ts';
import type { Rollout, RolloutStatus } from '../../../controller/api/types.ts';
import { type Client, connect } from '../../../controller/kube/client.ts';
import { Informer } from '../../../controller/kube/informer.ts';
import { keyOf, objectKey } from '../../../controller/kube/store.ts';
import type { ControlPlane } from '../../cluster/control-plane.ts';
import { type ControllerOptions, ControllerProcess } from '../../cluster/controller-process.ts';
import { type LocalCluster, namespaceManifest, startLocalCluster } from '../../cluster/local-cluster.ts';
import { applyObjects } from '../../cluster/manifests.ts';
import type { Daemon } from '../../cluster/processes.ts';
import type { Contender } from './contenders.ts';
import { copyApp } from './copies.ts';
import { untilQuiet } from './usage.ts';
import { type App, hashOf, HISTORY, manifestOf, type Shape } from './workload.ts';

/** Of a Rollout or a Deployment, which name their counts alike. */
interface Progress extends KubeObject {
  readonly replicas?: number;
  readonly status?: RolloutStatus;
}

export interface Group {
  readonly apps: readonly App[];
  readonly shape: Omit<Shape, 'kind'>;
  /** Leaves each at the first pause of one more revision. */
  readonly paused?: boolean;
}

export class OutOfTime extends Error {}

const PATIENCE_MS = 120_000;
/** As many workers as Outrider has, so that the floor is not held up by its default of 5. */
const WORKERS = ['--concurrent-deployment-syncs=16', '--concurrent-replicaset-syncs=16'];

export class Stage {
  readonly plane: ControlPlane;
  /** The user's, with no rate limit. */
  readonly client: Client;
  controller?: ControllerProcess;
  private readonly resource: Resource;
  private readonly workloads: Informer<Progress, Rollout>;
  private readonly watches: { stop(): void }[] = [];
  private readonly namespaces = new Set<string>();
  /** Emits the key of a workload that has changed. */
  private readonly changes = new EventEmitter();

  private constructor(
    private readonly contender: Contender,
    private readonly cluster: LocalCluster,
  ) {
    this.plane = cluster.plane;
    this.client = connect({ kubeconfig: this.plane.access.kubeconfig, qps: 0, maxInFlight: 64, requestTimeout: '2m' });
    this.resource = contender.command ? ROLLOUTS : DEPLOYMENTS;
    const trim = ({ metadata, spec, status }: Rollout): Progress => {
      const { namespace, name, uid, resourceVersion, generation } = metadata;
      return { metadata: { namespace, name, uid, resourceVersion, generation }, replicas: spec.replicas, status };
    };
    this.workloads = new Informer(this.client, { resource: this.resource }, { trim }).start();
    this.workloads.store.onChange((_, after) => after && this.changes.emit(keyOf(after)));
  }

  static async use<Result>(contender: Contender, work: (stage: Stage) => Promise<Result>): Promise<Result> {
    const options = { crds: false, manifests: contender.crds(), auditLog: true, controllerManagerFlags: WORKERS };
    const stage = new Stage(contender, await startLocalCluster(options));
    try {
      await stage.startController();
      return await work(stage);
    } finally {
      for (const watch of [stage.workloads, ...stage.watches]) watch.stop();
      stage.client.close();
      await stage.controller?.stop();
      await stage.cluster.stop();
    }
  }

  get servers(): Daemon[] {
    const { etcd, apiServer, controllerManager } = this.plane;
    return [etcd, apiServer, ...(controllerManager?.running ? [controllerManager] : [])];
  }

  async startController(options: ControllerOptions = {}): Promise<void> {
    const { command } = this.contender;
    if (command)
      this.controller = await ControllerProcess.start(this.plane.access, this.client, { ...options, command });
  }

  /** Until the controller has nothing left to write, its events included. */
  untilQuiet(): Promise<void> {
    return untilQuiet(...this.servers, ...(this.controller?.daemon.running ? [this.controller.daemon] : []));
  }

  async createNamespaces(apps: readonly App[]): Promise<void> {
    const missing = [...new Set(apps.map(({ namespace }) => namespace))].filter((it) => !this.namespaces.has(it));
    for (const name of missing) this.namespaces.add(name);
    await Promise.all(missing.map((name) => applyObjects(this.client, [namespaceManifest(name)])));
  }

  /** Resolves with the generation that was stored. */
  async apply(app: App, revision: number, shape: Group['shape']): Promise<number> {
    const { resource, client } = this;
    const manifest = manifestOf(app, revision, { ...shape, kind: resource === ROLLOUTS ? 'Rollout' : 'Deployment' });
    const stored = revision === 1 ? client.create(resource, manifest) : client.patch({ resource, ...app }, manifest);
    return (await stored).metadata.generation ?? 0;
  }

  /** Until the generation is released in full, and the pods before it are off the count. */
  untilHealthy(app: App, generation: number, timeoutMs?: number): Promise<void> {
    const isHealthy = ({ replicas, status = {} }: Progress): boolean =>
      Number(status.observedGeneration) >= generation &&
      [status.replicas, status.updatedReplicas, status.availableReplicas].every((count) => count === replicas) &&
      (this.resource === DEPLOYMENTS || (status.phase === 'Healthy' && status.stableRS === status.currentPodHash));
    return this.until(app, 'Healthy', isHealthy, timeoutMs);
  }

  async release(app: App, revision: number, shape: Group['shape']): Promise<void> {
    await this.untilHealthy(app, await this.apply(app, revision, shape));
  }

  /** Has the contender release the first of a group until it has a history. */
  async prepare({ apps: [app], shape, paused }: Group): Promise<void> {
    if (app === undefined) return;
    await this.createNamespaces([app]);
    for (let revision = 1; revision <= HISTORY; revision++)
      await this.release(app, revision, { replicas: shape.replicas });
    await this.release(app, HISTORY, shape);
    const { stableRS = hashOf(app.name, HISTORY) } =
      this.workloads.store.get(objectKey(app.namespace, app.name))?.status ?? {};
    if (stableRS !== hashOf(app.name, HISTORY))
      throw new Error(
        'This controller hashes templates otherwise than Argo Rollouts v1.9, so its fleet cannot be copied',
      );
    if (!paused) return;
    await this.apply(app, HISTORY + 1, shape);
    await this.until(app, 'Paused', ({ status }) => status?.phase === 'Paused');
  }

  /** Stops whatever would act on half a copy. */
  async freeze(): Promise<void> {
    await this.untilQuiet();
    await this.controller?.kill();
    await this.plane.controllerManager?.stop();
  }

  async copy(original: App, copies: readonly App[]): Promise<void> {
    await this.createNamespaces(copies);
    await copyApp(this.plane.etcdUrl, original, copies);
  }

  /** For a fleet that stands still, which we then need not hear of. */
  stopWatching(): void {
    this.workloads.stop();
    this.cluster.node?.stop();
  }

  /** Leaves the groups settled under a controller that has just started. */
  async seed(...groups: readonly Group[]): Promise<void> {
    await Promise.all(groups.map((group) => this.prepare(group)));
    await this.freeze();
    for (const {
      apps: [original, ...copies],
    } of groups)
      if (original) await this.copy(original, copies);
    await untilQuiet(...this.servers);
    this.plane.controllerManager?.start();
    await this.startController();
    await this.untilQuiet();
  }

  /** Watches the sizes of the ReplicaSets of one group, and tells of each change by the name of the owner. */
  async watchResizes(apps: readonly App[]): Promise<EventEmitter> {
    const resizes = new EventEmitter().setMaxListeners(0);
    const informers = [...new Set(apps.map((app) => app.namespace))].map(
      (namespace) => new Informer<ReplicaSet>(this.client, { resource: REPLICA_SETS, namespace }),
    );
    this.watches.push(...informers);
    for (const informer of informers) {
      await informer.start().whenSynced;
      informer.store.onChange((before, after) => {
        if (before && after && before.spec.replicas !== after.spec.replicas)
          resizes.emit(controllerOf(after)?.name ?? '');
      });
    }
    return resizes;
  }

  private until(app: App, what: string, holds: (it: Progress) => boolean, timeoutMs = PATIENCE_MS): Promise<void> {
    const key = objectKey(app.namespace, app.name);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.changes.off(key, check);
        reject(new OutOfTime(`${key} did not become ${what}: ${this.workloads.store.get(key)?.status?.message}`));
      }, timeoutMs);
      const check = (): void => {
        const progress = this.workloads.store.get(key);
        if (progress === undefined || !holds(progress)) return;
        clearTimeout(timer);
        this.changes.off(key, check);
        resolve();
      };
      this.changes.on(key, check);
      check();
    });
  }
}
