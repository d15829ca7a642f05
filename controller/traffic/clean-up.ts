// What is left in a router's object after its Rollout was deleted, or stopped naming it.
import type { KubeObject } from '../api/objects.ts';
import type { Write } from '../api/plan.ts';
import type { Resource } from '../api/resources.ts';
import type { Rollout } from '../api/types.ts';
import { INGRESSES } from './core/ingress.ts';
import { readable } from './core/outcome.ts';
import type { RouterOptions } from './core/router.ts';
import { managedKeys } from './routers/alb/actions.ts';
import { releaseAlbIngress } from './routers/alb/clean-up.ts';
import { DESTINATION_RULES, releaseDestinationRule, ruleManager } from './routers/istio/destination-rule.ts';
import { canaryIngressOwner, releaseCanaryIngress } from './routers/nginx.ts';

export function releasableResources(options: RouterOptions): Resource[] {
  return [INGRESSES, { ...DESTINATION_RULES, version: options.istioApiVersion }];
}

/** The Rollouts, in the object's namespace, whose marks it bears. */
export function markedBy(object: KubeObject): string[] {
  if (object.kind === DESTINATION_RULES.kind) return [ruleManager(object) ?? []].flat();
  return object.kind === INGRESSES.kind ? [canaryIngressOwner(object) ?? [], ...managedKeys(object).keys()].flat() : [];
}

/** At most one write. `rollouts` are those of the object's namespace, whichever controller instance has them. */
export function planRelease(object: KubeObject, rollouts: readonly Rollout[], options: RouterOptions): Write[] {
  return readable(() => {
    if (object.kind === DESTINATION_RULES.kind) return releaseDestinationRule(object, rollouts);
    if (object.kind !== INGRESSES.kind) return [];
    const ownerName = canaryIngressOwner(object);
    if (ownerName === undefined) return releaseAlbIngress(object, rollouts, options.albIngressClasses);
    // Without its owner, the garbage collector takes it.
    const owner = rollouts.find(({ metadata }) => metadata.name === ownerName);
    return owner ? releaseCanaryIngress(object, owner) : [];
  });
}
