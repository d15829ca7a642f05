import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import type { KubeObject } from '../../controller/api/objects.ts';
import {
  ANALYSIS_RUNS,
  DEPLOYMENTS,
  EXPERIMENTS,
  JOBS,
  PODS,
  REPLICA_SETS,
  ROLLOUTS,
  type Resource,
} from '../../controller/api/resources.ts';
import { hasCode } from '../../controller/kube/client-interface.ts';
import { collectionPath } from '../../controller/kube/paths.ts';
import { writeKubeconfig } from '../../hack/cluster/access.ts';
import {
  ControllerProcess,
  type ControllerOptions,
  type ControllerView,
} from '../../hack/cluster/controller-process.ts';
import type { Manifest } from '../../hack/cluster/manifests.ts';
import {
  runOrThrow,
  startCommand,
  type RunningCommand,
  type RunOptions,
  type RunResult,
} from '../../hack/cluster/processes.ts';
import { PROJECT_ROOT } from '../../hack/cluster/project.ts';
import { pathWith } from '../../hack/cluster/shell.ts';
import { BEHAVIOUR_ANNOTATION, FROZEN_ANNOTATION } from '../../hack/cluster/simulated-node/behaviour.ts';
import { NAMESPACES } from '../../hack/cluster/simulated-node/node.ts';
import { passBarrier } from './barrier.ts';
import type { TestCluster } from './cluster.ts';
import { NamespaceObjects } from './namespace-objects.ts';
import { Recording } from './recording.ts';

/** One test's namespace, with a user's shell set up for it. */
export class TestNamespace extends NamespaceObjects {
  /** For the test's own files. */
  readonly folder: string;
  /** Its context names this namespace. */
  readonly kubeconfig: string;
  readonly env: NodeJS.ProcessEnv;
  /** Those that have served this namespace, in order. */
  readonly controllers: ControllerView[];
  private readonly cleanups: (() => unknown)[] = [];
  private accounts = 0;

  constructor(
    readonly cluster: TestCluster,
    name: string,
    controller: ControllerView | undefined,
  ) {
    super(cluster.client, name);
    this.controllers = controller ? [controller] : [];
    this.instanceId = controller ? undefined : name;
    this.folder = join(cluster.access.folder, name);
    mkdirSync(this.folder);
    this.kubeconfig = writeKubeconfig(join(this.folder, 'kubeconfig'), cluster.access, { namespace: name });
    this.env = {
      PATH: pathWith(cluster.programs),
      HOME: this.folder,
      KUBECONFIG: this.kubeconfig,
      KUBECACHEDIR: join(cluster.access.folder, 'kubectl-cache'),
      AWS_EC2_METADATA_DISABLED: 'true',
    };
  }

  /** The latest one started by `startController`, else the cluster's. */
  get controller(): ControllerView {
    const controller = this.controllers.at(-1);
    if (controller === undefined) throw new Error('this namespace has no controller: call startController()');
    return controller;
  }

  /** Real kubectl, which has the built plugin. It must succeed. Returns stdout. */
  kubectl(...args: string[]): Promise<string> {
    return runOrThrow('kubectl', args, this.runOptions());
  }

