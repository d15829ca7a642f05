// A VirtualService with a split's weights, header routes and mirror routes in it.
import { addedServices, noted, withAdditions } from '../../core/additions.ts';
import { RouteFault, type RouteRequest, type RouteResult, type RoutedRollout } from '../../core/definition.ts';
import { experimentPorts, type ExperimentPorts } from '../../core/experiment-ports.ts';
import { canaryShare } from '../../core/routed-rollout.ts';
import type { ObservedTraffic } from '../../core/router.ts';
import { affinityOf, sharesOf, type Affinity, type Shares } from '../../core/session-affinity.ts';
import { rejected, worstOf } from '../../core/verdicts.ts';
import { routesAhead, withCookie } from './added-routes.ts';
import {
  chooseRoutes,
  isAdded,
  managedNameOf,
  SECTIONS,
  shortHost,
  type ChosenRoute,
  type IstioRoute,
  type ServiceView,
  type VirtualService,
  type VirtualServiceChoice,
  type WeightedDestination,
} from './virtual-service.ts';

const totalOf = (entries: readonly WeightedDestination[]): number =>
  entries.reduce((sum, { weight = 0 }) => sum + weight, 0);

export function observeRoutes(routed: RoutedRollout, choice: VirtualServiceChoice, view: ServiceView): ObservedTraffic {
  const { maxWeight } = routed;
  return {
    canaryWeights: chooseRoutes(routed, choice, view).map(({ route, stable, canary: { weight = 0 } }) => {
      const total = totalOf(route.route ?? []);
      // Other destinations keep their share, so the canary may have less than its weight, and yet all that is ours.
      const capped = Number(noted(routed, view.live, 'capped')[0]);
      if (!stable.weight && weight > 0 && weight < capped && total === maxWeight) return Math.min(capped, maxWeight);
      // Argo Rollouts lets the total exceed `maxWeight` instead.
      return canaryShare(weight, stable.weight ? total : Math.min(total, maxWeight), maxWeight);
    }),
    routes: [...new Set((view.live.spec?.http ?? []).flatMap((route) => managedNameOf(routed, view, route) ?? []))],
  };
}

type Edit = Pick<RouteResult, 'verdict' | 'questions'> & { readonly wanted: VirtualService };

/** The weights are written even where the further routes cannot be. */
export function withSplit(request: RouteRequest, choice: VirtualServiceChoice, view: ServiceView): Edit {
  const chosen = chooseRoutes(request, choice, view);
  try {
    return edit(request, view, chosen, affinityOf(request, view.live));
  } catch (error) {
    if (!(error instanceof RouteFault)) throw error;
    const plain = edit({ ...request, split: { ...request.split, routes: [] } }, view, chosen, undefined);
    return { ...plain, verdict: rejected(`VirtualService "${view.live.metadata.name}": ${error.message}`) };
  }
}

function edit(
  request: RouteRequest,
  view: ServiceView,
  chosen: readonly ChosenRoute[],
  affinity: Affinity | undefined,
): Edit {
  const { live } = view;
  const edits = chosen.map((it) => {
    const isHttp = it.section === 'http';
    const ports = experimentPorts(request, shortHost(it.canary), it.canary.destination?.port?.number);
    const weigh = (shares = sharesOf(request)): IstioRoute => ({
      ...it.route,
      route: destinationsOf(request, view, it, { ports, shares, affinity: isHttp ? affinity : undefined }),
    });
    const ahead = isHttp ? routesAhead(it, request.split.routes, affinity, weigh) : [];
    return { ...it, ports, ahead, weighted: weigh() };
  });
  const http = edits.filter(({ section }) => section === 'http');
  const written = new Set(http.flatMap(({ ahead }) => ahead.map(({ name }) => name)));
  const routes = request.split.routes.map(({ name }) => name).filter((name) => written.has(name));
  const spec = { ...live.spec };
  for (const section of SECTIONS) {
    spec[section] &&= spec[section].flatMap((route) => {
      const edited = edits.find((it) => it.route === route);
      if (edited) return [...edited.ahead, edited.weighted];
      return section === 'http' && isAdded(request, view, route) ? [] : [route];
    });
  }

  const { weight } = request.split.canary;
  const isCapped = ({ destination, weight: written = 0 }: WeightedDestination): boolean =>
    view.nameOf(destination) === view.canary && written < weight;
  const wanted = withAdditions(
    request,
    { ...live, spec },
    {
      services: edits[0]?.ports.experiments.map(({ serviceName }) => serviceName) ?? [],
      routes,
      capped: edits.some(({ weighted }) => weighted.route?.some(isCapped)) ? [String(weight)] : [],
      leadTo: routes.length > 0 ? [view.canary] : [],
      affinity: (http.length > 0 && affinity?.record) || [],
    },
  );
  return {
    wanted,
    questions: edits.flatMap(({ ports }) => ports.questions),
    verdict: worstOf(edits.map(({ ports }) => ports.verdict)),
  };
}

interface Weighing {
  readonly ports: ExperimentPorts;
  readonly shares: Shares;
  readonly affinity?: Affinity;
}

function destinationsOf(
  request: RouteRequest,
  view: ServiceView,
  { route, stable, canary }: ChosenRoute,
  { ports, shares, affinity }: Weighing,
): WeightedDestination[] {
  const entries = route.route ?? [];
  const isOf = (service: string, { destination }: WeightedDestination): boolean =>
    view.serviceOf(destination) === service || view.subsetOf(destination) === service;
  // A short host is looked up in the VirtualService's namespace, so an experiment's host is qualified as stable's is.
  const domain = stable.destination?.host?.slice(shortHost(stable).length) ?? '';
  const experiments = [...ports.experiments]
    .sort((a, b) => (a.serviceName < b.serviceName ? -1 : 1))
    .flatMap(({ serviceName, podTemplateHash, port, isBehindUsers, ...experiment }) => {
      const weight = shares.ofExperiment(experiment.weight);
      const present = entries.find((entry) => isOf(serviceName, entry));
      if (port === undefined) return present ? [{ ...present, weight }] : [];
      // As a subset of the user's host, it has the DestinationRule's `trafficPolicy`.
      const destination =
        view.bySubsets && isBehindUsers && podTemplateHash
          ? { ...canary.destination, subset: serviceName }
          : { host: serviceName + domain, port: { number: port } };
      return [{ ...present, destination, weight }];
    });

  const added = [...addedServices(request, view.live), ...ports.experiments.map(({ serviceName }) => serviceName)];
  const kept = entries.filter((entry) => !added.some((service) => isOf(service, entry)));
  const others = totalOf([...kept.filter((entry) => entry !== stable && entry !== canary), ...experiments]);
  const changed = (entry: WeightedDestination, weight: number, cookie?: string): WeightedDestination =>
    withCookie(weight === (entry.weight ?? 0) ? entry : { ...entry, weight }, cookie);
  const room = request.maxWeight - others;
  const share = room > 0 ? Math.min(shares.canary, room) : shares.canary;
  const reweighted = kept.map((entry) => {
    if (entry === canary) return changed(entry, share, affinity?.setCookie.canary);
    const rest = Math.max(0, room - share);
    return entry === stable ? changed(entry, rest, affinity?.setCookie.stable) : entry;
  });
  return [...reweighted, ...experiments];
}
