// Ambassador and Emissary: while the canary has weight, each of the user's Mappings has a weighted copy.
import type { KubeObject } from '../../api/objects.ts';
import { normal } from '../../api/plan.ts';
import { defineResource, type Resource } from '../../api/resources.ts';
import { formatTime, parseTime } from '../../api/time.ts';
import {
  RouteFault,
  type Need,
  type RouteResult,
  type RouteRequest,
  type Router,
  type RoutedRollout,
} from '../core/definition.ts';
import {
  asOwned,
  canaryName,
  create,
  find,
  isFromManifest,
  mustFind,
  ownedObject,
  remove,
  update,
  withMetadata,
} from '../core/objects.ts';
import { canaryShare, checkNotEmpty, namedServices } from '../core/routed-rollout.ts';
import { attempt, readable } from '../core/verdicts.ts';

interface Mapping extends KubeObject {
  readonly spec?: { readonly service?: string; readonly weight?: number };
}

/** When a copy's weight became 0. It is deleted a little later, once the proxy has stopped using it. */
const IDLE_SINCE = 'outrider/idle-since';
const LINGER_MS = 5000;

export const ambassador: Router = {
  path: 'ambassador',
  inUse: (routing) => routing.ambassador != null,
  check: (routed) => checkNotEmpty(['ambassador', 'mappings'], mappingsOf(routed)[0], 'Mapping'),
  needs: (routed) => mappingsOf(routed).flatMap((name) => [named(routed, name), named(routed, canaryName(name))]),

  observe: (routed) =>
    mappingsOf(routed).map((name) => {
      const weight = ownedCopy(routed, find(routed.world, named(routed, canaryName(name))))?.spec?.weight ?? 0;
      return { canaryWeights: [canaryShare(weight, 100, routed.maxWeight)] };
    }),

  plan: (request) =>
    mappingsOf(request).flatMap((name, index) => {
      const path = ['ambassador', 'mappings', index];
      const copy = attempt(path, () => planCopy(request, name));
      // At weight 0 the user's Mapping is not needed, so a broken one cannot keep traffic on the canary.
      return request.split.canary.weight > 0 ? copy : [...copy, ...attempt(path, () => checkBase(request, name))];
    }),
};

const mappingsOf = ({ routing }: RoutedRollout): string[] => [...new Set(routing.ambassador?.mappings ?? [])];

function resourceOf({ world }: RoutedRollout): Resource {
  const written = world.options.ambassadorApiVersion;
  const apiVersion = written.includes('/') ? written : `getambassador.io/${written}`;
  return apiVersion.startsWith('x.getambassador.io/')
    ? defineResource(apiVersion, 'ambassadormappings', 'AmbassadorMapping')
    : defineResource(apiVersion, 'mappings', 'Mapping');
}

function named(routed: RoutedRollout, name: string): Need {
  return { resource: resourceOf(routed), namespace: routed.namespace, name };
}

/** `[scheme://]name[.namespace[.…]][:port]`. Without a namespace, Emissary takes that of the Mapping. */
const ADDRESS = /^((?:\w+:\/\/)?)([^.:/]+)((?:\.([^.:/]+))?.*)$/;

function leadsTo({ namespace: own }: RoutedRollout, { spec }: Mapping, service: string): boolean {
  const [, , name, , namespace = own] = ADDRESS.exec(spec?.service ?? '') ?? [];
  return name === service && namespace === own;
}

function canarySpec(routed: RoutedRollout, name: string): Mapping['spec'] {
  const base = mustFind<Mapping>(routed.world, named(routed, name));
  const { stable, canary } = namedServices(routed);
  if (base.spec?.weight) throw new RouteFault(`Ambassador mapping "${name}" can not define weight`);
  if (!leadsTo(routed, base, stable)) {
    throw new RouteFault(`Ambassador mapping "${name}" must have the stable Service "${stable}" in spec.service`);
  }
  const service = base.spec?.service?.replace(
    ADDRESS,
    (_all, scheme: string, _name, rest: string) => scheme + canary + rest,
  );
  return { ...base.spec, service };
}

function checkBase(routed: RoutedRollout, name: string): RouteResult {
  canarySpec(routed, name);
  return {};
}

/** Argo Rollouts leaves its copies without an owner. */
function ownedCopy(routed: RoutedRollout, live: Mapping | undefined): Mapping | undefined {
  return (
    live && asOwned(routed, live, (it) => leadsTo(routed, it, namedServices(routed).canary) && !isFromManifest(it))
  );
}

function planCopy(request: RouteRequest, baseName: string): RouteResult {
  const resource = resourceOf(request);
  const name = canaryName(baseName);
  const weight = canaryShare(request.split.canary.weight, request.maxWeight, 100);
  const event = normal('CanaryMappingWeightUpdate', `Set canary mapping "${name}" weight to ${weight}`);
  const live = find<Mapping>(request.world, named(request, name));
  const owned = ownedCopy(request, live);
  if (!live || !owned) {
    if (weight === 0) return {};
    if (live) throw new RouteFault(`Mapping "${name}" is controlled by a different object`);
    const copy = { ...ownedObject(request, resource, name), spec: { ...canarySpec(request, baseName), weight } };
    return { writes: create(resource, copy, event) };
  }

  // A Mapping that is alone with its match gets every request, whatever its weight. So the copy goes with the user's
  // Mapping, and follows its match.
  if (!find(request.world, named(request, baseName))) return { writes: remove(resource, live) };
  const spec =
    weight > 0 ? canarySpec(request, baseName) : (readable(() => canarySpec(request, baseName))[0] ?? live.spec);
  const idleSince = live.spec?.weight === 0 ? parseTime(live.metadata.annotations?.[IDLE_SINCE]) : undefined;
  // The stored time has whole seconds, so up to one more may have been cut off.
  const deleteAt = weight === 0 && idleSince !== undefined ? idleSince + LINGER_MS + 1000 : undefined;
  if (deleteAt !== undefined && request.now >= deleteAt) return { writes: remove(resource, live) };

  const wanted = withMetadata({ ...owned, spec: { ...spec, weight } }, 'annotations', {
    [IDLE_SINCE]: weight === 0 ? formatTime(idleSince ?? request.now) : undefined,
  });
  return { writes: update(resource, live, wanted, ...(weight === live.spec?.weight ? [] : [event])), wakeAt: deleteAt };
}
