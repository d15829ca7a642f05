// Ambassador and Emissary: while the canary has weight, each of the user's Mappings has a weighted copy.
import { controllerOf, controllerReference, isControlledBy, type KubeObject } from '../../api/objects.ts';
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
import { canaryName, create, find, mustFind, ownedObject, remove, update, withMetadata } from '../core/objects.ts';
import { canaryShare, checkNotEmpty, namedServices } from '../core/routed-rollout.ts';
import { attempt } from '../core/verdicts.ts';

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
      const weight = find<Mapping>(routed.world, named(routed, canaryName(name)))?.spec?.weight ?? 0;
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

function canarySpec(routed: RoutedRollout, name: string): Mapping['spec'] {
  const { spec } = mustFind<Mapping>(routed.world, named(routed, name));
  const { stable, canary } = namedServices(routed);
  if (spec?.weight) throw new RouteFault(`Ambassador mapping "${name}" can not define weight`);
  if (!spec?.service?.includes(stable)) {
    throw new RouteFault(`Ambassador mapping "${name}" must have the stable Service "${stable}" in spec.service`);
  }
  return { ...spec, service: spec.service.replace(stable, () => canary) };
}

function checkBase(routed: RoutedRollout, name: string): RouteResult {
  canarySpec(routed, name);
  return {};
}

function planCopy(request: RouteRequest, baseName: string): RouteResult {
  const resource = resourceOf(request);
  const name = canaryName(baseName);
  const weight = canaryShare(request.split.canary.weight, request.maxWeight, 100);
  const event = normal('CanaryMappingWeightUpdate', `Set canary mapping "${name}" weight to ${weight}`);
  const spec = weight > 0 ? canarySpec(request, baseName) : undefined;
  const live = find<Mapping>(request.world, named(request, name));
  if (!live) {
    const copy = { ...ownedObject(request, resource, name), spec: { ...spec, weight } };
    return weight > 0 ? { writes: create(resource, copy, event) } : {};
  }

  const idleSince = live.spec?.weight === 0 ? parseTime(live.metadata.annotations?.[IDLE_SINCE]) : undefined;
  const owned = adopted(request, live);
  if (weight === 0 && idleSince !== undefined) {
    // The stored time has whole seconds, so up to one more may have been cut off.
    const deleteAt = idleSince + LINGER_MS + 1000;
    return request.now < deleteAt ? { wakeAt: deleteAt } : { writes: remove(resource, live) };
  }
  if (weight > 0 && weight === live.spec?.weight) return { writes: update(resource, live, owned) };
  const wanted = withMetadata({ ...owned, spec: { ...live.spec, weight } }, 'annotations', {
    [IDLE_SINCE]: weight === 0 ? formatTime(request.now) : undefined,
  });
  return { writes: update(resource, live, wanted, event) };
}

/** Argo Rollouts leaves its copies without an owner. */
function adopted({ rollout }: RoutedRollout, copy: Mapping): Mapping {
  if (isControlledBy(copy, rollout)) return copy;
  if (controllerOf(copy)) throw new RouteFault(`Mapping "${copy.metadata.name}" is controlled by a different object`);
  const ownerReferences = [...(copy.metadata.ownerReferences ?? []), controllerReference(rollout, 'Rollout')];
  return { ...copy, metadata: { ...copy.metadata, ownerReferences } };
}
