// The caches that every reconciler shares.
import { HASH_LABEL, INSTANCE_ID_LABEL, MANAGED_BY } from '../../api/keys.ts';
import { parseLabelSelector } from '../../api/label-selector.ts';
import { controllerOf, type KubeObject, type ReplicaSet, type Service } from '../../api/objects.ts';
import {
  ANALYSIS_RUNS,
  ANALYSIS_TEMPLATES,
  CLUSTER_ANALYSIS_TEMPLATES,
  EXPERIMENTS,
  PODS,
  REPLICA_SETS,
  type Resource,
  ROLLOUTS,
  SERVICES,
} from '../../api/resources.ts';
import { selectorMatches } from '../../api/selector.ts';
import type { AnalysisRun, AnalysisTemplate, Experiment, LabelSelector, Pod, Rollout } from '../../api/types.ts';
import { trimObject, trimReplicaSet, trimService } from '../../engine/trim.ts';
import type { AnyInformer, Watches } from '../../engine/watches.ts';
import { hasCode } from '../../kube/client-interface.ts';
import type { Informer, InformerOptions } from '../../kube/informer.ts';
import { objectKey } from '../../kube/store.ts';
import { type CachedReplicaSet, rolloutNameIn } from '../../pods/identity/cached-replica-set.ts';
import type { PodSummary } from '../../pods/pod-summary.ts';
import { summarizePod } from '../../pods/summarize-pod.ts';
import { ingestRollout } from './ingest-rollout.ts';

interface CacheScope {
  /** Absent for the whole cluster. */
  readonly namespace?: string;
  readonly instanceId?: string;
  readonly selector?: string;
  /** Rollouts, their ReplicaSets, pods and Services are then not watched, and their stores stay empty. */
  readonly analysisOnly?: boolean;
}

type Lookup<Item> = (value: string) => Item[];

const controllerUid = (object: KubeObject): string[] => {
  const uid = controllerOf(object)?.uid;
  return uid === undefined ? [] : [uid];
};

export function managerKeyOf(service: Service): string[] {
  const name = service.metadata.annotations?.[MANAGED_BY];
  return name ? [objectKey(service.metadata.namespace, name)] : [];
}

export function namesakeKeyOf(replicaSet: CachedReplicaSet): string[] {
  const name = rolloutNameIn(replicaSet);
  return name ? [objectKey(replicaSet.metadata.namespace, name)] : [];
}

export class Caches {
  readonly rollouts: Informer<Rollout>;
  readonly replicaSets: Informer<CachedReplicaSet, ReplicaSet>;
  readonly pods: Informer<PodSummary, Pod>;
  readonly services: Informer<Service>;
  readonly analysisRuns: Informer<AnalysisRun>;
  readonly experiments: Informer<Experiment>;
  readonly analysisTemplates: Informer<AnalysisTemplate>;
  /** Empty when the controller is namespaced. */
  readonly clusterAnalysisTemplates: Informer<AnalysisTemplate>;

  /** These four take the uid of the controlling owner. */
  readonly replicaSetsOf: Lookup<CachedReplicaSet>;
  readonly podsOf: Lookup<PodSummary>;
  readonly analysisRunsOf: Lookup<AnalysisRun>;
  readonly experimentsOf: Lookup<Experiment>;
  /** By namespace: those with the hash label and no controller. */
  readonly orphanReplicaSetsIn: Lookup<CachedReplicaSet>;
  /** By the key of the Rollout that they are named after, which may be gone. */
  readonly replicaSetsNamedAfter: Lookup<CachedReplicaSet>;
  /** By the key of the Rollout that their managed-by annotation names. */
  readonly servicesManagedBy: Lookup<Service>;

  private readonly needed: { readonly informer: AnyInformer; readonly ready: Promise<void> }[] = [];
  private readonly shard?: LabelSelector;

