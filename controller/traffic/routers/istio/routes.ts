// A VirtualService with a split's weights, header routes and mirror routes in it.
import { managedRouteNames, withAdditions } from '../../core/additions.ts';
import type { RouteRequest, RoutedRollout } from '../../core/definition.ts';
import { placeAhead } from '../../core/objects.ts';
import { canaryShare, experimentServices } from '../../core/routed-rollout.ts';
import type { ManagedRoute, ObservedTraffic } from '../../core/router.ts';
import {
  addedDestinations,
  chooseRoutes,
  SECTIONS,
  shortHost,
  type ChosenRoute,
  type IstioRoute,
  type VirtualService,
  type VirtualServiceChoice,
  type WeightedDestination,
} from './virtual-service.ts';

const totalOf = (entries: readonly WeightedDestination[]): number =>
  entries.reduce((sum, { weight = 0 }) => sum + weight, 0);

export function observeRoutes(
  routed: RoutedRollout,
  choice: VirtualServiceChoice,
  live: VirtualService,
): ObservedTraffic {
  const { maxWeight } = routed;
  const managed = managedRouteNames(routed, live);
  return {
    canaryWeights: chooseRoutes(routed, choice, live).map(({ route, stable, canary: { weight = 0 } }) => {
      // The user's other destinations keep their weight even when stable is at 0, so the total can exceed `maxWeight`.
      const total = totalOf(route.route ?? []);
      return canaryShare(weight, stable.weight ? total : Math.min(total, maxWeight), maxWeight);
    }),
    routes: (live.spec?.http ?? []).flatMap(({ name = '' }) => (managed.includes(name) ? [name] : [])),
  };
}

export function withSplit(request: RouteRequest, choice: VirtualServiceChoice, live: VirtualService): VirtualService {
  const chosen = chooseRoutes(request, choice, live);
  const weighted = new Map(chosen.map((it) => [it.route, { ...it.route, route: destinationsOf(request, live, it) }]));
  const spec = { ...live.spec };
  for (const section of SECTIONS) spec[section] &&= spec[section].map((route) => weighted.get(route) ?? route);

  const main = chosen.find(({ section }) => section === 'http');
  const ahead = main ? request.split.routes.flatMap((it) => managedRoute(it, main, weighted.get(main.route))) : [];
  const managed = managedRouteNames(request, live);
  const isManaged = ({ name = '' }: IstioRoute): boolean => managed.includes(name);
  const results = new Set<IstioRoute>(weighted.values());
  spec.http &&= placeAhead(spec.http, ahead, isManaged, (route) => results.has(route));

  return withAdditions(
    request,
    { ...live, spec },
    {
      services: experimentServices(request).map(({ serviceName }) => serviceName),
      routes: ahead.flatMap(({ name }) => name ?? []),
    },
  );
}

function destinationsOf(request: RouteRequest, live: VirtualService, chosen: ChosenRoute): WeightedDestination[] {
  const { route, stable, canary } = chosen;
  const entries = route.route ?? [];
  // A short host is looked up in the VirtualService's namespace, so an experiment's host is qualified as stable's is.
  const domain = stable.destination?.host?.slice(shortHost(stable).length) ?? '';
  const experiments = experimentServices(request)
    .sort((a, b) => (a.serviceName < b.serviceName ? -1 : 1))
    .map(({ serviceName, weight }) => {
      const present = entries.find((entry) => shortHost(entry) === serviceName);
      return { destination: { host: serviceName + domain }, ...present, weight };
    });

  const stale = addedDestinations(request, live, route);
  const kept = entries.filter(
    (entry) => !stale.includes(entry) && !experiments.some((it) => shortHost(it) === shortHost(entry)),
  );
  const others = totalOf(kept.filter((entry) => entry !== stable && entry !== canary));
  const weights = new Map([
    [canary, request.split.canary.weight],
    [stable, Math.max(0, request.split.stable.weight - others)],
  ]);
  const reweighted = kept.map((entry) => {
    const weight = weights.get(entry);
    return weight === undefined || weight === (entry.weight ?? 0) ? entry : { ...entry, weight };
  });
  return [...reweighted, ...experiments];
}

function managedRoute(wanted: ManagedRoute, main: ChosenRoute, weighted: IstioRoute | undefined): IstioRoute[] {
  const { name } = wanted;
  const port = main.canary.destination?.port ?? main.route.route?.[0]?.destination?.port;
  const canary = { ...main.canary.destination, port };
  const route =
    'header' in wanted
      ? {
          name,
          match: wanted.header.match?.map(({ headerName, headerValue }) => ({
            headers: { [headerName]: headerValue },
          })),
          route: [{ destination: canary, weight: 100 }],
        }
      : {
          name,
          match: wanted.mirror.match?.map(({ method, path, headers }) => ({ method, uri: path, headers })),
          route: weighted?.route,
          mirror: canary,
          mirrorPercentage: { value: wanted.mirror.percentage ?? 100 },
        };
  return route.match?.length ? [route as IstioRoute] : [];
}
