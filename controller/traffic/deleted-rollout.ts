// A Rollout has no finalizer, so its routes are put back after it has gone, from the last version that was seen.
import { ROUTING } from '../api/keys.ts';
import { controllerOf, isControlledBy, type KubeObject, type ReplicaSet } from '../api/objects.ts';
import { NO_PREVIOUS_RESULTS } from '../api/plan.ts';
import type { Resource } from '../api/resources.ts';
import type { Rollout } from '../api/types.ts';
import { satisfies } from './core/objects.ts';
import type { RouterOptions, RouterWorld } from './core/router.ts';
import { asRecorded, decodeRouting } from './routing-record.ts';
import { observeTraffic, planRouters, routerClaims, routerNeeds } from './routing.ts';

interface RouteUpdate {
  readonly resource: Resource;
  readonly body: KubeObject;
}

/** The user's routes, with everything sent to stable. What the Rollout owned is left to the garbage collector. */
export function routesAtRest(rollout: Rollout, world: RouterWorld): RouteUpdate[] {
  const { canaryWeights, routes } = observeTraffic(rollout, world);
  // A canary Ingress may have gone already, while the stable one still has our affinity.
  const { canary, additional = [] } = rollout.status?.canary?.weights ?? {};
  if (![canary?.weight, ...canaryWeights].some(Boolean) && routes.length + additional.length === 0) return [];

  const maxWeight = rollout.spec.strategy?.canary?.trafficRouting?.maxTrafficWeight ?? 100;
  const split = { maxWeight, stable: { weight: maxWeight }, canary: { weight: 0 }, additional: [], routes: [] };
  const { writes } = planRouters({ rollout, world, split, previous: NO_PREVIOUS_RESULTS, now: 0, verify: false });
  return writes.flatMap((write) => (write.verb === 'update' && !isControlledBy(write.body, rollout) ? [write] : []));
}

/** After `--cascade=orphan` the pods run on, sized for the weights as they are. */
export function isOrphanOf(rollout: Rollout, replicaSet: ReplicaSet): boolean {
  return (
    controllerOf(replicaSet) === undefined &&
    replicaSet.spec.replicas !== 0 &&
    decodeRouting(rollout, replicaSet.metadata.annotations?.[ROUTING]) !== undefined
  );
}

function canaryParts(rollout: Rollout): string[] {
  const { canaryService, pingPong } = rollout.spec.strategy?.canary ?? {};
  const services = [canaryService, pingPong?.pingService, pingPong?.pongService];
  return [...services.flatMap((name) => name ?? []), ...routerClaims(rollout).map(({ what }) => what)];
}

/** Whether `live` writes the same weight: it has replaced the Rollout, or is that Rollout under another controller. */
export function takesOver(live: Rollout, gone: Rollout, route: KubeObject, options: RouterOptions): boolean {
  const parts = [live, asRecorded(live) ?? live].flatMap(canaryParts);
  return (
    routerNeeds(live, options).some((need) => satisfies(route, need)) &&
    canaryParts(gone).some((part) => parts.includes(part))
  );
}
