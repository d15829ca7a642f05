// Everything that picks a routed canary's pods by hash: its Services, and a router's own subsets.
import type { Service } from '../../api/objects.ts';
import type { Release } from '../../api/release/release.ts';
import type { CanaryStrategy } from '../../api/types.ts';
import type { ObservedTraffic } from '../../traffic/core/router.ts';
import type { Selector } from '../../traffic/ordering.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { managerOf, selectedHash, serviceNamed } from '../revisions/services.ts';

export interface RoutedSelector extends Selector {
  /** Absent for a subset. */
  readonly serviceName?: string;
  /** Absent too if the Service is missing, or not ours to point. */
  readonly service?: Service;
}

export function selectorsOf(
  observed: ObservedRollout,
  canary: CanaryStrategy,
  release: Release,
  subsets: ObservedTraffic['subsets'],
): RoutedSelector[] {
  const recorded = observed.stored.canary?.weights;
  const ofService = (role: Selector['role'], serviceName: string | undefined, swapsRoles = false): RoutedSelector[] => {
    if (!serviceName) return [];
    const service = serviceNamed(observed, serviceName);
    const managed = service !== undefined && managerOf(service) !== undefined;
    const outOfReach = service === undefined;
    const remembered = outOfReach ? undefined : recorded?.[role].podTemplateHash;
    return [{ role, serviceName, service, hash: selectedHash(service), managed, outOfReach, remembered, swapsRoles }];
  };
  const ofSubset = (role: Selector['role'], hash: string | undefined): RoutedSelector[] =>
    subsets === undefined
      ? []
      : [{ role, hash, managed: hash !== undefined, remembered: recorded?.[role].podTemplateHash }];

  const { pingService, pongService } = canary.pingPong ?? {};
  const [stableOfPair, canaryOfPair] =
    release.stablePingPong === 'ping' ? [pingService, pongService] : [pongService, pingService];
  return [
    ...ofService('stable', stableOfPair, true),
    ...ofService('canary', canaryOfPair, true),
    ...ofService('stable', canary.stableService),
    ...ofService('canary', canary.canaryService),
    ...ofSubset('stable', subsets?.stableHash),
    ...ofSubset('canary', subsets?.canaryHash),
  ];
}
