// What each router implements, and what it is given.
import type { PlannedEvent, Question, PreviousResults, Write } from '../../api/plan.ts';
import type { PathSegment } from '../../api/problem.ts';
import type { Resource } from '../../api/resources.ts';
import type { LabelSelector, Rollout } from '../../api/types.ts';
import type { ObservedTraffic, RouterPlan, RouterVerdict, RouterWorld, Split } from './router.ts';

type Canary = NonNullable<NonNullable<NonNullable<Rollout['spec']>['strategy']>['canary']>;
export type TrafficRouting = NonNullable<Canary['trafficRouting']>;

/** A Rollout, as its routers see it. */
export interface RoutedRollout {
  readonly rollout: Rollout;
  readonly namespace: string;
  readonly canary: Canary;
  readonly routing: TrafficRouting;
  readonly maxWeight: number;
  /** `managedRoutes`, by name. */
  readonly managedNames: readonly string[];
  readonly world: RouterWorld;
}

export interface RouteRequest extends RoutedRollout {
  readonly split: Split;
  readonly previous: PreviousResults;
  readonly now: number;
  readonly verify: boolean;
  /** No write has to come before the split is given to a router that writes for itself. */
  readonly mayCall?: boolean;
}

/** What a router must read: one object by name, or all that a selector matches. */
export interface Need {
  /** Its version is a preference: the server may have another. */
  readonly resource: Resource;
  readonly namespace: string;
  readonly name?: string;
  readonly selector?: LabelSelector;
  /** The role of Argo Rollouts grants no list of this kind. */
  readonly byNameOnly?: boolean;
}

/** Why a router cannot do its work. Thrown inside a router, and caught around each of its objects. */
export class RouteFault extends Error {
  constructor(
    message: string,
    /** Set if the fault is that this object does not exist. */
    readonly missing?: Need,
  ) {
    super(message);
    this.name = 'RouteFault';
  }
}

export interface Fault {
  /** Relative to `trafficRouting`. */
  readonly path: readonly PathSegment[];
  readonly message: string;
  readonly hint?: string;
  readonly missing?: Need;
  readonly stricterThanArgo?: boolean;
}

/** A router's plan for one object. An empty result means that the object already routes as wanted. */
export interface RouteResult {
  readonly writes?: readonly Write[];
  readonly verdict?: RouterVerdict;
  readonly fault?: Fault;
  readonly questions?: readonly Question[];
  readonly notices?: readonly PlannedEvent[];
  readonly status?: RouterPlan['status'];
  readonly wakeAt?: number;
}

/** A part of an object that only one Rollout of a namespace may write. */
export interface RouteClaim {
  /** Names the part, as the subject of a sentence. Two claims collide if this is equal. */
  readonly what: string;
  /** Relative to `trafficRouting`. */
  readonly path: readonly PathSegment[];
}

export interface Router {
  /** Its key in `trafficRouting`. */
  readonly path: PathSegment;
  inUse(routing: TrafficRouting): boolean;
  /** Problems in the router's settings that can be found without reading the cluster. */
  check(routed: RoutedRollout): Fault[];
  needs(routed: RoutedRollout): Need[];
  /** What it writes that is not told apart by the Rollout's Services, which are always claimed. */
  claims?(routed: RoutedRollout): RouteClaim[];
  observe(routed: RoutedRollout): Partial<ObservedTraffic>[];
  plan(request: RouteRequest): RouteResult[];
  verifies?(request: RouteRequest): boolean;
}
