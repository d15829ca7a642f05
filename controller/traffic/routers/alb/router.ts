// AWS Application Load Balancer: the weights are an action in an annotation of the user's Ingress.
import { normal } from '../../../api/plan.ts';
import { noted, withAdditions } from '../../core/additions.ts';
import type { RouteResult, RouteRequest, Router, RoutedRollout } from '../../core/definition.ts';
import { headerRoutes, type HeaderRoute } from '../../core/header-match.ts';
import {
  INGRESSES,
  ingressNamed,
  pathsOf,
  rulesUsing,
  serviceOf,
  withPaths,
  type Ingress,
  type IngressPath,
} from '../../core/ingress.ts';
import { mustFind, placeAhead, update, withMetadata } from '../../core/objects.ts';
import { canaryShare, pingPongServices } from '../../core/routed-rollout.ts';
import type { ObservedTraffic, Split } from '../../core/router.ts';
import { attempt, readable } from '../../core/verdicts.ts';
import { forwardAction, headerRouteNames, managedKeys, readForward, saysTheSame, withManagedKeys } from './actions.ts';
import {
  annotationKey,
  checkSettings,
  ingressesOf,
  rootService,
  stickySeconds,
  targetOf,
  targetsOf,
} from './settings.ts';
import { verifyWeights } from './verify-weights.ts';

const verifies = (request: RouteRequest): boolean => request.world.options.awsVerifyTargetGroup;

export const alb: Router = {
  path: 'alb',
  inUse: (routing) => routing.alb != null,
  check: checkSettings,
  needs: (routed) => ingressesOf(routed).map(({ value }) => ingressNamed(routed, value)),
  claims: (routed) =>
    ingressesOf(routed).flatMap(({ value, path }) =>
      [rootService(routed), ...routed.managedNames].map((name) => ({
        what: `Action "${name}" of Ingress "${value}"`,
        path,
      })),
    ),
  observe: (routed) => ingressesOf(routed).flatMap(({ value }) => readable(() => observeIngress(routed, value))),
  verifies,

  plan(request) {
    const results = ingressesOf(request).flatMap(({ value, path }) => attempt(path, () => planIngress(request, value)));
    const albs = results.flatMap(({ status }) => status?.alb ?? []);
    const rest = results.map(({ status: _status, ...outcome }) => outcome);
    return albs.length === results.length ? [{ status: { alb: albs[0], albs } }, ...rest] : rest;
  },
};

/** The managed routes in the spec, and those that are still in the Ingress although the spec has dropped them. */
function routeNames(routed: RoutedRollout, ingress: Ingress): string[] {
  const written = headerRouteNames(managedKeys(ingress).get(routed.rollout.metadata.name) ?? []);
  return [...new Set([...routed.managedNames, ...written])].filter((name) => name !== rootService(routed));
}

function observeIngress(routed: RoutedRollout, name: string): ObservedTraffic {
  const ingress = mustFind<Ingress>(routed.world, ingressNamed(routed, name));
  const actionOf = (key: string): string | undefined =>
    ingress.metadata.annotations?.[annotationKey(routed, 'actions', key)];
  const { targets } = readForward(actionOf(rootService(routed)));
  const canary = targets.find(({ service }) => service === pingPongServices(routed).canary)?.weight ?? 0;
  const total = targets.reduce((sum, { weight }) => sum + weight, 0);
  return {
    canaryWeights: [canaryShare(canary, total, routed.maxWeight)],
    routes: routeNames(routed, ingress).filter((route) => actionOf(route) !== undefined),
  };
}

function planIngress(request: RouteRequest, name: string): RouteResult {
  const live = mustFind<Ingress>(request.world, ingressNamed(request, name));
  const routes = headerRoutes(request);
  const wanted = withAnnotations(request, withHeaderPaths(request, live, routes), routes);
  const message = `Updating Ingress \`${name}\` to desiredWeight '${request.split.canary.weight}'`;
  const writes = update(INGRESSES, live, wanted, normal('PatchingALBIngress', message));
  return writes.length === 0 && request.verify && verifies(request) ? verifyWeights(request, live) : { writes };
}

function withAnnotations(request: RouteRequest, ingress: Ingress, routes: readonly HeaderRoute[]): Ingress {
  const rootKey = annotationKey(request, 'actions', rootService(request));
  const { action, replaced } = rootAction(request, ingress, ingress.metadata.annotations?.[rootKey]);
  const toCanary = forwardAction([targetOf(request, pingPongServices(request).canary, 100)], stickySeconds(request));
  const written = new Map([[rootKey, action]]);
  for (const route of routes) {
    written.set(annotationKey(request, 'actions', route.name), toCanary);
    written.set(annotationKey(request, 'conditions', route.name), conditionsOf(route));
  }

  const cleared = routeNames(request, ingress).flatMap((name) => [
    [annotationKey(request, 'actions', name), undefined] as const,
    [annotationKey(request, 'conditions', name), undefined] as const,
  ]);
  const annotated = withMetadata(ingress, 'annotations', Object.fromEntries([...cleared, ...written]));
  return withManagedKeys(withAdditions(request, annotated, { replaced }), request.rollout.metadata.name, [
    ...written.keys(),
  ]);
}

/** An action that the user wrote is saved during an update, and restored exactly afterwards. */
function rootAction(request: RouteRequest, ingress: Ingress, live = ''): { action: string; replaced: string[] } {
  const actionFor = (split: Split): string => forwardAction(targetsOf({ ...request, split }), stickySeconds(request));
  const { split, maxWeight } = request;
  const wanted = actionFor(split);
  const atRest = actionFor({
    ...split,
    stable: { ...split.stable, weight: maxWeight },
    canary: { weight: 0 },
    additional: [],
  });
  const users = [live, ...noted(request, ingress, 'replaced')].find(
    (text) => text !== atRest && saysTheSame(text, atRest),
  );
  if (users === undefined) return { action: wanted, replaced: [] };
  return wanted === atRest ? { action: users, replaced: [] } : { action: wanted, replaced: [users] };
}

/** The values of one header are alternatives. Different headers must all match. */
function conditionsOf({ match }: HeaderRoute): string {
  return JSON.stringify(
    [...new Set(match.map(({ headerName }) => headerName))].map((httpHeaderName) => {
      const tests = match.filter(({ headerName }) => headerName === httpHeaderName);
      const values = tests.map(({ headerValue }) => headerValue?.exact ?? '');
      return { field: 'http-header', httpHeaderConfig: { httpHeaderName, values } };
    }),
  );
}

/** Only rules that lead to the root Service get the paths: other hosts belong to other applications. */
function withHeaderPaths(request: RouteRequest, ingress: Ingress, routes: readonly HeaderRoute[]): Ingress {
  const root = rootService(request);
  const ours = rulesUsing(ingress, root);
  const names = routeNames(request, ingress);
  const isManaged = (path: IngressPath): boolean => names.includes(serviceOf(path) ?? '');
  const wanted = routes.map(({ name }) => ({
    path: '/*',
    pathType: 'ImplementationSpecific',
    backend: { service: { name, port: { name: 'use-annotation' } } },
  }));
  const rules = ingress.spec?.rules?.map((rule) => {
    const ahead = ours.includes(rule) ? wanted : [];
    const paths = placeAhead(pathsOf(rule), ahead, isManaged, (path) => serviceOf(path) === root);
    return rule.http ? withPaths(rule, paths) : rule;
  });
  return { ...ingress, spec: { ...ingress.spec, rules } };
}
