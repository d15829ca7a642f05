import { flag, freeForm, int32, intOrText, list, object, text, use } from './builders.ts';
import {
  dryRun,
  experimentService,
  extraMetadata,
  fieldRef,
  labelSelector,
  measurementRetention,
  templateReferences,
} from './common.ts';

const args = list(
  'Values for the arguments that the templates declare.',
  object('RolloutArgument', 'A value for one argument.', {
    'name!': text("The argument's name."),
    value: text('A literal value.'),
    valueFrom: object('RolloutArgumentSource', 'Takes the value from the Rollout.', {
      podTemplateHashValue: text('Stable or Latest: the hash of that ReplicaSet.'),
      fieldRef,
    }),
  }),
);

const analysisRunMetadata = use(extraMetadata, 'Labels and annotations for the AnalysisRuns.');

export const analysisFields = {
  templates: templateReferences,
  args,
  dryRun,
  measurementRetention,
  analysisRunMetadata,
};

export const rolloutAnalysis = object('RolloutAnalysis', 'Runs an analysis and waits for it.', analysisFields);

const experiment = object('ExperimentStep', 'Runs an Experiment and waits for it.', {
  'templates!': list(
    'The sets of pods to run.',
    object('ExperimentStepTemplate', 'One set of pods.', {
      'name!': text('A name, unique in this step.'),
      'specRef!': text('stable or canary: whose pod template to copy.'),
      replicas: int32('The number of pods. Defaults to 1.'),
      metadata: use(extraMetadata, 'Labels and annotations for these pods.'),
      selector: use(labelSelector, 'Defaults to the selector of the copied ReplicaSet.'),
      weight: int32("The traffic that these pods get, out of stable's share."),
      service: experimentService,
    }),
  ),
  duration: text('How long to run, such as 30m. Without it there is no time limit.'),
  analyses: list(
    'The analyses to run meanwhile.',
    object('ExperimentStepAnalysis', 'One analysis.', {
      'name!': text('A name, unique in this step.'),
      'templateName!': text('The analysis template.'),
      clusterScope: flag('Look for a ClusterAnalysisTemplate instead of an AnalysisTemplate.'),
      args,
      requiredForCompletion: flag('The Experiment does not end before this analysis has.'),
    }),
  ),
  dryRun,
  analysisRunMetadata,
  scaleDownDelaySeconds: int32('How long the pods outlive the Experiment. Defaults to 30.'),
});

const stringMatch = object('StringMatch', 'Exactly one way to match a value.', {
  exact: text('The whole value.'),
  prefix: text('The start of the value.'),
  regex: text('A regular expression.'),
});

const setHeaderRoute = object('SetHeaderRoute', 'Sends requests with certain headers to the canary.', {
  name: text('One of trafficRouting.managedRoutes.'),
  match: list(
    'The headers to match. Leave it out to remove the route.',
    object('HeaderMatch', 'A test of one header.', {
      'headerName!': text("The header's name."),
      'headerValue!': stringMatch,
    }),
  ),
});

const setMirrorRoute = object('SetMirrorRoute', 'Copies requests to the canary and discards its answers.', {
  'name!': text('One of trafficRouting.managedRoutes.'),
  match: list(
    'The requests to copy: those that match any entry. Leave it out to remove the route.',
    object('MirrorMatch', 'Tests that must all hold.', {
      method: use(stringMatch, 'The HTTP method.'),
      path: use(stringMatch, 'The path.'),
      headers: { description: 'Tests by header name.', type: 'object', additionalProperties: stringMatch },
    }),
  ),
  percentage: int32('The share of matching requests to copy. Defaults to 100.'),
});

export const canaryStep = object('CanaryStep', 'One step. Set one of its fields.', {
  setWeight: int32("The canary's share of traffic, or of pods if there is no router."),
  pause: object('PauseStep', 'Waits for a time, or for a promotion.', {
    duration: intOrText('Seconds, or a duration such as 90s or 1h30m. Leave it out to wait for a promotion.'),
  }),
  experiment,
  analysis: rolloutAnalysis,
  setCanaryScale: object('SetCanaryScale', 'Sizes the canary apart from its traffic. Needs trafficRouting.', {
    weight: int32('The size as a share of spec.replicas.'),
    replicas: int32('The size in pods.'),
    matchTrafficWeight: flag('Let the size follow the traffic weight again.'),
  }),
  setHeaderRoute,
  setMirrorRoute,
  plugin: object('PluginStep', 'Runs a step plugin.', {
    'name!': text("The plugin's name."),
    config: freeForm("The plugin's settings."),
  }),
});
