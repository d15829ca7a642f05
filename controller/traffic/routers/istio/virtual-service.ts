// Which routes of a VirtualService a Rollout weights, and which destinations in them are its own.
import type { KubeObject } from '../../../api/objects.ts';
import { addedServices, managedRouteNames } from '../../core/additions.ts';
import { RouteFault, type RoutedRollout, type TrafficRouting } from '../../core/definition.ts';
import { namedServices } from '../../core/routed-rollout.ts';

export type VirtualServiceChoice = NonNullable<NonNullable<TrafficRouting['istio']>['virtualService']>;

interface Address {
  readonly host?: string;
  readonly subset?: string;
  readonly port?: { readonly number?: number };
}

export interface WeightedDestination {
  readonly destination?: Address;
  readonly weight?: number;
}

export interface IstioRoute {
  readonly name?: string;
  readonly match?: readonly { readonly port?: number; readonly sniHosts?: readonly string[] }[];
  readonly route?: readonly WeightedDestination[];
}

export const SECTIONS = ['http', 'tls', 'tcp'] as const;
type Section = (typeof SECTIONS)[number];

export interface VirtualService extends KubeObject {
  readonly spec?: Partial<Record<Section, readonly IstioRoute[]>>;
}

export interface ChosenRoute {
  readonly section: Section;
  readonly route: IstioRoute;
  readonly stable: WeightedDestination;
  readonly canary: WeightedDestination;
}

export const shortHost = ({ destination }: WeightedDestination): string => destination?.host?.split('.')[0] ?? '';

/** The destinations that were added for an experiment. */
export function addedDestinations(
  routed: RoutedRollout,
  live: VirtualService,
  route: IstioRoute,
): WeightedDestination[] {
  const services = addedServices(routed, live);
  return (route.route ?? []).filter((entry) => services.includes(shortHost(entry)));
}

export function chooseRoutes(routed: RoutedRollout, choice: VirtualServiceChoice, live: VirtualService): ChosenRoute[] {
  const chosen = SECTIONS.flatMap((section) => {
    try {
      return routesIn(routed, choice, live, section).map((route) => ({ section, route, ...ends(routed, route) }));
    } catch (error) {
      if (!(error instanceof RouteFault)) throw error;
      const found = `Istio VirtualService has invalid ${section.toUpperCase()} routes. Error: ${error.message}`;
      throw new RouteFault(`VirtualService "${live.metadata.name}": ${found}`);
    }
  });
  if (chosen.length > 0) return chosen;
  throw new RouteFault(`VirtualService "${live.metadata.name}" has no http, tls or tcp route to weight`);
}

function routesIn(
  routed: RoutedRollout,
  choice: VirtualServiceChoice,
  live: VirtualService,
  section: Section,
): readonly IstioRoute[] {
  const managed = section === 'http' ? managedRouteNames(routed, live) : [];
  const routes = (live.spec?.[section] ?? []).filter(({ name = '' }) => !managed.includes(name));

  const field = section === 'http' ? 'routes' : (`${section}Routes` as const);
  const selectors = choice[field] ?? [];
  if (selectors.length === 0) {
    if (routes.length <= 1) return routes;
    throw new RouteFault(`spec.${section}[] has ${routes.length} routes: say which to weight in "${field}"`);
  }
  const selected = selectors.flatMap((selector) => {
    const matching = routes.filter((route) =>
      typeof selector === 'string' ? route.name === selector : listensOn(route, selector),
    );
    if (matching.length > 0) return matching;
    throw new RouteFault(
      typeof selector === 'string'
        ? `HTTP Route '${selector}' is not found in the defined Virtual Service.`
        : `No matching ${section.toUpperCase()} routes found in the defined Virtual Service.`,
    );
  });
  return [...new Set(selected)];
}

function listensOn({ match = [] }: IstioRoute, wanted: { port?: number; sniHosts?: readonly string[] }): boolean {
  const ports = new Set(match.flatMap(({ port }) => port || []));
  const hosts = new Set(match.flatMap(({ sniHosts }) => sniHosts ?? []));
  const wantedHosts = new Set(wanted.sniHosts);
  return (
    ports.size <= 1 &&
    ([...ports][0] ?? 0) === (wanted.port ?? 0) &&
    hosts.size === wantedHosts.size &&
    [...hosts].every((host) => wantedHosts.has(host))
  );
}

function ends(routed: RoutedRollout, { route = [] }: IstioRoute): Pick<ChosenRoute, 'stable' | 'canary'> {
  const rule = routed.routing.istio?.destinationRule;
  const find = (role: 'stable' | 'canary', title: string): WeightedDestination => {
    const name = rule ? rule[`${role}SubsetName`] : namedServices(routed)[role];
    const entry = route.find((it) => (rule ? it.destination?.subset : shortHost(it)) === name);
    if (entry) return entry;
    throw new RouteFault(`${title} ${rule ? 'DestinationRule subset' : 'Service'} '${name}' not found in route`);
  };
  return { canary: find('canary', 'Canary'), stable: find('stable', 'Stable') };
}
