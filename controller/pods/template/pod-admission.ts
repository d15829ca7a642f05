// Asks the API server, by a dry run, whether it would admit a pod of a template.
import type { KubeObject } from '../../api/objects.ts';
import type { Question } from '../../api/plan.ts';
import { PODS } from '../../api/resources.ts';
import type { PodTemplateSpec } from '../../api/types.ts';
import { hasCode, type KubeClient } from '../../kube/client-interface.ts';
import { messageOf } from '../../kube/errors.ts';
import { templateDigest } from '../identity/hashes.ts';

/** A refusal is a failed answer, and so is asked again. */
export interface AdmissionQuestion extends Question {
  readonly kind: 'admitPod';
  readonly pod: KubeObject & Pick<PodTemplateSpec, 'spec'>;
}

export function admissionQuestion({ metadata: owner }: KubeObject, template: PodTemplateSpec): AdmissionQuestion {
  const digest = templateDigest(template);
  const { labels, annotations } = template.metadata ?? {};
  const name = `${owner.name}-${digest.slice(0, 8)}`;
  const pod = { metadata: { name, namespace: owner.namespace, labels, annotations }, spec: template.spec };
  return { kind: 'admitPod', key: `pod/${digest}`, pod };
}

export async function admitPod(client: KubeClient, { pod }: AdmissionQuestion): Promise<void> {
  try {
    await client.dryRunCreate(PODS, pod);
  } catch (error) {
    const message = messageOf(error);
    // Quotas are asked last, so every policy has agreed. The update itself may free the room.
    if (hasCode(error, 403) && message.includes(`"${pod.metadata.name}" is forbidden: exceeded quota: `)) return;
    if (!hasCode(error, 403) || !message.includes('cannot create resource "pods"')) throw error;
    throw new Error(`${message} (set the chart value controller.versionedConfig.secrets to true)`, { cause: error });
  }
}
