// Builds the five CustomResourceDefinitions, for crds/ and for the chart.
import { stringify } from 'yaml';
import type { KubeObject } from '../api/objects.ts';
import { ROLLOUTS } from '../api/resources.ts';
import { mapChildren, type Schema } from '../api/schema.ts';
import { VERSION } from '../api/version.ts';
import { definitionsOfAllReleases } from './bundled-schemas.ts';
import { KINDS, type KindDefinition } from './kinds/index.ts';
import { openSchema } from './open-pod-schema.ts';

interface CrdOptions {
  /** A new Rollout reads as Reconciling before the controller has seen it, so that a first install is waited for. */
  readonly reconcilingByDefault?: boolean;
}

export interface Crd extends KubeObject {
  readonly spec: object;
}

/** Deleting a CRD deletes every Rollout and its pods, so no tool may do it in passing. */
const KEEP_ANNOTATIONS = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'helm.sh/resource-policy': 'keep',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

const NEVER = '1970-01-01T00:00:00Z';
export const UNSEEN_STATUS = {
  conditions: [
    {
      type: 'Reconciling',
      status: 'True',
      reason: 'AwaitingController',
      message: 'The controller has not seen this Rollout yet',
      lastUpdateTime: NEVER,
      lastTransitionTime: NEVER,
    },
  ],
};

/** Leaves out what the API server would strip, so that a diff against the live CRD is empty. */
function structural({ title: _title, ...schema }: Schema): Schema {
  if (schema.$ref !== undefined) {
    return { description: schema.description, ...openSchema(schema.$ref, definitionsOfAllReleases()) };
  }
  const { properties = {}, ...rest } = schema;
  return mapChildren(Object.keys(properties).length === 0 ? rest : schema, structural);
}

export function crdSchema(kind: KindDefinition, options: CrdOptions = {}): Schema {
  const defaultsStatus = options.reconcilingByDefault === true && kind.resource === ROLLOUTS;
  return mapChildren(
    // Anyone may read this description through /openapi/v3, which shows no labels or annotations.
    { ...structural(kind.schema), description: `${kind.schema.description} Schema from Outrider ${VERSION}.` },
    (child, key) => (defaultsStatus && key === 'status' ? { ...child, default: UNSEEN_STATUS } : child),
  );
}

export function buildCrd(definition: KindDefinition, options: CrdOptions = {}): Crd {
  const { group, version, plural, kind, clusterScoped = false } = definition.resource;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${plural}.${group}`,
      labels: { 'app.kubernetes.io/part-of': 'outrider' },
      annotations: KEEP_ANNOTATIONS,
    },
    spec: {
      group,
      names: {
        kind,
        listKind: `${kind}List`,
        plural,
        singular: kind.toLowerCase(),
        shortNames: [definition.shortName],
      },
      scope: clusterScoped ? 'Cluster' : 'Namespaced',
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          additionalPrinterColumns: definition.columns,
          ...(definition.subresources && { subresources: definition.subresources }),
          schema: { openAPIV3Schema: crdSchema(definition, options) },
        },
      ],
    },
  };
}

export function buildCrds(options: CrdOptions = {}): Crd[] {
  return KINDS.map((kind) => buildCrd(kind, options));
}

/** YAML 1.1, which is what kubectl reads. No text in a CRD holds `{{`, so it is also a valid Helm template. */
export function crdYaml(crd: Crd): string {
  return stringify(crd, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0, indentSeq: false });
}
