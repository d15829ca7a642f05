// AWS Application Load Balancer: the weights are an action in an annotation of the user's Ingress.
import { normal } from '../../../api/plan.ts';
import { withAdditions } from '../../core/additions.ts';
import type { RouteResult, RouteRequest, Router, RoutedRollout } from '../../core/definition.ts';
import { experimentPorts } from '../../core/experiment-ports.ts';
import { headerRoutes } from '../../core/header-match.ts';
import { INGRESSES, ingressNamed, rulesUsing, type Ingress } from '../../core/ingress.ts';
import { mustFind, update, withMetadata } from '../../core/objects.ts';
import { canaryShare, pingPongServices } from '../../core/routed-rollout.ts';
import type { ObservedTraffic, TargetsPlan } from '../../core/router.ts';
import { attempt, readable, rejected, worstOf } from '../../core/verdicts.ts';
import { readForward, totalOf, withManagedKeys } from './actions.ts';
import { headerAnnotations, obstacleTo, routeNames, withHeaderPaths } from './header-routes.ts';
import { liveAction, ownServices, rootAction } from './root-action.ts';
import { annotationKey, checkSettings, ingressesOf, rootService } from './settings.ts';
import { verifyTargets } from './verify-targets.ts';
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
    const registration = canaryRegistration(request);
    const { split } = request;
    const waits = registration !== undefined && registration.verdict.kind !== 'inForce';
    const allowed = waits
      ? { ...request, verify: false, split: { ...split, canary: { ...split.canary, weight: 0 }, routes: [] } }
      : request;
    const results = ingressesOf(request).flatMap(({ value, path }) => attempt(path, () => planIngress(allowed, value)));
    const albs = results.flatMap(({ status }) => status?.alb ?? []);
    const rest = [...results.map(({ status: _status, ...outcome }) => outcome), registration ?? {}];
    return albs.length === ingressesOf(request).length ? [{ status: { alb: albs[0], albs } }, ...rest] : rest;
  },
};

/** Targets take time to register, and until then the canary's target group would answer 503. */
function canaryRegistration(request: RouteRequest): TargetsPlan | undefined {
  const { rollout, split, world, previous, now } = request;
  if (!verifies(request) || (split.canary.weight === 0 && split.routes.length === 0)) return undefined;
  const serves = alb
    .observe(request)
    .some(({ canaryWeights = [], routes = [] }) => canaryWeights.some(Boolean) || routes.length > 0);
  const [serviceName, { podTemplateHash }] = [pingPongServices(request).canary, split.canary];
  return serves ? undefined : verifyTargets({ rollout, serviceName, podTemplateHash, world, previous, now });
}

function observeIngress(routed: RoutedRollout, name: string): ObservedTraffic {
  const ingress = mustFind<Ingress>(routed.world, ingressNamed(routed, name));
  const own = ownServices(routed, ingress);
  const targets = readForward(liveAction(routed, ingress)).targets.filter(({ service }) => own.includes(service));
  const canary = targets.find(({ service }) => service === pingPongServices(routed).canary)?.weight ?? 0;
  return {
    canaryWeights: [canaryShare(canary, totalOf(targets), routed.maxWeight)],
    routes: routeNames(routed, ingress).filter((route) => liveAction(routed, ingress, route) !== undefined),
  };
}

function planIngress(request: RouteRequest, name: string): RouteResult[] {
  const live = mustFind<Ingress>(request.world, ingressNamed(request, name));
  rulesUsing(live, rootService(request));
  const ports = experimentPorts(request, pingPongServices(request).canary, request.routing.alb?.servicePort);
  const { action, additions } = rootAction(request, live, ports.experiments);
  // The weights are written even where a header route cannot be.
  const obstacles = headerRoutes(request).flatMap((route) => obstacleTo(request, live, route) ?? []);
  const routes = obstacles.length > 0 ? [] : headerRoutes(request);

  const rootKey = annotationKey(request, 'actions', rootService(request));
  const annotations = { [rootKey]: action, ...headerAnnotations(request, live, routes) };
  const annotated = withMetadata(withHeaderPaths(request, live, routes), 'annotations', annotations);
  const routeKeys = routes.flatMap((it) => [
    annotationKey(request, 'actions', it.name),
    annotationKey(request, 'conditions', it.name),
  ]);
  const recorded = withAdditions(request, annotated, additions);
  const wanted = withManagedKeys(recorded, request.rollout.metadata.name, [rootKey, ...routeKeys]);

  const message = `Updating Ingress \`${name}\` to desiredWeight '${request.split.canary.weight}'`;
  const writes = update(INGRESSES, live, wanted, normal('PatchingALBIngress', message));
  return [
    { writes, questions: ports.questions, verdict: worstOf([...obstacles.map(rejected), ports.verdict]) },
    ...(writes.length === 0 && request.verify && verifies(request) ? [verifyWeights(request, live)] : []),
  ];
}
