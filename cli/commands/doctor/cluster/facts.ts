// All that the checks may know. One reader gathers it, so that each check is a pure function.
import type { ConfigSource } from '../../../../controller/api/config-records.ts';
import type { KubeObject, ReplicaSet, Service, Workload } from '../../../../controller/api/objects.ts';
import type { Answer } from '../../../../controller/api/plan.ts';
import type { Schema } from '../../../../controller/api/schema.ts';
import type {
  AnalysisRun,
  AnalysisTemplate,
  Experiment,
  LabelSelector,
  Rollout,
} from '../../../../controller/api/types.ts';
import type { PodSummary } from '../../../../controller/pods/pod-summary.ts';
import type { FreezeConfigMap } from '../../../../controller/rollout/freeze/freeze.ts';
import type { PodSchema } from '../../../../controller/schema/pod-schema.ts';
import type { Manifest } from '../../../manifests/manifest.ts';
import type { Target } from '../../lint/choose-schema.ts';
import type { ArgoRelease } from './argo-releases.ts';
import type { Installation } from './installations.ts';
import type { Permission } from './permissions.ts';

export type Read<Value> = { readonly ok: true; readonly value: Value } | { readonly ok: false; readonly why: string };

export class Unreadable extends Error {}

/** The value. If it could not be read, this throws, and the check is reported as `unchecked`. */
export function need<Value>(read: Read<Value>): Value {
  if (!read.ok) throw new Unreadable(read.why);
  return read.value;
}

export function orNone<Item>(read: Read<readonly Item[]>): readonly Item[] {
  return read.ok ? read.value : [];
}

export interface HelmRelease {
  readonly name: string;
  readonly namespace: string;
  /** The Rollouts and the CRDs of its manifest. */
  readonly objects: readonly KubeObject[];
}

export interface Lease extends KubeObject {
  readonly spec?: {
    readonly holderIdentity?: string;
    readonly renewTime?: string;
    readonly leaseDurationSeconds?: number;
  };
}

export interface Webhook {
  readonly name: string;
  readonly clientConfig: {
    readonly caBundle?: string;
    readonly url?: string;
    readonly service?: { readonly name: string; readonly namespace: string };
  };
  readonly objectSelector?: LabelSelector;
  readonly namespaceSelector?: LabelSelector;
}

export interface WebhookProbe {
  readonly configuration: string;
  readonly webhook: Webhook;
  /** Whether it refused the dry run of an invalid Rollout. */
  readonly answered: Read<boolean>;
}

export interface Grants {
  readonly installation: Installation;
  readonly denied: Read<readonly Permission[]>;
}

/** What list and get requests tell. `Facts` adds the results of dry runs and access reviews. */
export interface Objects {
  readonly now: number;
  /** The one namespace whose Rollouts are examined. */
  readonly namespace?: string;
  /** Why it is only one, if all were asked for. */
  readonly narrowedBecause?: string;
  /** The flags that point a printed `kubectl` at this cluster. */
  readonly connection: readonly string[];
  readonly rendered: readonly Manifest[];
  /** Where a rendered Rollout without a namespace goes. */
  readonly defaultNamespace: string;
  readonly handBack?: ArgoRelease;
  /** The Kubernetes release of `--kube-version`. */
  readonly upgrade?: Target;

  readonly podSchema: Read<PodSchema>;
  /** By kind. One that is not served is absent. */
  readonly served: Read<ReadonlyMap<string, Schema>>;
  readonly crds: Read<readonly KubeObject[]>;
  /** Whole, with `managedFields`. */
  readonly rollouts: Read<readonly Rollout[]>;
  readonly replicaSets: Read<readonly ReplicaSet[]>;
  readonly pods: Read<readonly PodSummary[]>;
  readonly services: Read<readonly Service[]>;
  /** By the uid of a Rollout with `workloadRef`. */
  readonly workloads: ReadonlyMap<string, Read<Workload | undefined>>;
  readonly templates: Read<readonly AnalysisTemplate[]>;
  readonly clusterTemplates: Read<readonly AnalysisTemplate[]>;
  readonly runs: Read<readonly AnalysisRun[]>;
  readonly experiments: Read<readonly Experiment[]>;
  /** By the uid of a Rollout: what its stable revision needs to start a pod. */
  readonly stableConfig?: ReadonlyMap<string, readonly (ConfigSource & { readonly gone: Read<boolean> })[]>;
  /** Read only for a hand-back. */
  readonly freezes?: Read<readonly FreezeConfigMap[]>;
  /** The latest revision of each release that holds a Rollout or one of the CRDs. */
  readonly releases: readonly HelmRelease[];
  /** Why there may be others. */
  readonly releasesUnread?: string;
  readonly installations: Read<readonly Installation[]>;
  readonly leases: Read<readonly Lease[]>;
}

export interface Facts extends Objects {
  /** By a Rollout's uid: the dry runs of those of its templates that have no ReplicaSet. */
  readonly dryRuns: ReadonlyMap<string, ReadonlyMap<string, Answer>>;
  readonly grants: readonly Grants[];
  readonly webhooks: Read<readonly WebhookProbe[]>;
}
