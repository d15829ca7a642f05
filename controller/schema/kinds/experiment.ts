import { args } from './analysis.ts';
import { flag, int32, list, object, podTemplate, text, time, use } from './builders.ts';
import {
  analysisPhase,
  conditions,
  dryRun,
  experimentService,
  extraMetadata,
  labelSelector,
  measurementRetention,
} from './common.ts';

export const experimentSpec = object('ExperimentSpec', 'The pods to run and how to judge them.', {
  'templates!': list(
    'The sets of pods to run, one ReplicaSet each.',
    object('ExperimentTemplate', 'One set of pods.', {
      'name!': text('A name, unique in the Experiment.'),
      'selector!': use(labelSelector, "Must match the template's labels."),
      'template!': podTemplate('The pod, as in a Deployment: see kubectl explain pod.'),
      replicas: int32('The number of pods. Defaults to 1.'),
      minReadySeconds: int32('How long a pod must be ready to count as available.'),
      service: experimentService,
    }),
  ),
  duration: text('How long to run once all pods are available, such as 30m. Without it there is no time limit.'),
  progressDeadlineSeconds: int32('How long a template may lack pods and make no progress. Defaults to 600.'),
  scaleDownDelaySeconds: int32('How long the pods outlive the Experiment. Defaults to 30.'),
  terminate: flag('Stops the Experiment early.'),
  analyses: list(
    'The analyses to run once all pods are available.',
    object('ExperimentAnalysis', 'One analysis.', {
      'name!': text('A name, unique in the Experiment.'),
      'templateName!': text('The analysis template.'),
      clusterScope: flag('Look for a ClusterAnalysisTemplate instead of an AnalysisTemplate.'),
      args,
      requiredForCompletion: flag('The Experiment does not end before this analysis has.'),
    }),
  ),
  dryRun,
  measurementRetention,
  analysisRunMetadata: use(extraMetadata, 'Labels and annotations for the AnalysisRuns.'),
});

export const experimentStatus = object('ExperimentStatus', 'What the controller has seen and done.', {
  phase: analysisPhase,
  message: text('Why it has that phase.'),
  availableAt: time('When all pods were first available.'),
  templateStatuses: list(
    'The state of each set of pods.',
    object('ExperimentTemplateStatus', 'The state of one set of pods.', {
      'name!': text("The template's name."),
      'replicas!': int32('Its pods.'),
      'updatedReplicas!': int32('The same as replicas.'),
      'readyReplicas!': int32('Pods that are ready.'),
      'availableReplicas!': int32('Pods that have been ready for minReadySeconds.'),
      collisionCount: int32('Added to the pod hash after a clash of ReplicaSet names.'),
      status: text('Progressing, Running, Successful, Failed or Error.'),
      message: text('Why it has that status.'),
      lastTransitionTime: time('When its status or counts last changed.'),
      serviceName: text('Its Service, while there is one.'),
      podTemplateHash: text('The hash that the Service selects.'),
    }),
  ),
  analysisRuns: list(
    'The state of each analysis.',
    object('ExperimentAnalysisStatus', 'The state of one analysis.', {
      'name!': text('Its name in spec.analyses.'),
      'analysisRun!': text('The name of its AnalysisRun.'),
      'phase!': analysisPhase,
      message: text('Why it has that phase.'),
    }),
  ),
  conditions: conditions('ExperimentCondition', 'InvalidSpec or Progressing.'),
});
