// What kustomize must be told before it treats a Rollout as it treats a Deployment.
import { stringify } from 'yaml';
import {
  DEPLOYMENTS,
  defineResource,
  JOBS,
  PODS,
  REPLICA_SETS,
  ROLLOUTS,
  SERVICES,
  type Resource,
} from '../../controller/api/resources.ts';
import { mapChildren, type Schema } from '../../controller/api/schema.ts';
import { definitionsOfAllReleases } from '../../controller/schema/bundled-schemas.ts';
import { schemaAround } from '../../controller/schema/field-hints.ts';
import { GENERATED_NOTICE, type Generator } from './generator.ts';

const FOLDER = 'schemas/kustomize';
const TEMPLATE = schemaAround(['spec', 'template'], { $ref: 'PodTemplateSpec' });
const SERVICE_PORTS: Schema = {
  type: 'array',
  items: { type: 'object' },
  'x-kubernetes-list-map-keys': ['port', 'protocol'],
  'x-kubernetes-patch-merge-key': 'port',
  'x-kubernetes-patch-strategy': 'merge',
};

/** A kustomization's own OpenAPI file takes the place of the built-in one, so it must cover a Rollout's neighbours. */
const MERGED_KINDS: readonly [Resource, Schema][] = [
  [ROLLOUTS, TEMPLATE],
  [DEPLOYMENTS, TEMPLATE],
  [REPLICA_SETS, TEMPLATE],
  [defineResource('apps/v1', 'statefulsets', 'StatefulSet'), TEMPLATE],
  [defineResource('apps/v1', 'daemonsets', 'DaemonSet'), TEMPLATE],
  [JOBS, TEMPLATE],
  [defineResource('batch/v1', 'cronjobs', 'CronJob'), schemaAround(['spec', 'jobTemplate'], TEMPLATE)],
  [PODS, schemaAround(['spec'], { $ref: 'PodSpec' })],
  [SERVICES, schemaAround(['spec', 'ports'], SERVICE_PORTS)],
];

function toSwagger(schema: Schema): Schema {
  if (schema.$ref !== undefined) return { $ref: `#/definitions/outrider.${schema.$ref}` };
  // kustomize quotes or unquotes a patched value by its type, and must leave these as they were written.
  if (schema.format === 'quantity' || schema['x-kubernetes-int-or-string'] === true) return {};
  return mapChildren({ ...(schema.properties && { type: 'object' }), ...schema }, toSwagger);
}

function openApi(): string {
  const kinds = MERGED_KINDS.map(([{ group, version, kind }, schema]): [string, object] => [
    `${group || 'core'}.${version}.${kind}`,
    {
      ...toSwagger({ properties: { metadata: { $ref: 'ObjectMeta' }, ...schema.properties } }),
      'x-kubernetes-group-version-kind': [{ group, version, kind }],
    },
  ]);
  const parts = Object.entries(definitionsOfAllReleases()).map(([name, schema]): [string, object] => [
    `outrider.${name}`,
    toSwagger(schema),
  ]);
  const info = { title: GENERATED_NOTICE, version: ROLLOUTS.version };
  return `${JSON.stringify({ swagger: '2.0', info, paths: {}, definitions: Object.fromEntries([...kinds, ...parts]) })}\n`;
}

const inPod = (...paths: string[]): string[] => paths.map((path) => `template/spec/${path}`);
const inContainers = (...paths: string[]): string[] =>
  ['containers', 'initContainers'].flatMap((list) => inPod(...paths.map((path) => `${list}/${path}`)));
const inStrategy = (strategy: string, ...paths: string[]): string[] =>
  paths.map((path) => `strategy/${strategy}/${path}`);
const analysisReferences = [
  ...inStrategy('canary', 'analysis/templates', 'steps/analysis/templates', 'steps/experiment/analyses'),
  ...inStrategy('blueGreen', 'prePromotionAnalysis/templates', 'postPromotionAnalysis/templates'),
].map((path) => `${path}/templateName`);

/** Where a Rollout's spec names an object of each kind. */
const REFERENCES: Readonly<Record<string, readonly string[]>> = {
  ConfigMap: [
    ...inPod('volumes/configMap/name', 'volumes/projected/sources/configMap/name'),
    ...inContainers('env/valueFrom/configMapKeyRef/name', 'envFrom/configMapRef/name'),
  ],
  Secret: [
    ...inPod('volumes/secret/secretName', 'volumes/projected/sources/secret/name', 'imagePullSecrets/name'),
    ...inContainers('env/valueFrom/secretKeyRef/name', 'envFrom/secretRef/name'),
  ],
  ServiceAccount: inPod('serviceAccountName'),
  PersistentVolumeClaim: inPod('volumes/persistentVolumeClaim/claimName'),
  PriorityClass: inPod('priorityClassName'),
  Deployment: ['workloadRef/name'],
  Service: [
    ...inStrategy('canary', 'canaryService', 'stableService', 'pingPong/pingService', 'pingPong/pongService'),
    ...inStrategy('canary/trafficRouting', 'alb/rootService', 'smi/rootService'),
    ...inStrategy('blueGreen', 'activeService', 'previewService'),
  ],
  Ingress: inStrategy(
    'canary/trafficRouting',
    'nginx/stableIngress',
    'nginx/stableIngresses',
    'alb/ingress',
    'alb/ingresses',
  ),
  VirtualService: inStrategy('canary/trafficRouting/istio', 'virtualService/name', 'virtualServices/name'),
  DestinationRule: inStrategy('canary/trafficRouting/istio', 'destinationRule/name'),
  TraefikService: inStrategy('canary/trafficRouting/traefik', 'weightedTraefikServiceName'),
  AnalysisTemplate: analysisReferences,
  ClusterAnalysisTemplate: analysisReferences,
};

function configuration(): string {
  const field = (path: string, create?: boolean): object => ({ kind: ROLLOUTS.kind, path: `spec/${path}`, create });
  const scaleTarget = { kind: 'HorizontalPodAutoscaler', path: 'spec/scaleTargetRef/name' };
  return `# ${GENERATED_NOTICE}\n${stringify({
    nameReference: [
      ...Object.entries(REFERENCES).map(([kind, paths]) => ({
        kind,
        fieldSpecs: paths.map((path) => field(path)),
      })),
      { kind: ROLLOUTS.kind, fieldSpecs: [scaleTarget] },
    ],
    // Nothing is created, since a Rollout with workloadRef must have no template of its own.
    commonLabels: [field('selector/matchLabels'), field('template/metadata/labels')],
    templateLabels: [field('template/metadata/labels')],
    commonAnnotations: [field('template/metadata/annotations')],
    replicas: [field('replicas', true)],
  })}`;
}

export const kustomize: Generator = {
  name: 'kustomize',
  folders: [FOLDER],
  generate: () => [
    { path: `${FOLDER}/openapi.json`, text: openApi() },
    { path: `${FOLDER}/configuration.yaml`, text: configuration() },
  ],
};
