import { exemptionAnnotation } from '../../controller/api/release/freeze-exemption.ts';
import { isUnderFreeze } from '../../controller/api/release/wording.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { revisionOf } from '../view/rollout-health.ts';
import { readForRequest, retryOnConflict } from './guarded-write.ts';
import type { Expecting, Named, OperationResult } from './operation.ts';
import { isPastStep } from './promote.ts';
import { rolloutTarget } from './read.ts';
import { userName } from './user-name.ts';

/** Lets the release that is under way pass a freeze. It approves no step. */
export function ignoreFreeze(
  client: KubeClient,
  named: Named,
  reason: string,
  expecting: Expecting & { readonly ifStep?: number },
): Promise<OperationResult> {
  return retryOnConflict(async () => {
    const { rollout, notes } = await readForRequest(client, named, expecting);
    if (!isUnderFreeze(rollout.status)) return { message: `rollout '${named.name}' is not held by a freeze`, notes };
    if (expecting.ifStep !== undefined && isPastStep(rollout, expecting.ifStep))
      return { message: `rollout '${named.name}' is already past step ${expecting.ifStep}`, notes };
    const annotations = exemptionAnnotation(rollout, {
      by: expecting.signature?.by ?? (await userName(client)),
      reason,
    });
    await client.patch(rolloutTarget(named), {
      metadata: { resourceVersion: rollout.metadata.resourceVersion, annotations },
    });
    return { message: `revision ${revisionOf(rollout)} of rollout '${named.name}' ignores the freeze`, notes };
  });
}