  constructor(
    private readonly watches: Watches,
    readonly scope: CacheScope,
  ) {
    const instance = scope.instanceId ? `${INSTANCE_ID_LABEL}=${scope.instanceId}` : `!${INSTANCE_ID_LABEL}`;
    const full = !scope.analysisOnly;
    this.shard = scope.selector ? parseLabelSelector(scope.selector) : undefined;
    this.rollouts = this.add(
      ROLLOUTS,
      ingestRollout,
      [instance, scope.selector].filter(Boolean).join(','),
      full || this.shard !== undefined,
    );
    this.replicaSets = this.add(REPLICA_SETS, trimReplicaSet, HASH_LABEL, full);
    this.pods = this.add(PODS, summarizePod, HASH_LABEL, full);
    this.services = this.add(SERVICES, trimService, undefined, full);
    this.analysisRuns = this.add<AnalysisRun>(ANALYSIS_RUNS, trimObject, instance);
    this.experiments = this.add<Experiment>(EXPERIMENTS, trimObject, instance, full || this.shard !== undefined);
    this.analysisTemplates = this.add<AnalysisTemplate>(ANALYSIS_TEMPLATES, trimObject, undefined, full);
    this.clusterAnalysisTemplates = this.add<AnalysisTemplate>(
      CLUSTER_ANALYSIS_TEMPLATES,
      trimObject,
      undefined,
      full && scope.namespace === undefined,
    );

    this.replicaSetsOf = this.replicaSets.store.index(controllerUid);
    this.podsOf = this.pods.store.index(controllerUid);
    this.analysisRunsOf = this.analysisRuns.store.index(controllerUid);
    this.experimentsOf = this.experiments.store.index(controllerUid);
    this.orphanReplicaSetsIn = this.replicaSets.store.index((it) =>
      controllerOf(it) ? [] : [it.metadata.namespace ?? ''],
    );
    this.replicaSetsNamedAfter = this.replicaSets.store.index(namesakeKeyOf);
    this.servicesManagedBy = this.services.store.index(managerKeyOf);
  }

  /** Adds a cache that must sync before the first pass. Call it before `start`. */
  add<Item extends KubeObject, Raw extends KubeObject = Item>(
    resource: Resource,
    trim: InformerOptions<Item, Raw>['trim'],
    labelSelector?: string,
    watched = true,
  ): Informer<Item, Raw> {
    let markReady = (): void => undefined;
    const ready = new Promise<void>((resolve) => (markReady = resolve));
    const informer = this.watches.add<Item, Raw>(
      { resource, namespace: this.scope.namespace, labelSelector },
      {
        trim,
        onList: markReady,
        // Do not wait for a kind whose CRD is not installed, or for cluster templates that the role may not read.
        onError(error) {
          if (resource !== ROLLOUTS && (hasCode(error, 404) || (hasCode(error, 403) && resource.clusterScoped)))
            markReady();
        },
      },
    );
    if (watched) this.needed.push({ informer, ready });
    else this.watches.remove(informer);
    return informer;
  }

  /** Resolves when all have listed. */
  async start(): Promise<void> {
    for (const { informer } of this.needed) informer.start();
    await Promise.all(this.needed.map(({ ready }) => ready));
  }

  /**
   * Whether `--selector` selects the object. One that a Rollout owns follows its Rollout; others use their own labels.
   */
  inShard(object: KubeObject): boolean {
    if (this.shard === undefined) return true;
    let owner = controllerOf(object);
    let { labels } = object.metadata;
    const keyOfOwner = (name: string): string => objectKey(object.metadata.namespace, name);
    if (owner?.kind === EXPERIMENTS.kind) {
      const experiment = this.experiments.store.get(keyOfOwner(owner.name));
      if (experiment === undefined) return false;
      [owner, labels] = [controllerOf(experiment), experiment.metadata.labels];
    }
    if (owner?.kind === ROLLOUTS.kind) return this.rollouts.store.get(keyOfOwner(owner.name)) !== undefined;
    return selectorMatches(this.shard, labels);
  }
}
