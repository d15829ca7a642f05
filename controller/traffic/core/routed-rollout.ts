// What the routers read from a Rollout.
import type { PathSegment } from '../../api/problem.ts';
import type { Rollout } from '../../api/types.ts';
import { RouteFault, type Fault, type RouteRequest, type RoutedRollout } from './definition.ts';
import type { RouterWorld } from './router.ts';

export function routedRolloutOf(rollout: Rollout, world: RouterWorld): RoutedRollout {
  const canary = rollout.spec.strategy?.canary ?? {};
  const routing = canary.trafficRouting ?? {};
  return {
    rollout,
    namespace: rollout.metadata.namespace ?? 'default',
    canary,
    routing,
    maxWeight: routing.maxTrafficWeight ?? 100,
    managedNames: (routing.managedRoutes ?? []).map((route) => route.name),
    world,
  };
}

export const SERVICES_MISSING = 'Canary service and Stable service must to be set to use Traffic Routing';

interface ServicePair {
  readonly stable: string;
  readonly canary: string;
}

/** `stableService` and `canaryService`, or the ping-pong pair if the Rollout names neither. */
export function namedServices(routed: RoutedRollout | RouteRequest): ServicePair {
  const { stableService, canaryService, pingPong } = routed.canary;
  if (stableService && canaryService) return { stable: stableService, canary: canaryService };
  if (pingPong) return pingPongServices(routed);
  throw new RouteFault(SERVICES_MISSING);
}

/**
 * The ping-pong pair in its current roles, or else the named Services. The split has a role swap before status does.
 */
export function pingPongServices(routed: RoutedRollout | RouteRequest): ServicePair {
  const { pingPong } = routed.canary;
  if (!pingPong) return namedServices(routed);
  const { pingService: ping, pongService: pong } = pingPong;
  const wanted = 'split' in routed ? routed.split.stable.serviceName : undefined;
  const pingIsStable =
    wanted === ping || wanted === pong ? wanted === ping : routed.rollout.status?.canary?.stablePingPong === 'ping';
  return pingIsStable ? { stable: ping, canary: pong } : { stable: pong, canary: ping };
}

export interface ExperimentService {
  readonly serviceName: string;
  readonly podTemplateHash?: string;
  readonly weight: number;
}

export function experimentServices({ split }: RouteRequest): ExperimentService[] {
  return split.additional.flatMap(({ serviceName, ...rest }) => (serviceName ? [{ serviceName, ...rest }] : []));
}

/** Scales the canary's share of `total` to `maxWeight`. Rounding never turns a partial share into 0 or `maxWeight`. */
export function canaryShare(canary: number, total: number, maxWeight: number): number {
  if (!(canary > 0)) return 0;
  if (canary >= total) return maxWeight;
  return Math.max(1, Math.min(maxWeight - 1, Math.round((canary * maxWeight) / total)));
}

export interface Named<Value> {
  readonly value: Value;
  readonly path: readonly PathSegment[];
}

/** A setting with a single and a list form, such as `ingress` and `ingresses`. */
export function singleOrList<Value>(
  router: string,
  [singleKey, single]: readonly [string, Value | undefined],
  [listKey, list]: readonly [string, readonly Value[] | undefined],
): Named<Value>[] {
  const listed = (list ?? []).map((value, index) => ({ value, path: [router, listKey, index] }));
  const all = single ? [{ value: single, path: [router, singleKey] }, ...listed] : listed;
  return [...new Map(all.map((entry) => [JSON.stringify(entry.value), entry])).values()];
}

/** Exactly one of the two forms must be used. */
export function checkOneForm(router: string, names: string, single: unknown, list?: readonly unknown[]): Fault[] {
  const forms = Number(Boolean(single)) + Number((list ?? []).length > 0);
  if (forms === 1) return [];
  const message = `Either ${names} must be configured. ${forms === 0 ? 'Neither' : 'Both'} are configured.`;
  return [{ path: [router], message }];
}

export function checkNotEmpty(path: readonly PathSegment[], name: string | undefined, kind: string): Fault[] {
  return name ? [] : [{ path, message: `no ${kind} is named`, hint: `Write the name of your ${kind}.` }];
}
