import {
  int32,
  int64,
  keyedList,
  listOf,
  mergedList,
  object,
  oneOf,
  quantity,
  string,
  time,
  type ReleaseChanges,
} from '../release-changes.ts';

export default {
  kubernetes: '1.37',
  fields: {
    // Probes and hooks.
    GRPCAction: { mode: oneOf('Plaintext', 'TLS') },
    HTTPGetAction: { protocol: oneOf('HTTP1', 'HTTP2') },

    // Volumes, and who owns their files.
    EmptyDirVolumeSource: { mode: int32 },
    VolumeMount: { bindMountOptions: listOf(string, 'set') },
    ConfigMapVolumeSource: { defaultUser: int64 },
    DownwardAPIVolumeSource: { defaultUser: int64 },
    ProjectedVolumeSource: { defaultUser: int64 },
    SecretVolumeSource: { defaultUser: int64 },
    ClusterTrustBundleProjection: { user: int64 },
    DownwardAPIVolumeFile: { user: int64 },
    KeyToPath: { user: int64 },
    PodCertificateProjection: { user: int64 },
    ServiceAccountTokenProjection: { user: int64 },

    // Eviction.
    PodSpec: { evictionResponders: mergedList('EvictionResponder', 'name') },
    EvictionResponder: { name: string, priority: int32 },

    // Scheduling a Job's pods as a group.
    JobSpec: { scheduling: object('JobSchedulingConfiguration') },
    JobSchedulingConfiguration: {
      disruptionMode: object('WorkloadPodGroupDisruptionMode'),
      resourceClaims: mergedList('WorkloadPodGroupResourceClaim', 'name'),
      schedulingConstraints: object('WorkloadPodGroupSchedulingConstraints'),
      schedulingPolicy: object('WorkloadPodGroupSchedulingPolicy'),
    },
    WorkloadPodGroupDisruptionMode: {
      all: object('WorkloadPodGroupAllDisruptionMode'),
      single: object('WorkloadPodGroupSingleDisruptionMode'),
    },
    WorkloadPodGroupAllDisruptionMode: {},
    WorkloadPodGroupSingleDisruptionMode: {},
    WorkloadPodGroupResourceClaim: { name: string, resourceClaimName: string, resourceClaimTemplateName: string },
    WorkloadPodGroupSchedulingConstraints: { topology: listOf(object('TopologyConstraint')) },
    TopologyConstraint: { key: string },
    WorkloadPodGroupSchedulingPolicy: {
      basic: object('WorkloadPodGroupBasicSchedulingPolicy'),
      gang: object('WorkloadPodGroupGangSchedulingPolicy'),
    },
    WorkloadPodGroupBasicSchedulingPolicy: {},
    WorkloadPodGroupGangSchedulingPolicy: { minCount: int32 },

    // A pod's status.
    PodStatus: {
      nodeAllocatableResourceClaimStatuses: mergedList('NodeAllocatableResourceClaimStatus', 'resourceClaimName'),
      volumeHealth: keyedList('PodVolumeHealth', 'name'),
    },
    NodeAllocatableResourceClaimStatus: {
      mapping: mergedList('NodeAllocatableMappedResources', 'name'),
      overhead: mergedList('NodeAllocatableOverheadResources', 'name'),
    },
    NodeAllocatableMappedResources: { name: string, quantity },
    NodeAllocatableOverheadResources: { name: string, perContainer: quantity, perPod: quantity },
    PodVolumeHealth: {
      healthConditions: mergedList('VolumeHealthCondition', 'status', 'reason'),
      lastTransitionTime: time,
      name: string,
    },
    VolumeHealthCondition: { message: string, reason: string, status: oneOf('DataLoss', 'Degraded', 'Inaccessible') },
  },
  removed: { NodeAllocatableResourceClaimStatus: ['resources'] },
  required: {
    EvictionResponder: ['name', 'priority'],
    NodeAllocatableMappedResources: ['name', 'quantity'],
    NodeAllocatableOverheadResources: ['name'],
    NodeAllocatableResourceClaimStatus: ['resourceClaimName'],
    PodVolumeHealth: ['name'],
    TopologyConstraint: ['key'],
    VolumeHealthCondition: ['status', 'reason'],
    WorkloadPodGroupResourceClaim: ['name'],
  },
  atomic: ['EvictionResponder'],
} satisfies ReleaseChanges;
