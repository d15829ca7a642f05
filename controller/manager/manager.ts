// The shared services of a running controller: client, caches, events and loops. `server/parts.ts` lists their users.
import type { KubeObject } from '../api/objects.ts';
import type { ListQuestion, ReadQuestion } from '../api/plan.ts';
import type { Settings } from '../api/settings.ts';
import { PluginHost } from '../clients/plugins/host.ts';
import { EventRecorder } from '../engine/events.ts';
import { type Logger, worthLogging } from '../engine/log.ts';
import { Loop } from '../engine/loop.ts';
import type { Answerer, Asker, Reconciler } from '../engine/reconciler.ts';
import { ReferenceWatches } from '../engine/references.ts';
import { Watches } from '../engine/watches.ts';
import type { Client } from '../kube/client.ts';
import { type Clock, repeat } from '../kube/clock.ts';
import { messageOf } from '../kube/errors.ts';
import { keyOf } from '../kube/store.ts';
import { TemplateChecker } from '../pods/template/template-checker.ts';
import { Caches } from './caches/caches.ts';
import type { Metrics } from './metrics/metrics.ts';
import type { ControllerOptions } from './options.ts';

/** What every controller pod has, whether it is the leader or a standby. */
export interface Replica {
  readonly options: ControllerOptions;
  /** The flags' settings, before any object's annotations. */
  readonly settings: Settings;
  /** The controller's own namespace. */
  readonly namespace: string;
  /** Set with `--namespaced`. */
  readonly watchedNamespace?: string;
  /**
   * A standby's client may write, as for the webhook's certificate. The leader's writes only while it holds the Lease.
   */
  readonly client: Client;
  readonly clock: Clock;
  readonly log: Logger;
  readonly metrics: Metrics;
  /** Fires when the process starts to stop. */
  readonly signal: AbortSignal;
}

/** What only the leader has. It is created when the Lease is won, so its caches start from fresh lists. */
export class Manager {
  readonly watches: Watches;
  readonly caches: Caches;
  readonly events: EventRecorder;
  readonly templateChecker: TemplateChecker;
  readonly plugins: PluginHost;
  private readonly references: ReferenceWatches;
  private readonly loops: Pick<Loop<KubeObject>, 'start' | 'stop' | 'wakeAll'>[] = [];
  private readonly preparations: (() => unknown)[] = [];
  private readonly finishers: (() => unknown)[] = [];

  constructor(readonly replica: Replica) {
    const { client, clock, log, metrics, options, watchedNamespace } = replica;
    const { instanceId, selector, controllers } = options;
    this.watches = new Watches(client, clock, log, metrics);
    this.caches = new Caches(this.watches, {
      namespace: watchedNamespace,
      instanceId,
      selector,
      analysisOnly: controllers?.includes('analysis'),
    });
    this.events = new EventRecorder(client.inLane('background'), clock, log);
    this.templateChecker = new TemplateChecker(client);
    this.plugins = new PluginHost({ ...replica, environment: process.env });
    this.references = new ReferenceWatches(this.watches, watchedNamespace);
    this.references.share(this.caches.services);
    this.references.share(this.caches.analysisTemplates);
    if (watchedNamespace === undefined) this.references.share(this.caches.clusterAnalysisTemplates);
    metrics.observe(this);
  }

  /** Registers the reconciler of one kind. Its passes start once the caches have synced. */
  reconcile<Item extends KubeObject>(reconciler: Reconciler<Item>): Loop<Item> {
    const { client, clock, log, metrics, options } = this.replica;
    const { watches, references, caches, events } = this;
    const { resource } = reconciler;
    const builtIn = {
      read: (question: ReadQuestion, asker: Asker) => watches.read(asker.client, question),
      list: (question: ListQuestion, asker: Asker) => watches.list(asker.client, question),
    };
    const loop = new Loop<Item>({
      reconciler,
      answerers: new Map<string, Answerer>(Object.entries({ ...builtIn, ...reconciler.answerers })),
      client,
      clock,
      watches,
      references,
      log: log.child({ kind: resource.kind }),
      applying: {
        concurrency: options.ephemeralMetadataThreads,
        editAttempts: options.ephemeralMetadataUpdatePodRetries,
      },
      emit: (...emitted) => events.emit(...emitted),
      handles: (item) => reconciler.handles?.(item) ?? caches.inShard(item),
      onPass: (report) => metrics.onPass(resource, report),
    });
    if (options.selector) this.followShard(loop);
    metrics.observeQueue(resource, loop.queue);
    this.loops.push(loop);
    return loop;
  }

  /** Awaited after the caches have listed and before the first pass. */
  beforeFirstPass(task: () => unknown): void {
    this.preparations.push(task);
  }

  /** Awaited after the last pass, for a few seconds at most. */
  beforeExit(task: () => unknown): void {
    this.finishers.push(task);
  }

  /** Runs the task each period, from the first pass on. What it throws is logged. */
  every(ms: number, name: string, task: () => unknown): void {
    const { clock, signal, log } = this.replica;
    let failures = 0;
    const guarded = async (): Promise<void> => {
      try {
        await task();
        failures = 0;
      } catch (error) {
        if (!signal.aborted && worthLogging(++failures)) log.warn({ failures }, `Cannot ${name}: ${messageOf(error)}`);
      }
    };
    this.beforeFirstPass(() => void repeat(clock, ms, signal, guarded));
  }

  async start(): Promise<void> {
    const { options, signal } = this.replica;
    if (options.rolloutResync > 0) this.every(options.rolloutResync * 1000, 'resync', () => this.resync());
    await this.caches.start();
    for (const task of this.preparations) await task();
    if (!signal.aborted) for (const loop of this.loops) loop.start();
  }

  /** Lets the passes under way end, and writes the events that are due. */
  async stop(): Promise<void> {
    await Promise.all(this.loops.map((loop) => loop.stop()));
    for (const informer of this.watches.all()) informer.stop();
    await Promise.allSettled([this.events.flush(), ...this.finishers.map(async (task) => await task())]);
  }

  private resync(): void {
    this.watches.relist();
    for (const loop of this.loops) loop.wakeAll();
  }

  /** When a Rollout or Experiment enters or leaves the shard, so do the objects that it owns. */
  private followShard<Item extends KubeObject>(loop: Loop<Item>): void {
    const { rollouts, experiments, experimentsOf, analysisRunsOf } = this.caches;
    const ownedBy = ({ metadata: { uid = '' } }: KubeObject): KubeObject[] => [
      ...analysisRunsOf(uid),
      ...experimentsOf(uid),
    ];
    const keysUnder = (owner: KubeObject): string[] => ownedBy(owner).flatMap((it) => [it, ...ownedBy(it)].map(keyOf));
    loop.follow(rollouts.store, keysUnder);
    loop.follow(experiments.store, keysUnder);
  }
}
