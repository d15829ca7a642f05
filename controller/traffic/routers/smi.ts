// Service Mesh Interface: a TrafficSplit that the Rollout creates and owns.
import { isControlledBy, type KubeObject } from '../../api/objects.ts';
import { normal, type Write } from '../../api/plan.ts';
import { defineResource } from '../../api/resources.ts';
import type { Rollout } from '../../api/types.ts';
import { RouteFault, type Need, type Router, type RoutedRollout } from '../core/definition.ts';
import { asOwned, create, find, isFromManifest, ownedObject, update } from '../core/objects.ts';
import { canaryShare, experimentServices, namedServices, routedRolloutOf } from '../core/routed-rollout.ts';
import type { RouterOptions } from '../core/router.ts';

interface Backend {
  readonly service: string;
  /** A quantity in v1alpha1, an integer later. */
  readonly weight?: number | string;
}

interface TrafficSplit extends KubeObject {
  readonly spec?: { readonly service?: string; readonly backends?: readonly Backend[] };
}

export const smi: Router = {
  path: 'smi',
  inUse: (routing) => routing.smi != null,
  check: () => [],
  needs: (routed) => [needOf(routed)],
  // A mesh follows one TrafficSplit for each root Service.
  claims: (routed) => [{ what: `The split of Service "${rootOf(routed)}"`, path: ['smi', 'rootService'] }],

  observe(routed) {
    const backends = find<TrafficSplit>(routed.world, needOf(routed))?.spec?.backends ?? [];
    const canary = backends.find(({ service }) => service === namedServices(routed).canary);
    const total = backends.reduce((sum, backend) => sum + weightOf(backend), 0);
    return [{ canaryWeights: [canaryShare(canary ? weightOf(canary) : 0, total, routed.maxWeight)] }];
  },

  plan(request) {
    const need = needOf(request);
    const live = find<TrafficSplit>(request.world, need);
    const base: TrafficSplit | undefined = live
      ? asOwned(request, live, (orphan) => isOurWork(request, orphan))
      : ownedObject(request, need.resource, need.name);
    if (!base) throw new RouteFault(`Rollout does not own TrafficSplit \`${need.name}\``);

    const backend = (service: string, weight: number): Backend => {
      const present = base.spec?.backends?.find((it) => it.service === service);
      if (present && weightOf(present) === weight) return present;
      return { ...present, service, weight: base.apiVersion?.endsWith('/v1alpha1') ? String(weight) : weight };
    };
    const { stable, canary } = namedServices(request);
    const backends = [
      backend(canary, request.split.canary.weight),
      ...experimentServices(request).map(({ serviceName, weight }) => backend(serviceName, weight)),
      backend(stable, request.split.stable.weight),
    ];
    const wanted = { ...base, spec: { ...base.spec, service: rootOf(request), backends } };
    const created = normal('TrafficSplitCreated', `TrafficSplit \`${need.name}\` created`);
    return [{ writes: live ? update(need.resource, live, wanted) : create(need.resource, wanted, created) }];
  },
};

/** The TrafficSplit that the spec names, if any. */
export function splitOf(rollout: Rollout, options: RouterOptions): Need | undefined {
  const routed = routedRolloutOf(rollout, { synced: true, options, objects: [] });
  return smi.inUse(routed.routing) ? needOf(routed) : undefined;
}

/** A mesh follows one split for each root Service. The role may not delete the old one, so it gets a root that nobody calls. */
export function retireSplit(
  old: TrafficSplit,
  successor: TrafficSplit,
  rollout: Rollout,
  options: RouterOptions,
): Write[] {
  const need = splitOf(rollout, options);
  if (!need || !isControlledBy(old, rollout) || old.spec?.service !== successor.spec?.service) return [];
  const retired = { ...old, spec: { ...old.spec, service: `retired-${old.metadata.uid}` } };
  return update(need.resource, old, retired);
}

const rootOf = (routed: RoutedRollout): string => routed.routing.smi?.rootService || namedServices(routed).stable;

/** We write the canary first and stable last, with an Experiment's Services between them. */
function isOurWork(routed: RoutedRollout, split: TrafficSplit): boolean {
  const { stable, canary } = namedServices(routed);
  const { service, backends = [] } = split.spec ?? {};
  const isOurs = service === rootOf(routed) && backends[0]?.service === canary && backends.at(-1)?.service === stable;
  return isOurs && !isFromManifest(split);
}

function needOf({ world, namespace, routing, rollout }: RoutedRollout): Need & { name: string } {
  const apiVersion = `split.smi-spec.io/${world.options.trafficSplitApiVersion}`;
  const name = routing.smi?.trafficSplitName || rollout.metadata.name;
  return { resource: defineResource(apiVersion, 'trafficsplits', 'TrafficSplit'), namespace, name, byNameOnly: true };
}

function weightOf({ weight = 0 }: Backend): number {
  return Number(String(weight).replace(/k$/, 'e3').replace(/m$/, 'e-3')) || 0;
}
