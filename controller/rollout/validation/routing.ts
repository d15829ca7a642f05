// Which traffic features a canary may use with the routers that it has.
import { SESSION_AFFINITY } from '../../api/keys.ts';
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import type { CanaryStep, CanaryStrategy, Rollout } from '../../api/types.ts';
import { GATEWAY_PLUGIN } from '../../traffic/routers/gateway/settings.ts';
import { goRouterNames } from '../../traffic/routers/plugin.ts';
import { pluginNameProblems } from '../../validation/plugin-name.ts';
import { CANARY, caution, refusal, repeatedAt, stricter } from '../../validation/rule.ts';
import { didYouMean, showValue } from '../../validation/suggest.ts';

type Routing = NonNullable<CanaryStrategy['trafficRouting']>;

const ROUTING: Path = [...CANARY, 'trafficRouting'];

/** One router that has a feature is enough; the others ignore it. */
const ROUTERS_WITH = {
  headerRoute: ['istio', 'alb', 'apisix', 'plugins'],
  mirrorRoute: ['istio', 'plugins'],
  experimentWeight: ['istio', 'alb', 'smi', 'plugins'],
  maxTrafficWeight: ['nginx', 'plugins'],
  sessionAffinity: ['istio', 'nginx', 'traefik', 'gateway'],
  pingPong: ['istio', 'alb', 'plugins'],
} as const;

const ALWAYS_BY_SERVICE = ['nginx', 'smi', 'ambassador', 'traefik', 'apisix'] as const;

export function routersOffer(routing: Routing | undefined, feature: keyof typeof ROUTERS_WITH): boolean {
  return ROUTERS_WITH[feature].some((router) => hasRouter(routing, router));
}

function hasRouter(routing: Routing | undefined, router: keyof Routing | 'gateway'): boolean {
  if (router === 'gateway') return Object.hasOwn(routing?.plugins ?? {}, GATEWAY_PLUGIN);
  return router === 'plugins' ? Object.keys(routing?.plugins ?? {}).length > 0 : routing?.[router] != null;
}

export function* routingProblems(canary: CanaryStrategy): Generator<Problem> {
  yield* pingPongProblems(canary);
  const routing = canary.trafficRouting;
  if (routing == null) {
    yield* unroutedProblems(canary);
    return;
  }

  yield* missingServices(canary, routing);
  if (routing.nginx != null) {
    const message = 'ingress-nginx was retired in March 2026, and gets no more security fixes';
    yield caution(
      'RetiredRouter',
      [...ROUTING, 'nginx'],
      message,
      'move to Gateway API, or serve these Ingresses with Traefik',
    );
  }
  yield* pluginProblems(routing);
  if (canary.dynamicStableScale && canary.scaleDownDelaySeconds != null) {
    const message = 'Canary dynamicStableScale cannot be used with scaleDownDelaySeconds';
    yield refusal('Conflict', [...CANARY, 'dynamicStableScale'], message, 'remove one of the two');
  }

  const maxWeight = [...ROUTING, 'maxTrafficWeight'];
  if (routing.maxTrafficWeight != null && !routersOffer(routing, 'maxTrafficWeight')) {
    const message = 'Canary maxTrafficWeight in traffic routing only supported in Nginx and Plugins';
    yield refusal('RouterLacksFeature', maxWeight, message, 'remove it, and write weights out of 100');
  } else if ((routing.maxTrafficWeight ?? 1) < 1) {
    const message = `must be greater than 0, found ${routing.maxTrafficWeight}`;
    yield stricter('OutOfRange', maxWeight, message, 'write the weight that stands for all traffic, such as 1000');
  }

  const names = (routing.managedRoutes ?? []).map((route) => route.name);
  for (const index of repeatedAt(names)) {
    const path = [...ROUTING, 'managedRoutes', index, 'name'];
    yield stricter('Duplicate', path, `route ${showValue(names[index])} is listed twice`, 'list it once');
  }
}

