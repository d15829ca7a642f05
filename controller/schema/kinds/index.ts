// The source of the five CRDs, their TypeScript types and their JSON Schemas. After a change: npm run generate.
import {
  ANALYSIS_RUNS,
  ANALYSIS_TEMPLATES,
  CLUSTER_ANALYSIS_TEMPLATES,
  EXPERIMENTS,
  ROLLOUTS,
  type Resource,
} from '../../api/resources.ts';
import type { Schema } from '../../api/schema.ts';
import { analysisRunSpec, analysisRunStatus, analysisTemplateSpec } from './analysis.ts';
import { object, text } from './builders.ts';
import { experimentSpec, experimentStatus } from './experiment.ts';
import { rolloutSpec } from './rollout-spec.ts';
import { rolloutStatus } from './rollout-status.ts';

interface PrinterColumn {
  readonly name: string;
  readonly type: string;
  readonly jsonPath: string;
}

export interface KindDefinition {
  readonly resource: Resource;
  readonly shortName: string;
  /** Pod templates and Job specs are `$ref`s. */
  readonly schema: Schema;
  readonly columns: readonly PrinterColumn[];
  readonly subresources?: object;
}

function root(resource: Resource, description: string, spec: Schema, status?: Schema): Schema {
  return object(resource.kind, description, {
    apiVersion: text('argoproj.io/v1alpha1'),
    kind: text(resource.kind),
    metadata: { type: 'object' },
    'spec!': spec,
    ...(status && { status }),
  });
}

const count = (name: string, jsonPath: string): PrinterColumn => ({ name, type: 'integer', jsonPath });
const AGE = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };
const PHASE = { name: 'Status', type: 'string', jsonPath: '.status.phase' };

export const KINDS: readonly KindDefinition[] = [
  {
    resource: ROLLOUTS,
    shortName: 'ro',
    schema: root(ROLLOUTS, 'Runs pods and updates them by canary or blue-green.', rolloutSpec, rolloutStatus),
    columns: [
      count('Desired', '.spec.replicas'),
      count('Current', '.status.replicas'),
      count('Up-to-date', '.status.updatedReplicas'),
      count('Available', '.status.availableReplicas'),
      AGE,
    ],
    subresources: {
      status: {},
      scale: {
        specReplicasPath: '.spec.replicas',
        statusReplicasPath: '.status.HPAReplicas',
        labelSelectorPath: '.status.selector',
      },
    },
  },
  {
    resource: ANALYSIS_RUNS,
    shortName: 'ar',
    schema: root(ANALYSIS_RUNS, 'Measures metrics and judges them.', analysisRunSpec, analysisRunStatus),
    columns: [PHASE, AGE],
  },
  {
    resource: ANALYSIS_TEMPLATES,
    shortName: 'at',
    schema: root(ANALYSIS_TEMPLATES, 'Describes an analysis for use in its namespace.', analysisTemplateSpec),
    columns: [AGE],
  },
  {
    resource: CLUSTER_ANALYSIS_TEMPLATES,
    shortName: 'cat',
    schema: root(CLUSTER_ANALYSIS_TEMPLATES, 'Describes an analysis for use in any namespace.', analysisTemplateSpec),
    columns: [AGE],
  },
  {
    resource: EXPERIMENTS,
    shortName: 'exp',
    schema: root(EXPERIMENTS, 'Runs sets of pods side by side for a time.', experimentSpec, experimentStatus),
    columns: [PHASE, AGE],
  },
];
