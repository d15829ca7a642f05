import type { Write } from '../../../api/plan.ts';
import type { Rollout } from '../../../api/types.ts';
import { noted, withAdditions } from '../../core/additions.ts';
import { INGRESS_CLASS, INGRESSES, pathsOf, serviceOf, withPaths, type Ingress } from '../../core/ingress.ts';
import { update, withMetadata } from '../../core/objects.ts';
import { forwardAction, headerRouteNames, managedKeys, readForward, totalOf, withManagedKeys } from './actions.ts';
import { ingressesOf } from './settings.ts';

/** Undoes the actions of Rollouts that are gone or no longer name the Ingress. `rollouts` are all of its namespace. */
export function releaseAlbIngress(live: Ingress, rollouts: readonly Rollout[], classes: readonly string[]): Write[] {
  if (!classes.includes(live.metadata.annotations?.[INGRESS_CLASS] ?? live.spec?.ingressClassName ?? '')) return [];
  let ingress = live;
  for (const [name, keys] of managedKeys(live)) {
    const rollout = rollouts.find(({ metadata }) => metadata.name === name);
    const named = ingressesOf({ routing: rollout?.spec.strategy?.canary?.trafficRouting ?? {} });
    if (named.some(({ value }) => value === live.metadata.name)) continue;
    const author = { namespace: live.metadata.namespace ?? '', rollout: { metadata: { name } } };
    ingress = withAdditions(
      author,
      withManagedKeys(withoutActions(ingress, keys, noted(author, ingress, 'others')), name, []),
      {},
    );
  }
  return update(INGRESSES, live, ingress);
}

/** `others` are the targets in the root action that belong to other applications. */
function withoutActions(ingress: Ingress, keys: readonly string[], others: readonly string[]): Ingress {
  const routes = headerRouteNames(keys);
  const changes = keys.flatMap<readonly [string, string | undefined]>((key) => {
    const text = ingress.metadata.annotations?.[key];
    const name = /\/(?:actions|conditions)\.(.+)$/.exec(key)?.[1] ?? '';
    if (routes.includes(name))
      return [key, key.replace('/conditions.', '/transforms.')].map((it) => [it, undefined] as const);
    // Our share goes to the Service that the action is named after. If that is not among its targets, leave it as it is.
    const { targets } = readForward(text);
    const kept = targets.filter(({ service }) => others.includes(service));
    const weight = kept.length > 0 ? totalOf(targets) - totalOf(kept) : 100;
    const target = targets.find(({ service }) => service === name);
    return [[key, target ? forwardAction([{ ...target, weight }, ...kept]) : text] as const];
  });
  const rules = ingress.spec?.rules?.map((rule) => {
    const paths = pathsOf(rule).filter((path) => !routes.includes(serviceOf(path) ?? ''));
    return rule.http ? withPaths(rule, paths) : rule;
  });
  return withMetadata({ ...ingress, spec: { ...ingress.spec, rules } }, 'annotations', Object.fromEntries(changes));
}
