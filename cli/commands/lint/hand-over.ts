// A Deployment that a Rollout scales down, and that the next apply would scale up again.
import { valueAt } from '../../../controller/api/paths.ts';
import type { Problem } from '../../../controller/api/problem.ts';
import { API_VERSION, DEPLOYMENTS, ROLLOUTS } from '../../../controller/api/resources.ts';
import { caution } from '../../../controller/validation/rule.ts';
import { showValue } from '../../../controller/validation/suggest.ts';
import type { Manifest } from '../../manifests/manifest.ts';
import { textAt } from '../../operations/autoscalers.ts';
import { type IndexOptions, ManifestIndex, namesOf } from './file-references.ts';

const REPLICAS = ['spec', 'replicas'];
const referenceIn = ({ object }: Manifest, field: string): string => textAt(object, 'spec', 'workloadRef', field) ?? '';

function scalesDown(manifest: Manifest): boolean {
  const isRollout = manifest.object.apiVersion === API_VERSION && manifest.object.kind === ROLLOUTS.kind;
  const applies = ['onsuccess', 'progressively'].includes(referenceIn(manifest, 'scaleDown'));
  return isRollout && applies && referenceIn(manifest, 'kind') === DEPLOYMENTS.kind;
}

export function handOverProblems(manifests: readonly Manifest[], options: IndexOptions): [Manifest, Problem][] {
  const rollouts = manifests.filter(scalesDown);
  if (rollouts.length === 0) return [];
  const index = new ManifestIndex(manifests, options);
  return rollouts.flatMap((rollout): [Manifest, Problem][] => {
    const deployment = index.find(rollout, DEPLOYMENTS, referenceIn(rollout, 'name'));
    const replicas = valueAt(deployment?.object, REPLICAS);
    if (deployment === undefined || typeof replicas !== 'number' || replicas <= 0) return [];
    const message = `the Rollout ${showValue(namesOf(rollout).name)} scales this Deployment to 0, but each apply brings back pods that bypass the canary`;
    const hint = 'once the Rollout is healthy, write 0 or take `replicas` out of Git';
    return [[deployment, caution('WorkloadReplicasConflict', REPLICAS, message, hint)]];
  });
}
