// Apache APISIX: weights in the user's ApisixRoute, and one more ApisixRoute for each header route.
import type { KubeObject } from '../../api/objects.ts';
import { defineResource } from '../../api/resources.ts';
import { asObjectName } from '../../validation/derived-names.ts';
import {
  RouteFault,
  type Need,
  type RouteResult,
  type RouteRequest,
  type Router,
  type RoutedRollout,
} from '../core/definition.ts';
import { headerRoutes, prefixPattern, type HeaderMatch } from '../core/header-match.ts';
import { asOwned, create, find, isFromManifest, mustFind, ownedObject, remove, update } from '../core/objects.ts';
import { pairWeights } from '../core/pair-weights.ts';
import { canaryShare, checkNotEmpty, namedServices } from '../core/routed-rollout.ts';
import { attempt, readable } from '../core/verdicts.ts';

interface Backend {
  readonly serviceName?: string;
  readonly weight?: number;
}

interface Rule {
  readonly name?: string;
  readonly priority?: number;
  readonly match?: {
    readonly hosts?: readonly string[];
    readonly paths?: readonly string[];
    readonly exprs?: readonly object[];
  };
  readonly backends?: readonly Backend[];
  /** ApisixUpstreams, which share the rule's requests with its backends. */
  readonly upstreams?: readonly Backend[];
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
const weightOf = (backend: Backend): number => backend.weight ?? 100;

export const apisix: Router = {
  path: 'apisix',
  inUse: (routing) => routing.apisix != null,
  check: (routed) => checkNotEmpty(NAME_PATH, routeName(routed), 'ApisixRoute'),
  needs: (routed) => [routeName(routed), ...routed.managedNames.map(asObjectName)].map((name) => named(routed, name)),

  observe: (routed) => [
    { routes: routed.managedNames.filter((name) => ownedCopy(routed, name) !== undefined) },
    ...readable(() => weightedRules(routed, userRoute(routed))).map(({ stable, canary }) => {
      return { canaryWeights: [canaryShare(weightOf(canary), weightOf(canary) + weightOf(stable), routed.maxWeight)] };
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
  const copy = findCopy(routed, name);
  return copy && asOwned(routed, copy, (orphan) => isOurWork(routed, orphan));
}

function findCopy(routed: RoutedRollout, name: string): ApisixRoute | undefined {
  return find(routed.world, named(routed, asObjectName(name)));
}

/** Each rule of a header route tests something, and leads to our canary alone. */
function isOurWork(routed: RoutedRollout, route: ApisixRoute): boolean {
  const isHeaderRule = ({ match, backends }: Rule): boolean =>
    !!match?.exprs?.length && backends?.length === 1 && backends[0]?.serviceName === namedServices(routed).canary;
  return !!route.spec?.http?.length && route.spec.http.every(isHeaderRule) && !isFromManifest(route);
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
  const http = live.spec?.http?.map((rule) => {
    const ours = weighted.find((it) => it.rule === rule);
    if (!ours) return rule;
    const { stable, canary } = ours;
    const others = [...(rule.backends ?? []), ...(rule.upstreams ?? [])].filter((it) => it !== stable && it !== canary);
    const present = { stable: weightOf(stable), canary: weightOf(canary), others: others.map(weightOf) };
    const weights = pairWeights(request, present, `ApisixRoute "${live.metadata.name}", rule ${rule.name}`);
    const weighed = (backend: Backend): Backend => {
      if (backend === canary) return { ...backend, weight: weights.canary };
      if (backend === stable) return { ...backend, weight: weights.stable };
      return weights.factor === 1 ? backend : { ...backend, weight: weightOf(backend) * weights.factor };
    };
    return { ...rule, backends: rule.backends?.map(weighed), upstreams: rule.upstreams?.map(weighed) };
  });
  const wanted = { ...live, spec: { ...live.spec, http } };
  return { writes: update(APISIX_ROUTES, live, wanted) };
}

function planHeaderRoute(request: RouteRequest, name: string): RouteResult {
  const route = headerRoutes(request).find((it) => it.name === name);
  const [live, owned] = [findCopy(request, name), ownedCopy(request, name)];
  if (!route) return owned ? { writes: remove(APISIX_ROUTES, owned) } : {};
  if (live && !owned) throw new RouteFault(`duplicate ApisixRoute [${name}] already exists`);

  // Only our rules are copied: a second copy of another rule would compete with its original.
  const source = userRoute(request);
  const weighted = weightedRules(request, source);
  checkPriorities(
    source,
    weighted.map(({ rule }) => rule),
  );
  const http = weighted.map(({ rule, canary }) => ({
    ...rule,
    upstreams: undefined,
    priority: (rule.priority ?? 0) + 1,
    match: { ...rule.match, exprs: [...(rule.match?.exprs ?? []), ...route.match.map(expressionOf)] },
    backends: [{ ...canary, weight: 100 }],
  }));
  const spec = { ...source.spec, stream: undefined, http };
  const copy = { ...(owned ?? ownedObject(request, APISIX_ROUTES, asObjectName(name))), spec };
  return { writes: live ? update(APISIX_ROUTES, live, copy) : create(APISIX_ROUTES, copy) };
}

/** Among rules for one path the highest priority wins, so a copy must stay below every rule that outranks its original. */
function checkPriorities(route: ApisixRoute, ours: readonly Rule[]): void {
  const overlap = (a: readonly string[] = [], b: readonly string[] = []): boolean =>
    a.length === 0 || b.length === 0 || a.some((it) => b.includes(it));
  for (const { name, priority = 0, match } of ours) {
    const rival = route.spec?.http?.find(
      (it) =>
        !ours.includes(it) &&
        it.priority === priority + 1 &&
        overlap(it.match?.paths, match?.paths) &&
        overlap(it.match?.hosts, match?.hosts),
    );
    if (!rival) continue;
    const found = `a header route for rule ${name} would take requests of rule ${rival.name}`;
    throw new RouteFault(
      `ApisixRoute "${route.metadata.name}": ${found}: give that a priority of ${priority + 2} or more`,
    );
  }
}

function expressionOf({ headerName, headerValue = {} }: HeaderMatch): object {
  const subject = { scope: 'Header', name: headerName };
  if (headerValue.exact) return { subject, op: 'Equal', value: headerValue.exact };
  return { subject, op: 'RegexMatch', value: headerValue.regex || `^${prefixPattern(headerValue.prefix ?? '')}` };
}
