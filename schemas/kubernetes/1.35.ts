import { mapOf, object, oneOf, quantity, string, type ReleaseChanges } from '../release-changes.ts';

export default {
  kubernetes: '1.35',
  fields: {
    PodCertificateProjection: { userAnnotations: mapOf(string) },
    PodSpec: { workloadRef: object('WorkloadReference') },
    WorkloadReference: { name: string, podGroup: string, podGroupReplicaKey: string },
    Toleration: { operator: oneOf('Equal', 'Exists', 'Gt', 'Lt') },

    // A pod's status.
    PodStatus: { allocatedResources: mapOf(quantity), resources: object('ResourceRequirements') },
  },
  required: {
    PodFailurePolicyOnPodConditionsPattern: ['type'],
    WorkloadReference: ['name', 'podGroup'],
  },
} satisfies ReleaseChanges;
