// Ambassador and Emissary: while the canary has weight, a weighted copy stands beside each of the user's Mappings.
import { controllerOf, controllerReference, isControlledBy, type KubeObject } from '../../api/objects.ts';
import { normal } from '../../api/plan.ts';
import { defineResource, type Resource } from '../../api/resources.ts';
import { formatTime, parseTime } from '../../api/time.ts';
import { RouteFault, type Need, type Outcome, type Request, type Router, type Subject } from '../core/definition.ts';
import { canaryName, create, find, mustFind, ownedObject, remove, update, withMetadata } from '../core/objects.ts';
import { attempt } from '../core/outcome.ts';
import { canaryShare, checkNotEmpty, namedServices } from '../core/routed-rollout.ts';

interface Mapping extends KubeObject {
  readonly spec?: { readonly service?: string; readonly weight?: number };
}

/** When a copy's weight became 0. It is deleted a little later, once the proxy has stopped using it. */
const IDLE_SINCE = 'outrider/idle-since';
const LINGER_MS = 5000;

export const ambassador: Router = {
  path: 'ambassador',
  inUse: (routing) => routing.ambassador != null,
  check: (subject) => checkNotEmpty(['ambassador', 'mappings'], mappingsOf(subject)[0], 'Mapping'),
  needs: (subject) => mappingsOf(subject).flatMap((name) => [named(subject, name), named(subject, canaryName(name))]),

  observe: (subject) =>
    mappingsOf(subject).map((name) => {
      const weight = find<Mapping>(subject.world, named(subject, canaryName(name)))?.spec?.weight ?? 0;
      return { canaryWeights: [canaryShare(weight, 100, subject.maxWeight)] };
    }),

  plan: (request) =>
    mappingsOf(request).flatMap((name, index) => {
      const path = ['ambassador', 'mappings', index];
      const copy = attempt(path, () => planCopy(request, name));
      // At weight 0 the copy is planned without its base, so that a broken base cannot hold traffic on the canary.
      return request.split.canary.weight > 0 ? copy : [...copy, ...attempt(path, () => checkBase(request, name))];
    }),
};

const mappingsOf = ({ routing }: Subject): string[] => [...new Set(routing.ambassador?.mappings ?? [])];

function resourceOf({ world }: Subject): Resource {
  const written = world.options.ambassadorApiVersion;
  const apiVersion = written.includes('/') ? written : `getambassador.io/${written}`;
  return apiVersion.startsWith('x.getambassador.io/')
    ? defineResource(apiVersion, 'ambassadormappings', 'AmbassadorMapping')
    : defineResource(apiVersion, 'mappings', 'Mapping');
}

function named(subject: Subject, name: string): Need {
  return { resource: resourceOf(subject), namespace: subject.namespace, name };
}

function canarySpec(subject: Subject, name: string): Mapping['spec'] {
  const { spec } = mustFind<Mapping>(subject.world, named(subject, name));
  const { stable, canary } = namedServices(subject);
  if (spec?.weight) throw new RouteFault(`Ambassador mapping "${name}" can not define weight`);
  if (!spec?.service?.includes(stable)) {
    throw new RouteFault(`Ambassador mapping "${name}" must have the stable Service "${stable}" in spec.service`);
  }
  return { ...spec, service: spec.service.replace(stable, () => canary) };
}

function checkBase(subject: Subject, name: string): Outcome {
  canarySpec(subject, name);
  return {};
}

function planCopy(request: Request, baseName: string): Outcome {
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
function adopted({ rollout }: Subject, copy: Mapping): Mapping {
  if (isControlledBy(copy, rollout)) return copy;
  if (controllerOf(copy)) throw new RouteFault(`Mapping "${copy.metadata.name}" is controlled by a different object`);
  const ownerReferences = [...(copy.metadata.ownerReferences ?? []), controllerReference(rollout, 'Rollout')];
  return { ...copy, metadata: { ...copy.metadata, ownerReferences } };
}
