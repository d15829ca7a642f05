import { BUDGET, oversized } from '../../api/budget.ts';
import type { Router, TrafficRouting } from '../core/definition.ts';
import { alb } from './alb/router.ts';
import { ambassador } from './ambassador.ts';
import { apisix } from './apisix.ts';
import { gateway } from './gateway/router.ts';
import { istio } from './istio/router.ts';
import { nginx } from './nginx.ts';
import { goPlugins } from './plugin.ts';
import { smi } from './smi.ts';
import { traefik } from './traefik.ts';

const ROUTERS: readonly Router[] = [istio, nginx, alb, smi, ambassador, traefik, apisix, gateway, goPlugins];

/** Stands in for them all. It reads nothing and rejects every split, so no traffic is taken to have moved. */
function refusing(why: string): Router {
  const fault = { path: [], message: `trafficRouting ${why}`, hint: 'name fewer routes' };
  return {
    path: '',
    inUse: () => true,
    check: () => [fault],
    needs: () => [],
    observe: () => [],
    plan: () => [{ fault }],
  };
}

export function routersOf(routing: TrafficRouting): Router[] {
  const why = oversized(routing, BUDGET.routingValues);
  if (why !== undefined) return [refusing(why)];
  return ROUTERS.filter((router) => router.inUse(routing));
}

export function unsupportedRouters(routing: TrafficRouting): string[] {
  return routing.appMesh ? ['appMesh'] : [];
}