export function* affinityProblems({ metadata, spec }: Rollout): Generator<Problem> {
  const value = metadata.annotations?.[SESSION_AFFINITY] ?? 'off';
  const path = ['metadata', 'annotations', SESSION_AFFINITY];
  if (value === 'off') return;
  if (value !== 'cookie') {
    yield stricter(
      'InvalidSetting',
      path,
      `${showValue(value)} is not a value of this setting`,
      'write one of: cookie, off',
    );
  } else if (!routersOffer(spec.strategy?.canary?.trafficRouting, 'sessionAffinity')) {
    const hint = 'remove it, or use one of these routers. ALB has `stickinessConfig`';
    yield stricter('RouterLacksFeature', path, 'session affinity needs Gateway API, Istio, NGINX or Traefik', hint);
  }
}

function* pluginProblems(routing: Routing): Generator<Problem> {
  for (const name of goRouterNames(routing)) {
    const path = [...ROUTING, 'plugins', name];
    yield* pluginNameProblems(name, path);
    const hint = didYouMean(name, [GATEWAY_PLUGIN]);
    if (hint !== undefined) yield caution('Ambiguous', path, `${showValue(name)} is taken for a Go plugin`, hint);
  }
}

function* missingServices(canary: CanaryStrategy, routing: Routing): Generator<Problem> {
  const pingPong = canary.pingPong != null;
  const needed =
    ALWAYS_BY_SERVICE.some((router) => hasRouter(routing, router)) ||
    (!pingPong && (routing.alb != null || (routing.istio != null && routing.istio.destinationRule == null)));
  // A Go plugin may do without Services, and pick pods by their hash.
  const namesOne = Boolean(canary.stableService || canary.canaryService);
  const hasGateway = hasRouter(routing, 'gateway');
  if (!needed && (pingPong || !(hasGateway || (namesOne && hasRouter(routing, 'plugins'))))) return;

  // Argo Rollouts cannot know what a plugin needs, and finds out only when it shifts traffic.
  const report = needed ? refusal : stricter;
  for (const key of ['stableService', 'canaryService'] as const) {
    if (canary[key]) continue;
    const message = 'Canary service and Stable service must to be set to use Traffic Routing';
    yield report('MissingField', [...CANARY, key], message, `add \`${key}\` with the name of a Service`);
  }
}

function* unroutedProblems(canary: CanaryStrategy): Generator<Problem> {
  const hint = 'remove it, or add `trafficRouting`';
  if (canary.scaleDownDelaySeconds != null) {
    const message = 'Canary scaleDownDelaySeconds can only be used with traffic routing';
    yield refusal('NeedsRouter', [...CANARY, 'scaleDownDelaySeconds'], message, hint);
  }
  if (canary.dynamicStableScale) {
    const message = 'Canary dynamicStableScale can only be used with traffic routing';
    yield refusal('NeedsRouter', [...CANARY, 'dynamicStableScale'], message, hint);
  }
  for (const key of ['abortScaleDownDelaySeconds', 'minPodsPerReplicaSet'] as const) {
    if (canary[key] == null) continue;
    yield caution('NoEffect', [...CANARY, key], 'this does nothing without traffic routing', hint);
  }
}

function* pingPongProblems({ pingPong, trafficRouting: routing }: CanaryStrategy): Generator<Problem> {
  if (pingPong == null) return;
  for (const key of ['pingService', 'pongService'] as const) {
    if (pingPong[key]) continue;
    const message = 'Ping service and Pong service must to be set to use Ping-Pong feature';
    yield refusal('MissingField', [...CANARY, 'pingPong', key], message, `add \`${key}\` with the name of a Service`);
  }
  if (routing != null && !routersOffer(routing, 'pingPong')) {
    const message = 'Ping-pong feature works with the ALB, Istio, and plugin-based traffic routers only';
    const hint = 'use `stableService` and `canaryService` instead';
    yield refusal('RouterLacksFeature', [...CANARY, 'pingPong'], message, hint);
  }
  if (routing?.alb != null && !routing.alb.rootService) {
    const message = 'Root service field is required for the configuration with ALB and ping-pong feature enabled';
    yield refusal('MissingField', [...ROUTING, 'alb', 'rootService'], message, "name the Ingress's backend Service");
  }
}

