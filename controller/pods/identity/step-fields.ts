// The fields of a canary step in the order in which Argo Rollouts hashes them; field-table.ts has the notation.
import { compileFields } from './field-table.ts';
import { POD_FIELDS } from './pod-fields.ts';

export const STEP_TYPES = compileFields({
  Step: `
    setWeight? pause:Pause experiment:Experiment analysis:Analysis setCanaryScale:CanaryScale
    setHeaderRoute:HeaderRoute setMirrorRoute:MirrorRoute plugin:Plugin`,
  Pause: 'duration?',
  Experiment: `
    templates!:ExperimentTemplate[] duration analyses:ExperimentAnalysis[] dryRun:DryRun[]
    analysisRunMetadata!:Metadata scaleDownDelaySeconds?`,
  ExperimentTemplate: 'name! specRef! replicas? metadata!:Metadata selector:LabelSelector weight? service:Service',
  Service: 'name',
  ExperimentAnalysis: 'name! templateName! clusterScope? args:Argument[] requiredForCompletion',
  Analysis: `
    templates:TemplateReference[] args:Argument[] dryRun:DryRun[] measurementRetention:Retention[]
    analysisRunMetadata:Metadata`,
  TemplateReference: 'templateName! clusterScope?',
  Argument: 'name! value valueFrom:ArgumentSource',
  ArgumentSource: 'podTemplateHashValue? fieldRef:FieldReference',
  FieldReference: 'fieldPath!',
  DryRun: 'metricName!',
  Retention: 'metricName! limit!:int',
  Metadata: 'labels:{} annotations:{}',
  CanaryScale: 'weight? replicas? matchTrafficWeight',
  HeaderRoute: 'name match:HeaderMatch[]',
  HeaderMatch: 'headerName! headerValue?!:StringMatch',
  MirrorRoute: 'name! match:RouteMatch[] percentage?',
  RouteMatch: 'method:StringMatch path:StringMatch headers:StringMatch{}',
  StringMatch: 'exact prefix regex',
  Plugin: 'name! config:raw',
  LabelSelector: POD_FIELDS.LabelSelector,
  LabelSelectorRequirement: POD_FIELDS.LabelSelectorRequirement,
});
