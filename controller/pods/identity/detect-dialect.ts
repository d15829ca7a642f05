import { HASH_LABEL } from '../../api/keys.ts';
import type { KubeObject } from '../../api/objects.ts';
import type { HashDialect } from '../../api/settings.ts';
import type { PodTemplateSpec, Rollout } from '../../api/types.ts';
import { HASH_DIALECTS, podTemplateHash, stepHash } from './hashes.ts';

/**
 * The dialect in which this Rollout's hashes were written, if they show it. A label shows it only while the template
 * that made it is in the spec, so the answer is often undefined just after an edit.
 */
export function detectDialect(
  rollout: Rollout,
  template: PodTemplateSpec | undefined,
  replicaSets: readonly KubeObject[],
): HashDialect | undefined {
  const { spec, status } = rollout;
  // An upgraded Argo Rollouts rewrites the step hash but never a label, so the step hash is the newer evidence.
  const steps = spec.strategy?.canary?.steps;
  const bySteps = HASH_DIALECTS.filter((dialect) => stepHash(steps, dialect) === status?.currentStepHash);
  if (bySteps.length === 1) return bySteps[0];
  if (template === undefined) return undefined;

  const dialectOf = (label: string | null | undefined): HashDialect | undefined =>
    HASH_DIALECTS.find((dialect) => podTemplateHash(template, dialect, status?.collisionCount) === label);
  return (
    dialectOf(status?.currentPodHash) ??
    replicaSets.map(({ metadata }) => dialectOf(metadata.labels?.[HASH_LABEL])).find((found) => found !== undefined)
  );
}
