import { flag, freeForm, int32, int64, intOrText, list, object, text, time, use } from './builders.ts';
import { analysisPhase, conditions } from './common.ts';

const run = object('AnalysisRunReference', 'An AnalysisRun in use.', {
  'name!': text('Its name.'),
  'status!': analysisPhase,
  message: text('Why it has that phase.'),
});

const destination = object('WeightDestination', 'A share of traffic and where it goes.', {
  'weight!': int32('The share, out of maxTrafficWeight.'),
  serviceName: text('The Service.'),
  podTemplateHash: text('The revision behind the Service.'),
});

const stepPluginStatus = object('StepPluginStatus', 'One operation of a step plugin.', {
  'index!': int32('The index of the step.'),
  'name!': text("The plugin's name."),
  'operation!': text('Run, Terminate or Abort.'),
  phase: text('Running, Successful, Failed or Error.'),
  message: text('Why it has that phase.'),
  startedAt: time('When it began.'),
  updatedAt: time('When it was last called.'),
  finishedAt: time('When it ended.'),
  backoff: text('The wait before the next call.'),
  executions: int32('How often it was called.'),
  disabled: flag('The plugin is turned off.'),
  status: freeForm("The plugin's own state."),
});

const canary = object('CanaryStatus', 'The state of a canary update.', {
  currentStepAnalysisRunStatus: use(run, 'The run of the current step.'),
  currentBackgroundAnalysisRunStatus: use(run, 'The background run.'),
  currentExperiment: text('The Experiment of the current step.'),
  weights: object('TrafficWeights', 'The split that was last written to the routers.', {
    'canary!': use(destination, "The canary's share."),
    'stable!': use(destination, "Stable's share."),
    additional: list("The shares of an Experiment's pods.", destination),
    verified: flag('Whether the routers confirm the split. Absent if they cannot.'),
  }),
  stablePingPong: text('ping or pong: the Service that is stable.'),
  stepPluginStatuses: list('What step plugins have done.', stepPluginStatus),
});

const blueGreen = object('BlueGreenStatus', 'The state of a blue-green update.', {
  activeSelector: text('The hash that the active Service selects.'),
  previewSelector: text('The hash that the preview Service selects.'),
  scaleUpPreviewCheckPoint: flag('The preview is approved and is growing to full size.'),
  prePromotionAnalysisRunStatus: use(run, 'The run before the switch.'),
  postPromotionAnalysisRunStatus: use(run, 'The run after the switch.'),
});

const awsResource = object('AwsResourceReference', 'A resource in AWS.', {
  'name!': text('Its name.'),
  'arn!': text('Its ARN.'),
  fullName: text('The name that CloudWatch knows it by.'),
});

const alb = object('AlbStatus', 'The AWS resources behind an Ingress.', {
  ingress: text('The Ingress.'),
  loadBalancer: use(awsResource, 'The load balancer.'),
  canaryTargetGroup: use(awsResource, 'The target group of canary pods.'),
  stableTargetGroup: use(awsResource, 'The target group of stable pods.'),
});

export const rolloutStatus = object('RolloutStatus', 'What the controller has seen and done.', {
  observedGeneration: intOrText('The generation that this status describes: a string, or an integer for kstatus.'),
  workloadObservedGeneration: text("The generation of workloadRef's object that this status describes."),
  phase: text('Healthy, Progressing, Paused or Degraded.'),
  message: text('Why it has that phase.'),
  conditions: conditions('RolloutCondition', 'What is observed, such as Available, Progressing or InvalidSpec.'),
  currentPodHash: text('The hash of the ReplicaSet for the present template.'),
  stableRS: text('The hash of the stable ReplicaSet.'),
  currentStepHash: text('A hash of the steps, by which a change to them is noticed.'),
  currentStepIndex: int32('The current step, from 0. Equals the number of steps when all are done.'),
  collisionCount: int32('Added to the pod hash after a clash of ReplicaSet names.'),
  replicas: int32('Pods of all revisions.'),
  updatedReplicas: int32('Pods of the present template.'),
  readyReplicas: int32('Pods that are ready.'),
  availableReplicas: int32('Pods that have been ready for minReadySeconds.'),
  HPAReplicas: int32('The count that autoscalers see.'),
  selector: text('The selector that autoscalers see.'),
  pauseConditions: list(
    'Why the controller has paused. A promotion clears it.',
    object('PauseCondition', 'One pause.', {
      'reason!': text('CanaryPauseStep, BlueGreenPause, InconclusiveAnalysisRun or InconclusiveExperiment.'),
      'startTime!': time('When it began.'),
    }),
  ),
  controllerPause: flag('The controller raised a pause. With no pause conditions left, a user has resumed it.'),
  abort: flag('The update is aborted. A retry clears it.'),
  abortedAt: time('When the abort was first handled.'),
  promoteFull: flag('The remaining steps and analyses are skipped.'),
  restartedAt: time('The last spec.restartAt that was fulfilled.'),
  canary,
  blueGreen,
  alb,
  albs: list('The same for each of several Ingresses.', alb),
  duration: object('RolloutDuration', 'The timing of the latest update.', {
    rolloutStartedAt: time('When it began.'),
    finishedAt: time('When it ended.'),
    manualPauseStartedAt: time('Since when it has been waiting for a user.'),
    totalManualPauseDurationSeconds: int64('The time spent waiting for users.'),
    completionStatus: text('Promoted, FastPromoted, Aborted, RolledBack or FastRolledBack.'),
  }),
});
