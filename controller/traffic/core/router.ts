// The interface between `ordering.ts`, which decides when traffic may move, and the routers, which write it.
import type { KubeObject } from '../../api/objects.ts';
import type { PlannedEvent, Question, Write } from '../../api/plan.ts';
import type { CanaryStep, RolloutStatus } from '../../api/types.ts';

export interface RouterOptions {
  readonly verifyRetryMs: number;
  readonly istioApiVersion: string;
  readonly trafficSplitApiVersion: string;
  /** With its group, as `getambassador.io/v2`. */
  readonly ambassadorApiVersion: string;
  /** With its group, as `traefik.io/v1alpha1`. */
  readonly traefikApiVersion: string;
  readonly albIngressClasses: readonly string[];
  readonly awsVerifyTargetGroup: boolean;
  /** With its group, as `elbv2.k8s.aws/v1beta1`. */
  readonly targetGroupBindingApiVersion: string;
  readonly albTagKeyResourceId: string;
}

export const DEFAULT_ROUTER_OPTIONS: RouterOptions = {
  verifyRetryMs: 10_000,
  istioApiVersion: 'v1alpha3',
  trafficSplitApiVersion: 'v1alpha1',
  ambassadorApiVersion: 'getambassador.io/v2',
  traefikApiVersion: 'traefik.io/v1alpha1',
  albIngressClasses: ['alb'],
  awsVerifyTargetGroup: false,
  targetGroupBindingApiVersion: 'elbv2.k8s.aws/v1beta1',
  albTagKeyResourceId: 'ingress.k8s.aws/resource',
};

/** The routers' live objects for one Rollout, and the controller's flags that concern them. */
export interface RouterWorld {
  /** False until every watch that this Rollout needs has listed. */
  readonly synced: boolean;
  readonly options: RouterOptions;
  /** Each with its `apiVersion` and `kind`. Objects that no router of the Rollout names are ignored. */
  readonly objects: readonly KubeObject[];
  /** By kind: the version that the server has, where it is not the one asked for. */
  readonly servedVersions?: ReadonlyMap<string, string>;
  /** By kind: why its objects cannot be read, such as a missing CRD or permission. */
  readonly unreadable?: ReadonlyMap<string, string>;
}

export interface Destination {
  /** With ping-pong, the Service that now has this role. Absent with Istio subsets alone. */
  readonly serviceName?: string;
  /** The hash that a subset must select. When absent, leave the subset as it is. */
  readonly podTemplateHash?: string;
  readonly weight: number;
}

export type ManagedRoute =
  | { readonly name: string; readonly header: NonNullable<CanaryStep['setHeaderRoute']> }
  | { readonly name: string; readonly mirror: NonNullable<CanaryStep['setMirrorRoute']> };

/** The desired traffic split. The weights add up to `maxWeight`. */
export interface Split {
  readonly maxWeight: number;
  readonly stable: Destination;
  readonly canary: Destination;
  /** An Experiment's Services. Those in `status.canary.weights.additional` but not here are to be removed. */
  readonly additional: readonly Destination[];
  /** In `managedRoutes` order. Every other managed route is to be removed. */
  readonly routes: readonly ManagedRoute[];
}

/** What the live objects say now, whatever status records. */
export interface ObservedTraffic {
  /** The canary's weight in each route that has one, out of `maxWeight`. */
  readonly canaryWeights: readonly number[];
  /** Names of the managed routes that exist. */
  readonly routes: readonly string[];
  /** Present if a router picks pods by label itself, as an Istio DestinationRule does. */
  readonly subsets?: { readonly stableHash?: string; readonly canaryHash?: string };
}

export type RouterVerdict =
  | { readonly kind: 'inForce' }
  /** Not yet written, accepted or verified. */
  | { readonly kind: 'pending'; readonly reason: string }
  /** Refused by the data plane, or impossible to write. */
  | { readonly kind: 'rejected'; readonly reason: string };

export interface RouterPlan {
  /** Empty when every object already says what the split does. Ids start with `router/`. */
  readonly writes: readonly Write[];
  /** The worst of all routers. Never `inForce` while a write is outstanding. */
  readonly verdict: RouterVerdict;
  /** Whether any router checks with its data plane, so that `weights.verified` is written. */
  readonly verifies: boolean;
  readonly questions: readonly Question[];
  readonly notices: readonly PlannedEvent[];
  readonly status?: Pick<RolloutStatus, 'alb' | 'albs'>;
  readonly wakeAt?: number;
}

/** Whether a load balancer knows the pods behind a Service. */
export type TargetsPlan = Pick<RouterPlan, 'verdict' | 'questions' | 'notices' | 'wakeAt'>;
