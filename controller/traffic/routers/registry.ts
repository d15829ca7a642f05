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

export function routersOf(routing: TrafficRouting): Router[] {
  return ROUTERS.filter((router) => router.inUse(routing));
}

export function unsupportedRouters(routing: TrafficRouting): string[] {
  return routing.appMesh ? ['appMesh'] : [];
}