export function* routeStepProblems(step: CanaryStep, path: Path, routing: Routing | undefined): Generator<Problem> {
  const { setHeaderRoute: header, setMirrorRoute: mirror } = step;
  const otherwise = 'remove the step, or use one of these routers';
  if (header != null) {
    const at = [...path, 'setHeaderRoute'];
    if (routersOffer(routing, 'headerRoute')) yield* routeNameProblems(header.name, at, routing);
    else {
      const message = 'SetHeaderRoute requires TrafficRouting, supports Istio and ALB and Apisix';
      yield refusal('RouterLacksFeature', at, message, `${otherwise} or Gateway API`);
    }
    for (const [index, { headerValue }] of (header.match ?? []).entries()) {
      const valuePath = [...at, 'match', index, 'headerValue'];
      if (routing?.alb != null && (headerValue?.prefix || headerValue?.regex)) {
        const message = "SetHeaderRoute match value invalid. ALB supports 'exact' value only";
        yield refusal('RouterLacksFeature', valuePath, message, 'write `exact`');
      } else yield* stringMatchProblems(headerValue, valuePath);
    }
  }

  if (mirror != null) {
    const at = [...path, 'setMirrorRoute'];
    if (routersOffer(routing, 'mirrorRoute')) yield* routeNameProblems(mirror.name, at, routing);
    else {
      const message = 'SetMirrorRoute requires TrafficRouting, supports Istio and Plugins';
      yield refusal('RouterLacksFeature', at, message, otherwise);
    }
    if (routing?.istio == null && hasRouter(routing, 'plugins') && goRouterNames(routing).length === 0) {
      yield caution('NoEffect', at, 'the Gateway API router does not mirror, so this step does nothing', 'remove it');
    }
    for (const [index, match] of (mirror.match ?? []).entries()) {
      for (const key of ['method', 'path'] as const) {
        if (match[key] != null) yield* stringMatchProblems(match[key], [...at, 'match', index, key]);
      }
      for (const [name, value] of Object.entries(match.headers ?? {})) {
        yield* stringMatchProblems(value, [...at, 'match', index, 'headers', name], stricter);
      }
    }
    const percentage = mirror.percentage ?? 100;
    if (percentage < 0 || percentage > 100) {
      yield stricter('OutOfRange', [...at, 'percentage'], `${percentage} is not a percentage`, 'write 0 to 100');
    }
  }
}

function* routeNameProblems(name: string | undefined, path: Path, routing: Routing | undefined): Generator<Problem> {
  const listed = routing?.managedRoutes;
  if (listed?.some((route) => route.name === name)) return;
  const message =
    listed == null
      ? "Rollout has missing field 'spec.strategy.canary.trafficRouting.managedRoutes'"
      : 'Steps define a route that does not exist in spec.strategy.canary.trafficRouting.managedRoutes';
  const hint =
    didYouMean(name ?? '', listed?.map((route) => route.name ?? '') ?? []) ?? 'list the name under `managedRoutes`';
  yield refusal('UnknownRoute', [...path, 'name'], `${message}, for route ${showValue(name ?? '')}`, hint);
}

function* stringMatchProblems(
  match: { readonly exact?: string; readonly prefix?: string; readonly regex?: string } | undefined,
  path: Path,
  report = refusal,
): Generator<Problem> {
  const set = (['exact', 'regex', 'prefix'] as const).filter((key) => match?.[key]);
  if (set.length === 0) {
    const message = 'StringMatch value missed, match value must have one of the following: exact, regex, prefix';
    yield report('MissingField', path, message, 'add one, with a value that is not empty');
  } else if (set.length > 1) {
    const message = 'StringMatch match value must have exactly one of the following: exact, regex, prefix';
    yield report('Conflict', path, `${message}; found ${set.join(' and ')}`, 'keep one');
  }
}
