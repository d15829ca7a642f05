// Pieces that several kinds share.
import type { Schema } from '../../api/schema.ts';
import { flag, int32, list, object, text, textMap, texts, time } from './builders.ts';

const atomic = (schema: Schema): Schema => ({ ...schema, 'x-kubernetes-list-type': 'atomic' });

export const labelSelector: Schema = {
  ...object('LabelSelector', 'Selects objects by label. Every term must hold.', {
    matchLabels: textMap('Labels that must have exactly these values.'),
    matchExpressions: atomic(
      list(
        'Further conditions on labels.',
        object('LabelSelectorRequirement', 'One condition on a label.', {
          'key!': text('The label.'),
          'operator!': text('In, NotIn, Exists or DoesNotExist.'),
          values: atomic(texts('The values for In and NotIn.')),
        }),
      ),
    ),
  }),
  'x-kubernetes-map-type': 'atomic',
};

export const extraMetadata = object('EphemeralMetadata', 'Labels and annotations to add.', {
  labels: textMap('Labels to add.'),
  annotations: textMap('Annotations to add.'),
});

export const fieldRef = object('FieldReference', 'Reads a field of the Rollout.', {
  'fieldPath!': text("A path such as metadata.labels['app'] or spec.template.spec.containers[0].image."),
});

export const templateReferences = list(
  'Analysis templates whose metrics and arguments are merged.',
  object('AnalysisTemplateReference', 'Names an analysis template.', {
    templateName: text('The name of the template.'),
    clusterScope: flag('Look for a ClusterAnalysisTemplate instead of an AnalysisTemplate.'),
  }),
);

export const dryRun = list(
  'Metrics that are measured but do not decide the outcome.',
  object('DryRun', 'Chooses metrics for a dry run.', {
    'metricName!': text('A metric name, or a regular expression over names.'),
  }),
);

export const measurementRetention = list(
  'How many measurements to keep in status, where the default of 10 does not suit.',
  object('MeasurementRetention', 'A limit for some metrics.', {
    'metricName!': text('A metric name, or a regular expression over names.'),
    'limit!': int32('The number of measurements to keep.'),
  }),
);

export const experimentService = object('ExperimentService', 'Asks for a Service in front of these pods.', {
  name: text("The Service's name. Defaults to that of the ReplicaSet."),
});

export function conditions(title: string, types: string): Schema {
  return list(
    'Observations about the present state.',
    object(title, 'One observation.', {
      'type!': text(types),
      'status!': text('True, False or Unknown.'),
      'reason!': text('The cause, as one word for programs.'),
      'message!': text('The cause, for people.'),
      'lastUpdateTime!': time('When this entry was last written.'),
      'lastTransitionTime!': time('When its status last changed.'),
    }),
  );
}

export const analysisPhase = text('Pending, Running, Successful, Failed, Error or Inconclusive.');
