// One owner: a Service, a subset or a rule's backends belong to one Rollout. Whole routes may be shared.
import { MANAGED_BY } from '../../api/keys.ts';
import { memoize } from '../../api/memoize.ts';
import type { Service } from '../../api/objects.ts';
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import type { Rollout } from '../../api/types.ts';
import { asRecorded } from '../../traffic/routing-record.ts';
import { routerClaims } from '../../traffic/routing.ts';
import { CANARY, refusal } from '../../validation/rule.ts';
import { namedServices } from './references.ts';

interface Claim {
  /** The same for every Rollout that claims this thing. */
  readonly key: string;
  readonly what: string;
  readonly path: Path;
  readonly service?: string;
}

interface Claims {
  readonly named: readonly Claim[];
  /** Those of the routing that is in force, if it has been recorded. */
  readonly recorded?: readonly Claim[];
}

function claimsIn(rollout: Rollout): Claim[] {
  return [
    ...namedServices(rollout).map(({ name, path }) => ({ what: `Service "${name}"`, path, service: name })),
    ...routerClaims(rollout).map(({ what, path }) => ({ what, path: [...CANARY, 'trafficRouting', ...path] })),
  ].map((claim) => ({ ...claim, key: `${rollout.metadata.namespace}/${claim.what}` }));
}

const claimsOf = memoize((rollout: Rollout): Claims => {
  const recorded = asRecorded(rollout);
  return { named: claimsIn(rollout), recorded: recorded && claimsIn(recorded) };
});

export function claimKeys(rollout: Rollout): string[] {
  const { named, recorded = [] } = claimsOf(rollout);
  return [...new Set([...named, ...recorded].map(({ key }) => key))];
}

/** Its claims on parts of routes that are not in force yet. */
export function newRouteClaims(rollout: Rollout): string[] {
  const { named, recorded = [] } = claimsOf(rollout);
  const isNew = ({ key, service }: Claim): boolean => service === undefined && !recorded.some((it) => it.key === key);
  return named.filter(isNew).map(({ key }) => key);
}

/**
 * Of the claimants of one thing, the one whose rank sorts first holds it. A claim that is in force is older than any
 * that is not, so an edit of an older Rollout takes nothing from a younger one.
 */
export function claimRank(rollout: Rollout, key: string): string {
  const inForce = claimsOf(rollout).recorded?.some((claim) => claim.key === key) === true;
  return `${inForce ? 0 : 1} ${rollout.metadata.creationTimestamp} ${rollout.metadata.name}`;
}

export interface ClaimCheck {
  readonly problems: readonly Problem[];
  /** Another Rollout holds a part of the routing that this one would write. */
  readonly contested: boolean;
}

/** `holderOf` gives the name of the Rollout that holds a claim. */
export function checkClaims(
  rollout: Rollout,
  services: ReadonlyMap<string, Service>,
  holderOf: (key: string) => string | undefined,
): ClaimCheck {
  const { named, recorded } = claimsOf(rollout);
  // A Service's own annotation has the last word. It also shows the Rollouts of other controllers.
  const managerOf = ({ service = '' }: Claim): string | undefined =>
    services.get(service)?.metadata.annotations?.[MANAGED_BY] || undefined;
  const isAnother = (name: string | undefined): boolean => name !== undefined && name !== rollout.metadata.name;
  const isLost = (claim: Claim): boolean => isAnother(managerOf(claim) ?? holderOf(claim.key));

  // A Service that has a manager is reported with the other references.
  const problems = named
    .filter((claim) => managerOf(claim) === undefined && isLost(claim))
    .map(({ key, what, path }) => {
      const message = `${what} is managed by another Rollout, "${holderOf(key)}", which claimed it first`;
      return refusal('Claimed', path, message, 'take it out of that Rollout, or give this one its own');
    });
  const contested = recorded?.some((claim) => isAnother(holderOf(claim.key))) ?? named.some(isLost);
  return { problems, contested };
}
