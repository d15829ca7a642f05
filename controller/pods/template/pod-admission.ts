// The question whether the API server would admit a pod of a template. A dry run answers it.
import type { KubeObject } from '../../api/objects.ts';
import type { Question } from '../../api/plan.ts';
import type { PodTemplateSpec } from '../../api/types.ts';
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
