// From a Deployment to a Rollout.
import { withoutNulls, type JsonObject } from '../../controller/api/json.ts';
import { LAST_APPLIED } from '../../controller/api/keys.ts';
import type { KubeObject, StringMap } from '../../controller/api/objects.ts';
import { API_VERSION } from '../../controller/api/resources.ts';
import { Refusal } from './operation.ts';

export interface Deployment extends KubeObject {
  readonly spec?: JsonObject & { readonly strategy?: { readonly type?: string; readonly rollingUpdate?: JsonObject } };
}

export interface ConvertOptions {
  /** Each weight becomes a step, followed by a pause that waits for a promotion. */
  readonly weights?: readonly number[];
  /** Leave the template in the Deployment. */
  readonly workloadRef?: boolean;
}

const SHARED_FIELDS = ['replicas', 'minReadySeconds', 'progressDeadlineSeconds', 'revisionHistoryLimit', 'selector'];
const KNOWN_FIELDS = [...SHARED_FIELDS, 'paused', 'strategy', 'template'];

/** What tools wrote about that one object would be false of another. */
const isBookkeeping = (key: string): boolean =>
  key === LAST_APPLIED || key.startsWith('deployment.kubernetes.io/') || key === 'argocd.argoproj.io/tracking-id';

export function convertDeployment(
  deployment: Deployment,
  options: ConvertOptions = {},
): { rollout: JsonObject; notes: string[] } {
  const { metadata, spec } = withoutNulls(deployment) as Partial<Deployment>;
  if (typeof metadata?.name !== 'string' || spec?.template === undefined) {
    throw new Refusal(`Deployment ${JSON.stringify(metadata?.name ?? '')} needs metadata.name and spec.template`);
  }
  const { name, namespace, labels } = metadata;
  const kept = Object.entries(metadata.annotations ?? {}).filter(([key]) => !isBookkeeping(key));
  const annotations: StringMap | undefined = kept.length === 0 ? undefined : Object.fromEntries(kept);

  const recreates = spec.strategy?.type === 'Recreate';
  const steps = options.weights?.flatMap((setWeight) => [{ setWeight }, { pause: {} }]);
  const canary = { ...(recreates ? { maxSurge: 0, maxUnavailable: '100%' } : spec.strategy?.rollingUpdate), steps };
  const source = options.workloadRef
    ? { workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name, scaleDown: 'progressively' } }
    : { paused: spec.paused, template: spec.template };
  const shared = Object.fromEntries(SHARED_FIELDS.map((field) => [field, spec[field]]));

  const notes = Object.keys(spec)
    .filter((field) => !KNOWN_FIELDS.includes(field))
    .map((field) => `${name}: a Rollout has no spec.${field}, so it was left out`);
  if (recreates)
    notes.push(`${name}: a Rollout has no Recreate strategy; new pods may start while old ones still shut down`);
  const rollout = {
    apiVersion: API_VERSION,
    kind: 'Rollout',
    metadata: { name, namespace, labels, annotations },
    spec: { ...shared, ...source, strategy: { canary } },
  };
  return { rollout: withoutNulls(rollout), notes };
}