  kubectlApply(...inputs: (Manifest | string)[]): Promise<string> {
    const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: this.manifests(...inputs) });
    return runOrThrow('kubectl', ['apply', '-f', '-'], this.runOptions({ input }));
  }

  /** The built CLI. It must succeed. Returns stdout. */
  outrider(...args: string[]): Promise<string> {
    return runOrThrow('outrider', args, this.runOptions());
  }

  /** Any command, to its end and whatever its exit code: `run(['outrider', 'status', 'web'])`. */
  run(command: readonly string[], options?: RunOptions): Promise<RunResult> {
    return this.start(command, options).result;
  }

  /** Any command, in the background until it or the test ends. */
  start([program = '', ...args]: readonly string[], options?: RunOptions): RunningCommand {
    const running = startCommand(program, args, this.runOptions(options));
    this.defer(() => running.kill('SIGKILL'));
    return running;
  }

  /**
   * A controller for this test alone, with this namespace as its own and as its instance id. Call it before applying
   * anything, or make the namespace with `controller: false`. Call it again for a second replica.
   */
  async startController(options: ControllerOptions = {}): Promise<ControllerProcess> {
    this.instanceId = options.instanceId ?? this.name;
    const own = { namespace: this.name, name: `controller-${++this.accounts}`, instanceId: this.instanceId };
    const controller = await ControllerProcess.start(this.cluster.access, this.client, { ...own, ...options });
    this.defer(() => controller.kill());
    this.controllers.push(controller);
    return controller;
  }

  /** Changes what this image's containers do from now on, in present and future pods: `'ready'`, `'crashloop'`. */
  setImageBehaviour(image: string, words: string): Promise<void> {
    return this.overrideBehaviour(NAMESPACES, this.name, image, words);
  }

  /** The same for one container of one pod. */
  setPodBehaviour(pod: string, container: string, words: string): Promise<void> {
    return this.overrideBehaviour(PODS, pod, container, words);
  }

  async record(...resources: Resource[]): Promise<Recording> {
    const recording = new Recording(this.client, this.name, resources);
    this.defer(() => recording.abandon());
    return recording.start();
  }

  /** Returns once the controller has had its turn at every Rollout here: what it would do at once, it has done. */
  barrier(): Promise<void> {
    return passBarrier(this);
  }

  /** Fails if the controller writes in this namespace during `action`, or when it next looks at each Rollout. */
  async expectNoWrites(action?: () => unknown): Promise<void> {
    await this.barrier();
    // An event is sent some time after its pass, so it is counted when it is logged.
    const writes = () => this.controller.writes(this.name).filter(({ resource }) => resource !== 'events');
    const events = () => this.controller.log().match(RegExp(`.* object=${this.name}/.* event_reason=.*`, 'g')) ?? [];
    const before = { writes: writes().length, events: events().length };
    await action?.();
    await this.barrier();
    const described = writes().map((it) => `${it.verb} ${it.resource} ${it.name ?? ''}`);
    const since = [...described.slice(before.writes), ...events().slice(before.events)];
    expect(since, "the controller's writes").to.deep.equal([]);
  }

  /** Runs when the test ends, newest first. */
  defer(cleanup: () => unknown): void {
    this.cleanups.push(cleanup);
  }

  /**
   * Deleting a namespace is dear, so this only deletes the workloads. Pods go without grace: one that stayed
   * Terminating would be listed by every controller that a later test starts.
   */
  async dispose(): Promise<void> {
    for (const cleanup of this.cleanups.splice(0).reverse()) await cleanup();
    const unlessGone = (error: unknown): void => {
      if (!hasCode(error, 404)) throw error;
    };
    await this.patch(NAMESPACES, this.name, { metadata: { annotations: { [FROZEN_ANNOTATION]: 'true' } } }).catch(
      unlessGone,
    );
    for (const resource of [ROLLOUTS, EXPERIMENTS, ANALYSIS_RUNS, DEPLOYMENTS, JOBS, REPLICA_SETS, PODS]) {
      const path = collectionPath(resource, this.name);
      const query = { gracePeriodSeconds: '0', propagationPolicy: 'Background' };
      await this.client.request({ method: 'DELETE', path, query }).catch(unlessGone);
    }
  }

  private runOptions(options: RunOptions = {}): RunOptions {
    return { cwd: PROJECT_ROOT, ...options, env: { ...this.env, ...options.env } };
  }

  private async overrideBehaviour(resource: Resource, name: string, key: string, words: string): Promise<void> {
    const { annotations } = (await this.get<KubeObject>(resource, name)).metadata;
    const value = JSON.stringify({ ...JSON.parse(annotations?.[BEHAVIOUR_ANNOTATION] ?? '{}'), [key]: words });
    await this.patch(resource, name, { metadata: { annotations: { [BEHAVIOUR_ANNOTATION]: value } } });
  }
}
