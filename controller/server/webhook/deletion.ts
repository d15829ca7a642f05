// Deleting a Rollout deletes its pods. Users of `workloadRef` may expect the Deployment to take over, and it does not.
import type { AdmissionRequest } from '../../admission/admission.ts';
import type { Workload } from '../../api/objects.ts';
import { API_VERSION, DEPLOYMENTS, ROLLOUTS } from '../../api/resources.ts';
import type { Rollout } from '../../api/types.ts';
import type { KubeClient } from '../../kube/client-interface.ts';
import { workloadNamedBy } from '../../rollout/build-snapshot.ts';

export async function deletionWarning(
  { oldObject, options }: AdmissionRequest,
  client: Pick<KubeClient, 'find'>,
): Promise<string | undefined> {
  if (oldObject?.apiVersion !== API_VERSION || oldObject.kind !== ROLLOUTS.kind) return undefined;
  const rollout = oldObject as Rollout;
  const workload = workloadNamedBy(rollout);
  const keepsPods = options?.propagationPolicy === 'Orphan' || options?.orphanDependents === true;
  if (workload?.resource !== DEPLOYMENTS || keepsPods || rollout.spec.replicas === 0) return undefined;

  const { name, namespace } = rollout.metadata;
  const deployment = await client.find<Workload>({ ...workload, namespace });
  if (deployment?.spec?.replicas !== 0) return undefined;
  return (
    `the pods of Rollout ${name} go with it, and Deployment ${workload.name} is at 0 replicas: scale that up. ` +
    `"kubectl rollouts eject ${name}" hands the pods back before it deletes`
  );
}
