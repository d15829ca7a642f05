import { listOf, mapOf, object, quantity, string, type ReleaseChanges } from '../release-changes.ts';

export default {
  kubernetes: '1.36',
  fields: {
    PodSpec: { schedulingGroup: object('PodSchedulingGroup') },
    PodSchedulingGroup: { podGroupName: string },

    // A pod's status.
    PodStatus: { nodeAllocatableResourceClaimStatuses: listOf(object('NodeAllocatableResourceClaimStatus')) },
    NodeAllocatableResourceClaimStatus: {
      containers: listOf(string, 'set'),
      resourceClaimName: string,
      resources: mapOf(quantity),
    },
    ResourceHealth: { message: string },
    VolumeMountStatus: { volumeStatus: object('VolumeStatus') },
    VolumeStatus: { image: object('ImageVolumeStatus') },
    ImageVolumeStatus: { imageRef: string },
  },
  removed: { PodSpec: ['workloadRef'] },
  required: {
    ImageVolumeStatus: ['imageRef'],
    NodeAllocatableResourceClaimStatus: ['resourceClaimName', 'resources'],
  },
} satisfies ReleaseChanges;
