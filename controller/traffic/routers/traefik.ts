// Traefik: the weights of two entries in the user's weighted TraefikService.
import type { KubeObject } from '../../api/objects.ts';
import { defineResource } from '../../api/resources.ts';
import { withAdditions } from '../core/additions.ts';
import { RouteFault, type Need, type RouteRequest, type Router, type RoutedRollout } from '../core/definition.ts';
import { mustFind, update } from '../core/objects.ts';
import { pairWeights } from '../core/pair-weights.ts';
import { canaryShare, checkNotEmpty, namedServices } from '../core/routed-rollout.ts';
import { affinityOf, COOKIE_SECONDS, cookiePrefix } from '../core/session-affinity.ts';
import { attempt } from '../core/verdicts.ts';

interface Entry {
  readonly name?: string;
  readonly namespace?: string;
  /** Service, or TraefikService. */
  readonly kind?: string;
  readonly weight?: number;
}

interface TraefikService extends KubeObject {
  readonly spec?: {
    readonly weighted?: {
      readonly services?: readonly Entry[];
      readonly sticky?: { readonly cookie?: { readonly name?: string } };
    };
  };
}

const NAME_PATH = ['traefik', 'weightedTraefikServiceName'];
const weightOf = (entry: Entry): number => entry.weight ?? 1;

export const traefik: Router = {
  path: 'traefik',
  inUse: (routing) => routing.traefik != null,
  check: ({ routing }) => checkNotEmpty(NAME_PATH, routing.traefik?.weightedTraefikServiceName, 'TraefikService'),
  needs: (routed) => [needOf(routed)],

  observe(routed) {
    const { stable, canary } = read(routed);
    return [{ canaryWeights: [canaryShare(weightOf(canary), weightOf(canary) + weightOf(stable), routed.maxWeight)] }];
  },

  plan: (request) =>
    attempt(NAME_PATH, () => {
      const { live, entries, stable, canary } = read(request);
      const others = entries.filter((entry) => entry !== stable && entry !== canary).map(weightOf);
      const present = { stable: weightOf(stable), canary: weightOf(canary), others };
      const weights = pairWeights(request, present, `TraefikService "${live.metadata.name}"`);
      const services = entries.map((entry) => {
        if (entry === canary) return { ...entry, weight: weights.canary };
        if (entry === stable) return { ...entry, weight: weights.stable };
        return weights.factor === 1 ? entry : { ...entry, weight: weightOf(entry) * weights.factor };
      });
      const wanted = { ...live, spec: { ...live.spec, weighted: { ...live.spec?.weighted, services } } };
      return { writes: update(needOf(request).resource, live, withAffinity(request, wanted)) };
    }),
};

/** A sticky cookie of the user's own stays as it is. */
function withAffinity(request: RouteRequest, service: TraefikService): TraefikService {
  const { sticky, ...weighted } = service.spec?.weighted ?? {};
  if (sticky && !sticky.cookie?.name?.startsWith(cookiePrefix(request))) return service;
  const affinity = affinityOf(request, service);
  const cookie = affinity && { name: affinity.cookieName, maxAge: COOKIE_SECONDS, httpOnly: true };
  const spec = { ...service.spec, weighted: cookie ? { ...weighted, sticky: { cookie } } : weighted };
  return withAdditions(request, { ...service, spec }, { affinity: affinity?.record ?? [] });
}

function needOf({ world, namespace, routing }: RoutedRollout): Need {
  const resource = defineResource(world.options.traefikApiVersion, 'traefikservices', 'TraefikService');
  return { resource, namespace, name: routing.traefik?.weightedTraefikServiceName, byNameOnly: true };
}

function read(routed: RoutedRollout): {
  live: TraefikService;
  entries: readonly Entry[];
  stable: Entry;
  canary: Entry;
} {
  const live = mustFind<TraefikService>(routed.world, needOf(routed));
  const where = `TraefikService "${live.metadata.name}"`;
  const entries = live.spec?.weighted?.services;
  if (!entries) throw new RouteFault(`${where}: spec.weighted.services was not found in traefik service manifest`);

  const entryOf = (role: 'stable' | 'canary'): Entry => {
    const name = namedServices(routed)[role];
    const entry = entries.find(
      (it) =>
        it.name === name &&
        (it.namespace || routed.namespace) === routed.namespace &&
        (it.kind || 'Service') === 'Service',
    );
    if (entry) return entry;
    throw new RouteFault(`${where}: traefik ${role} service was not found: add "${name}" to spec.weighted.services`);
  };
  return { live, entries, canary: entryOf('canary'), stable: entryOf('stable') };
}
