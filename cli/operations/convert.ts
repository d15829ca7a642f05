// From a Deployment to a Rollout.
import { applyMergePatch, withoutNulls, type JsonObject } from '../../controller/api/json.ts';
import { LAST_APPLIED } from '../../controller/api/keys.ts';
import { controllerOf, type KubeObject, type ObjectMeta } from '../../controller/api/objects.ts';
import { API_VERSION, DEPLOYMENTS, ROLLOUTS } from '../../controller/api/resources.ts';
import { scaleTargetOf } from './autoscalers.ts';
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

function writtenMetadata({ name, namespace, labels, annotations = {} }: ObjectMeta): ObjectMeta {
  const kept = Object.entries(annotations).filter(([key]) => !isBookkeeping(key));
  return { name, namespace, labels, annotations: kept.length === 0 ? undefined : Object.fromEntries(kept) };
}

export function convertDeployment(
  deployment: Deployment,
  options: ConvertOptions = {},
): { rollout: JsonObject; notes: string[] } {
  const { metadata, spec } = withoutNulls(deployment) as Partial<Deployment>;
  if (typeof metadata?.name !== 'string' || spec?.template === undefined) {
    throw new Refusal(`Deployment ${JSON.stringify(metadata?.name ?? '')} needs metadata.name and spec.template`);
  }
  const { name } = metadata;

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
  if (options.workloadRef && spec.replicas !== undefined && spec.replicas !== 0) {
    notes.push(
      `${name}: once the Rollout is healthy, take the Deployment's spec.replicas out of Git, or write 0. Each apply would bring back pods that bypass the canary`,
    );
  }
  if (!options.workloadRef && spec.replicas === undefined) {
    notes.push(
      `${name}: without spec.replicas the Rollout starts with 1 pod. Scale it up before you delete the Deployment`,
    );
  }
  const rollout = {
    apiVersion: API_VERSION,
    kind: 'Rollout',
    metadata: writtenMetadata(metadata),
    spec: { ...shared, ...source, strategy: { canary } },
  };
  return { rollout: withoutNulls(rollout), notes };
}

/** The autoscalers of these Deployments, pointed at the Rollouts that take their place. */
export function retargetAutoscalers(
  objects: readonly JsonObject[],
  deployments: readonly Deployment[],
): { autoscalers: JsonObject[]; notes: string[] } {
  const found = objects.flatMap((object) => {
    const target = scaleTargetOf(object);
    if (target?.kind !== DEPLOYMENTS.kind || target.group !== DEPLOYMENTS.group) return [];
    const { apiVersion, kind, metadata = { name: '' }, spec } = withoutNulls(object) as Partial<Deployment>;
    // An object that names no namespace is applied in whichever the others are.
    const isTarget = ({ metadata: { name, namespace } }: Deployment): boolean =>
      name === target.name && (!namespace || !metadata.namespace || namespace === metadata.namespace);
    // KEDA makes a HorizontalPodAutoscaler of its own, which follows the ScaledObject.
    if (!deployments.some(isTarget) || controllerOf({ metadata }) !== undefined) return [];

    const scaleTargetRef = { apiVersion: API_VERSION, kind: ROLLOUTS.kind };
    const written = { apiVersion, kind, metadata: writtenMetadata(metadata), spec };
    const note = `${target.name}: ${kind} ${metadata.name} now scales the Rollout. Replace the old one with it`;
    return [{ autoscaler: withoutNulls(applyMergePatch(written, { spec: { scaleTargetRef } })), note }];
  });
  return { autoscalers: found.map(({ autoscaler }) => autoscaler), notes: found.map(({ note }) => note) };
}
