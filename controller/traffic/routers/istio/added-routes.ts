// Header, mirror and sticky routes. Each is a narrower copy of a weighted route, and stands right before it. So it keeps
// that route's rewrite, timeout, retries and CORS, and gets only requests that the route would have got.
import { RouteFault } from '../../core/definition.ts';
import type { ManagedRoute } from '../../core/router.ts';
import { isOurCookie, type Affinity, type Shares } from '../../core/session-affinity.ts';
import { narrowed } from './matches.ts';
import type { Address, ChosenRoute, IstioRoute, WeightedDestination } from './virtual-service.ts';

/** Without a value, it takes our cookie out. */
export function withCookie(entry: WeightedDestination, value: string | undefined): WeightedDestination {
  const { headers, ...bare } = entry;
  const { 'set-cookie': present, ...others } = headers?.response?.add ?? {};
  if (value === undefined && !isOurCookie(present)) return entry;
  if (present !== undefined && !isOurCookie(present))
    throw new RouteFault('a destination adds a set-cookie header of its own');
  const pruned = <Value extends object>(object: Value): Value | undefined =>
    Object.values(object).some((it) => it !== undefined) ? object : undefined;
  const add = pruned({ ...others, ...(value !== undefined && { 'set-cookie': value }) });
  return { ...bare, headers: pruned({ ...headers, response: pruned({ ...headers?.response, add }) }) };
}

/** A route may have `mirror` or `mirrors`, and the user's own copies must go on. */
function mirrored(route: IstioRoute, destination: Address, value: number): IstioRoute {
  const { mirror, mirrorPercent, mirrorPercentage, mirrors = [], ...rest } = route;
  if (!mirror && mirrors.length === 0) return { ...rest, mirror: destination, mirrorPercentage: { value } };
  const users = mirror
    ? [{ destination: mirror, percentage: mirrorPercentage ?? { value: mirrorPercent ?? 100 } }]
    : mirrors;
  return { ...rest, mirrors: [...users, { destination, percentage: { value } }] };
}

/** `variants` are the routes that share the chosen route's requests, with their new weights. */
function managedRoutes(wanted: ManagedRoute, chosen: ChosenRoute, variants: readonly IstioRoute[]): IstioRoute[] {
  const { name } = wanted;
  const port = chosen.canary.destination?.port ?? chosen.route.route?.[0]?.destination?.port;
  const destination = { ...chosen.canary.destination, port };
  if ('header' in wanted) {
    const route = [{ ...withCookie(chosen.canary, undefined), destination, weight: 100 }];
    const matches = (wanted.header.match ?? []).map(({ headerName, headerValue = {} }) => ({
      headers: { [headerName]: headerValue },
    }));
    return narrowed({ ...chosen.route, name, route }, matches);
  }
  const matches = (wanted.mirror.match ?? []).map(({ method, path, headers }) => ({ method, uri: path, headers }));
  const percentage = wanted.mirror.percentage ?? 100;
  return variants.flatMap((route) => narrowed(mirrored({ ...route, name }, destination, percentage), matches));
}

function explained(subject: string, build: () => IstioRoute[]): IstioRoute[] {
  try {
    return build();
  } catch (error) {
    throw error instanceof RouteFault ? new RouteFault(`${subject} cannot be added: ${error.message}`) : error;
  }
}

export function routesAhead(
  chosen: ChosenRoute,
  wanted: readonly ManagedRoute[],
  affinity: Affinity | undefined,
  weigh: (shares?: Shares) => IstioRoute,
): IstioRoute[] {
  const sticky = explained('session affinity', () =>
    (affinity?.cohorts ?? []).flatMap(({ pattern: regex, shares }) =>
      narrowed({ ...weigh(shares), name: 'outrider-session-affinity' }, [{ headers: { cookie: { regex } } }]),
    ),
  );
  const managed = wanted.flatMap((it) =>
    explained(`route "${it.name}"`, () => managedRoutes(it, chosen, [...sticky, weigh()])),
  );
  return [...managed, ...sticky];
}
