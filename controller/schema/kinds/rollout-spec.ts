import { flag, int32, intOrText, list, object, podTemplate, text, time, use } from './builders.ts';
import { extraMetadata, labelSelector } from './common.ts';
import { analysisFields, canaryStep, rolloutAnalysis } from './steps.ts';
import { trafficRouting } from './traffic-routing.ts';

const antiAffinity = object('AntiAffinity', 'Keeps new pods off the nodes of stable pods. Set one field.', {
  preferredDuringSchedulingIgnoredDuringExecution: object('PreferredAntiAffinity', 'Where possible.', {
    'weight!': int32('The strength of the preference, from 1 to 100.'),
  }),
  requiredDuringSchedulingIgnoredDuringExecution: object('RequiredAntiAffinity', 'Always. Write {}.', {}),
});

const scaleDownDelays = {
  scaleDownDelaySeconds: int32('How long former stable pods stay after traffic has left them. Defaults to 30.'),
  scaleDownDelayRevisionLimit: int32('How many old ReplicaSets may be waiting out that delay. Defaults to no limit.'),
  abortScaleDownDelaySeconds: int32('How long new pods stay after an abort. Defaults to 30; 0 keeps them.'),
};

const canary = object('CanaryStrategy', 'Moves to a new revision step by step.', {
  steps: list('The steps of each update. Without any, it is a rolling update.', canaryStep),
  canaryService: text('A Service that is kept pointing at canary pods.'),
  stableService: text('A Service that is kept pointing at stable pods.'),
  maxSurge: intOrText('Pods allowed above spec.replicas: a number, or a percentage rounded up. Defaults to 25%.'),
  maxUnavailable: intOrText('Pods that may be unavailable: a number, or a percentage rounded down. Defaults to 25%.'),
  trafficRouting,
  analysis: object('BackgroundAnalysis', 'An analysis that runs beside the steps and can abort the update.', {
    ...analysisFields,
    startingStep: int32('The index of the step at which it starts. Defaults to 0.'),
  }),
  antiAffinity,
  canaryMetadata: use(extraMetadata, 'Labels and annotations that pods carry while they are the canary.'),
  stableMetadata: use(extraMetadata, 'Labels and annotations that pods carry while they are stable.'),
  ...scaleDownDelays,
  dynamicStableScale: flag('Shrink stable as traffic leaves it. Needs trafficRouting.'),
  minPodsPerReplicaSet: int32('The least size of a ReplicaSet that has any pods. Needs trafficRouting.'),
  replicaProgressThreshold: object('ReplicaProgressThreshold', 'How much of the canary must be up to go on.', {
    'type!': text('Percent or Pods.'),
    'value!': int32('The percentage, or the number of pods.'),
  }),
  pingPong: object('PingPong', 'Two Services that swap the stable and canary roles at each promotion.', {
    'pingService!': text('The first Service.'),
    'pongService!': text('The second Service.'),
  }),
});

const blueGreen = object('BlueGreenStrategy', 'Starts a new revision beside the old, then switches at once.', {
  'activeService!': text('The Service that carries production traffic.'),
  previewService: text('A Service that always points at the newest revision.'),
  previewReplicaCount: int32('The size of the new revision until it is approved. Defaults to spec.replicas.'),
  autoPromotionEnabled: flag('Set to false to wait for a promotion before the switch. Defaults to true.'),
  autoPromotionSeconds: int32('How long to wait before an automatic switch.'),
  prePromotionAnalysis: use(rolloutAnalysis, 'An analysis that must pass before the switch.'),
  postPromotionAnalysis: use(rolloutAnalysis, 'An analysis after the switch. If it fails, traffic goes back.'),
  maxUnavailable: intOrText('Pods that may be unavailable during a restart. Defaults to 25%.'),
  ...scaleDownDelays,
  antiAffinity,
  previewMetadata: use(extraMetadata, 'Labels and annotations that pods carry while they are the preview.'),
  activeMetadata: use(extraMetadata, 'Labels and annotations that pods carry while they are active.'),
});

const IMMUTABLE = '.spec.selector is immutable';

export const rolloutSpec = {
  ...object('RolloutSpec', 'The pods to run and how to update them.', {
    replicas: int32('The number of pods. Defaults to 1.'),
    selector: {
      ...use(labelSelector, "Must match the template's labels, and cannot change. Optional with workloadRef."),
      'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: IMMUTABLE }],
    },
    template: podTemplate('The pod, as in a Deployment: see kubectl explain pod. Any change starts an update.'),
    workloadRef: object('WorkloadReference', 'Takes the pod template from another object.', {
      apiVersion: text('apps/v1, or v1 for a PodTemplate.'),
      kind: text('Deployment, ReplicaSet or PodTemplate.'),
      name: text("The object's name."),
      scaleDown: text('When to scale the Deployment down: never, onsuccess or progressively.'),
    }),
    strategy: object('RolloutStrategy', 'Exactly one of canary and blueGreen.', { canary, blueGreen }),
    minReadySeconds: int32('How long a pod must be ready to count as available.'),
    paused: flag('Holds the update where it is.'),
    revisionHistoryLimit: int32('How many old ReplicaSets to keep. Defaults to 10.'),
    progressDeadlineSeconds: int32('How long an update may make no progress before it is Degraded. Defaults to 600.'),
    progressDeadlineAbort: flag('Abort the update when the progress deadline passes.'),
    restartAt: time('Pods created before this time are replaced.'),
    rollbackWindow: object('RollbackWindow', 'Lets a return to a recent revision skip its steps.', {
      revisions: int32('How many revisions back count as recent.'),
    }),
    analysis: object('AnalysisHistory', 'How many finished AnalysisRuns and Experiments to keep.', {
      successfulRunHistoryLimit: int32('Successful ones. Defaults to 5.'),
      unsuccessfulRunHistoryLimit: int32('Failed, Error and Inconclusive ones together. Defaults to 5.'),
    }),
  }),
  // Without this, removing the selector and then adding another would get round its own rule.
  'x-kubernetes-validations': [{ rule: '!has(oldSelf.selector) || has(self.selector)', message: IMMUTABLE }],
};
