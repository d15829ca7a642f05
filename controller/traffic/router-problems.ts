// Validates each router's own settings. Rollout validation checks which router supports which feature.
import { controllerOf, type KubeObject } from '../api/objects.ts';
import { NO_PREVIOUS_RESULTS } from '../api/plan.ts';
import type { Problem } from '../api/problem.ts';
import type { Lookup, References } from '../api/references.ts';
import type { Rollout } from '../api/types.ts';
import type { Fault, Need } from './core/definition.ts';
import { SERVICES_MISSING, routedRolloutOf } from './core/routed-rollout.ts';
import { DEFAULT_ROUTER_OPTIONS, type RouterOptions } from './core/router.ts';
import { attempt, readable } from './core/verdicts.ts';
import { routersOf } from './routers/registry.ts';

const ROUTING_PATH = ['spec', 'strategy', 'canary', 'trafficRouting'];

function problemOf(code: string, { path, missing, ...rest }: Fault): Problem {
  return { severity: 'error', code: missing ? 'MissingReference' : code, path: [...ROUTING_PATH, ...path], ...rest };
}

/** Problems in the routers' settings that can be found without reading the cluster. */
export function routerProblems(rollout: Rollout): Problem[] {
  const routed = routedRolloutOf(rollout, { synced: true, options: DEFAULT_ROUTER_OPTIONS, objects: [] });
  return routersOf(routed.routing)
    .flatMap((router) => readable(() => router.check(routed)))
    .map((fault) => problemOf('InvalidRouter', fault));
}

/** What would stop the routers from writing the objects that they name. An unknown object is taken to be fine. */
export function routerReferenceProblems(
  rollout: Rollout,
  references: References,
  options: RouterOptions = DEFAULT_ROUTER_OPTIONS,
): Problem[] {
  const lookUp = ({ resource, name, namespace }: Need): Lookup<KubeObject> =>
    name === undefined ? { kind: 'unknown' } : references.find(resource, name, namespace);
  const bare = routedRolloutOf(rollout, { synced: true, options, objects: [] });
  const routers = routersOf(bare.routing).filter((router) =>
    readable(() => router.check(bare)).every((fault) => fault.stricterThanArgo),
  );

  const objects = routers
    .flatMap((router) => readable(() => router.needs(bare)))
    .flatMap((need) => {
      const found = lookUp(need);
      // Skip objects that this Rollout owns: its manifest has no uid, so the routers would take them for another's.
      if (found.kind !== 'found' || controllerOf(found.object)?.name === rollout.metadata.name) return [];
      return [{ ...found.object, metadata: { ...found.object.metadata, namespace: need.namespace } }];
    });

  const { maxWeight } = bare;
  const split = { maxWeight, stable: { weight: maxWeight }, canary: { weight: 0 }, additional: [], routes: [] };
  const atRest = {
    ...bare,
    world: { ...bare.world, objects },
    split,
    previous: NO_PREVIOUS_RESULTS,
    now: 0,
    verify: false,
  };
  return routers
    .flatMap((router) => attempt([router.path], () => router.plan(atRest)))
    .flatMap(({ fault }) => fault ?? [])
    .flatMap((fault): Fault[] => {
      if (fault.missing === undefined) return fault.message === SERVICES_MISSING ? [] : [fault];
      const lookup = lookUp(fault.missing);
      if (lookup.kind !== 'absent') return [];
      const { hint } = lookup;
      return [hint === undefined ? fault : { ...fault, hint }];
    })
    .map((fault) => problemOf('InvalidRoute', fault));
}
