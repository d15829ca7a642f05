// What a router plugin may be told, which is only what status already holds. So status shows the latest split that a
// plugin can have been given, whenever the controller dies, and no call overtakes an abort.
import { jsonEqual } from '../../api/json.ts';
import { readRelease } from '../../api/release/read.ts';
import type { CanaryStrategy, RolloutStatus } from '../../api/types.ts';
import type { ManagedRoute, Split } from '../../traffic/core/router.ts';
import { routesAt } from '../spec/steps.ts';

/** The header and mirror routes that a plugin may have, since status allows them. */
export function storedRoutes(canary: CanaryStrategy, stored: RolloutStatus): ManagedRoute[] {
  const { currentPodHash, stableRS, currentStepIndex = 0 } = stored;
  const serves = stored.canary?.weights?.canary.podTemplateHash === currentPodHash;
  const isAborted = readRelease({ status: stored }).release.kind === 'aborted';
  return serves && currentPodHash !== stableRS && !isAborted ? routesAt(canary, currentStepIndex) : [];
}

/** An abort's weight 0 need not be stored first, so it takes effect even while status cannot be written. */
export function mayTellPlugins(canary: CanaryStrategy, stored: RolloutStatus, split: Split, aborts: boolean): boolean {
  const weights = stored.canary?.weights;
  const routes = storedRoutes(canary, stored);
  return (
    weights !== undefined &&
    (weights.canary.weight === split.canary.weight || (aborts && split.canary.weight === 0)) &&
    weights.canary.podTemplateHash === split.canary.podTemplateHash &&
    weights.stable.podTemplateHash === split.stable.podTemplateHash &&
    split.routes.every((route) => routes.some((it) => jsonEqual(it, route)))
  );
}
