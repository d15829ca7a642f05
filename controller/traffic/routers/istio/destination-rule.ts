// A DestinationRule's subsets pick pods by the hash label, as the selectors of Services do.
import { HASH_LABEL, MANAGED_BY } from '../../../api/keys.ts';
import type { KubeObject, StringMap } from '../../../api/objects.ts';
import type { Write } from '../../../api/plan.ts';
import { defineResource } from '../../../api/resources.ts';
import type { Rollout } from '../../../api/types.ts';
import { addedServices, withAdditions } from '../../core/additions.ts';
import { RouteFault, type RouteRequest, type TrafficRouting } from '../../core/definition.ts';
import { update, withEntries, withMetadata } from '../../core/objects.ts';
import { experimentServices } from '../../core/routed-rollout.ts';

export type RuleChoice = NonNullable<NonNullable<TrafficRouting['istio']>['destinationRule']>;

interface Subset {
  readonly name: string;
  readonly labels?: StringMap;
  readonly trafficPolicy?: object;
}

export interface DestinationRule extends KubeObject {
  readonly spec?: { readonly host?: string; readonly subsets?: readonly Subset[] };
}

export const DESTINATION_RULES = defineResource('networking.istio.io/v1alpha3', 'destinationrules', 'DestinationRule');

interface SubsetHashes {
  readonly stableHash?: string;
  readonly canaryHash?: string;
}

export function hashesOf(rule: DestinationRule | undefined, choice: RuleChoice): SubsetHashes {
  const hashOf = (name: string): string | undefined =>
    rule?.spec?.subsets?.find((subset) => subset.name === name)?.labels?.[HASH_LABEL];
  return { stableHash: hashOf(choice.stableSubsetName), canaryHash: hashOf(choice.canarySubsetName) };
}

function withHash({ labels, ...subset }: Subset, hash: string | undefined): Subset {
  const changed = withEntries(labels, { [HASH_LABEL]: hash });
  return changed ? { ...subset, labels: changed } : subset;
}

/** `routed` lists the hosts and subsets that routes still send to. An Experiment's subset is removed only after its route is. */
export function withSubsets(
  request: RouteRequest,
  choice: RuleChoice,
  live: DestinationRule,
  { stableHash, canaryHash }: SubsetHashes,
  routed: ReadonlySet<string>,
): DestinationRule {
  const present = live.spec?.subsets ?? [];
  const hashes = new Map([
    [choice.stableSubsetName, stableHash],
    [choice.canarySubsetName, canaryHash],
  ]);
  for (const name of hashes.keys()) {
    if (present.some((subset) => subset.name === name)) continue;
    throw new RouteFault(`DestinationRule "${live.metadata.name}" has no subset "${name}"`);
  }

  const experiments = experimentServices(request).filter(({ podTemplateHash }) => podTemplateHash);
  for (const { serviceName, podTemplateHash } of experiments) hashes.set(serviceName, podTemplateHash);
  const added = new Set([...addedServices(request, live), ...experiments.map(({ serviceName }) => serviceName)]);
  const { trafficPolicy } = present.find(({ name }) => name === choice.canarySubsetName) ?? {};
  const subsets = [
    ...present.filter(({ name }) => !added.has(name) || hashes.has(name) || routed.has(name)),
    ...[...hashes.keys()].filter((name) => !present.some((subset) => subset.name === name)).map((name) => ({ name })),
  ]
    .map((subset) => (added.has(subset.name) ? { ...subset, trafficPolicy } : subset))
    .map((subset) => (hashes.get(subset.name) ? withHash(subset, hashes.get(subset.name)) : subset));

  const services = subsets.map(({ name }) => name).filter((name) => added.has(name));
  const edited = withAdditions(request, { ...live, spec: { ...live.spec, subsets } }, { services });
  // If Rollouts share a rule, the first keeps the managed-by annotation, or they would overwrite each other for ever.
  if (ruleManager(live) !== undefined || !(stableHash ?? canaryHash)) return edited;
  return withMetadata(edited, 'annotations', { [MANAGED_BY]: request.rollout.metadata.name });
}

export const ruleManager = (rule: KubeObject): string | undefined => rule.metadata.annotations?.[MANAGED_BY];

/** Takes the hashes out of a rule whose Rollout is gone or no longer names it. `rollouts` are all of its namespace. */
export function releaseDestinationRule(rule: DestinationRule, rollouts: readonly Rollout[]): Write[] {
  const users = rollouts.flatMap(({ metadata, spec }) => {
    const choice = spec.strategy?.canary?.trafficRouting?.istio?.destinationRule;
    return choice?.name === rule.metadata.name ? [{ name: metadata.name, choice }] : [];
  });
  const manager = ruleManager(rule);
  if (manager === undefined || users.some(({ name }) => name === manager)) return [];

  const inUse = users.flatMap(({ choice }) => [choice.stableSubsetName, choice.canarySubsetName]);
  const subsets = rule.spec?.subsets?.map((subset) =>
    inUse.includes(subset.name) ? subset : withHash(subset, undefined),
  );
  const released = withMetadata({ ...rule, spec: { ...rule.spec, subsets } }, 'annotations', {
    [MANAGED_BY]: users[0]?.name,
  });
  return update(DESTINATION_RULES, rule, released);
}
