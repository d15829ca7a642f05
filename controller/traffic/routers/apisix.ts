// Apache APISIX: weights in the user's ApisixRoute, and one more ApisixRoute for each header route.
import { isControlledBy, type KubeObject } from '../../api/objects.ts';
import { defineResource } from '../../api/resources.ts';
import {
  RouteFault,
  type Need,
  type RouteResult,
  type RouteRequest,
  type Router,
  type RoutedRollout,
} from '../core/definition.ts';
import { headerRoutes, prefixPattern, type HeaderMatch } from '../core/header-match.ts';
import { create, find, mustFind, ownedObject, remove, update } from '../core/objects.ts';
import { canaryShare, checkNotEmpty, namedServices } from '../core/routed-rollout.ts';
import { attempt, readable } from '../core/verdicts.ts';

interface Backend {
  readonly serviceName?: string;
  readonly weight?: number;
}

interface Rule {
  readonly name?: string;
  readonly priority?: number;
  readonly match?: { readonly exprs?: readonly object[] };
  readonly backends?: readonly Backend[];
}

interface ApisixRoute extends KubeObject {
  readonly spec?: { readonly http?: readonly Rule[]; readonly stream?: unknown };
}

interface WeightedRule {
  readonly rule: Rule;
  readonly stable: Backend;
  readonly canary: Backend;
}

const APISIX_ROUTES = defineResource('apisix.apache.org/v2', 'apisixroutes', 'ApisixRoute');
const NAME_PATH = ['apisix', 'route', 'name'];
const DEFAULT_WEIGHT = 100;

export const apisix: Router = {
  path: 'apisix',
  inUse: (routing) => routing.apisix != null,
  check: (routed) => checkNotEmpty(NAME_PATH, routeName(routed), 'ApisixRoute'),
  needs: (routed) => [routeName(routed), ...routed.managedNames].map((name) => named(routed, name)),

  observe: (routed) => [
    { routes: routed.managedNames.filter((name) => ownedCopy(routed, name) !== undefined) },
    ...readable(() => weightedRules(routed, userRoute(routed))).map(({ stable, canary }) => {
      const weight = canary.weight ?? DEFAULT_WEIGHT;
      return { canaryWeights: [canaryShare(weight, weight + (stable.weight ?? DEFAULT_WEIGHT), routed.maxWeight)] };
    }),
  ],

  plan: (request) => [
    ...attempt(NAME_PATH, () => planWeights(request)),
    ...[...new Set(request.managedNames)].flatMap((name) => attempt(NAME_PATH, () => planHeaderRoute(request, name))),
  ],
};

const routeName = ({ routing }: RoutedRollout): string => routing.apisix?.route?.name ?? '';
const userRoute = (routed: RoutedRollout): ApisixRoute => mustFind(routed.world, named(routed, routeName(routed)));

function named({ namespace }: RoutedRollout, name: string): Need {
  return { resource: APISIX_ROUTES, namespace, name, byNameOnly: true };
}

function ownedCopy(routed: RoutedRollout, name: string): ApisixRoute | undefined {
  const copy = find<ApisixRoute>(routed.world, named(routed, name));
  return copy && isControlledBy(copy, routed.rollout) ? copy : undefined;
}

function weightedRules(routed: RoutedRollout, route: ApisixRoute): WeightedRule[] {
  const names = routed.routing.apisix?.route?.rules;
  const services = namedServices(routed);
  const where = `ApisixRoute "${route.metadata.name}"`;
  return [...new Set(names?.length ? names : [route.metadata.name])].map((name) => {
    const rule = route.spec?.http?.find((it) => it.name === name);
    if (!rule) throw new RouteFault(`${where}: Apisix http route rule ${name} not found`);
    const backendOf = (service: string): Backend => {
      const backend = rule.backends?.find(({ serviceName }) => serviceName === service);
      if (backend) return backend;
      throw new RouteFault(`${where}: apisix route ${service} backend was not found in rule ${name}`);
    };
    return { rule, canary: backendOf(services.canary), stable: backendOf(services.stable) };
  });
}

function planWeights(request: RouteRequest): RouteResult {
  const live = userRoute(request);
  const weighted = weightedRules(request, live);
  const { weight } = request.split.canary;
  const http = live.spec?.http?.map((rule) => {
    const ours = weighted.find((it) => it.rule === rule);
    if (!ours) return rule;
    const backends = rule.backends?.map((backend) => {
      if (backend === ours.canary) return { ...backend, weight };
      return backend === ours.stable ? { ...backend, weight: request.maxWeight - weight } : backend;
    });
    return { ...rule, backends };
  });
  const wanted = { ...live, spec: { ...live.spec, http } };
  return { writes: update(APISIX_ROUTES, live, wanted) };
}

function planHeaderRoute(request: RouteRequest, name: string): RouteResult {
  const route = headerRoutes(request).find((it) => it.name === name);
  const live = ownedCopy(request, name);
  if (!route) return live ? { writes: remove(APISIX_ROUTES, live) } : {};
  if (!live && find(request.world, named(request, name))) {
    throw new RouteFault(`duplicate ApisixRoute [${name}] already exists`);
  }

  // Only our rules are copied: a second copy of another rule would compete with its original.
  const source = userRoute(request);
  const http = weightedRules(request, source).map(({ rule, canary }) => ({
    ...rule,
    priority: (rule.priority ?? 0) + 1,
    match: { ...rule.match, exprs: [...(rule.match?.exprs ?? []), ...route.match.map(expressionOf)] },
    backends: [{ ...canary, weight: 100 }],
  }));
  const spec = { ...source.spec, stream: undefined, http };
  const copy = { ...(live ?? ownedObject(request, APISIX_ROUTES, name)), spec };
  return { writes: live ? update(APISIX_ROUTES, live, copy) : create(APISIX_ROUTES, copy) };
}

function expressionOf({ headerName, headerValue = {} }: HeaderMatch): object {
  const subject = { scope: 'Header', name: headerName };
  if (headerValue.exact) return { subject, op: 'Equal', value: headerValue.exact };
  return { subject, op: 'RegexMatch', value: headerValue.regex || `^${prefixPattern(headerValue.prefix ?? '')}` };
}
