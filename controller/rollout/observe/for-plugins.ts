import type { Rollout } from '../../api/types.ts';
import { type ObservedRollout, selectorOf } from './observed-rollout.ts';

/** The Rollout as plugins expect it: with the template and the selector that `workloadRef` stands for. */
export function rolloutForPlugins({ rollout, snapshot }: ObservedRollout): Rollout {
  const { workload } = snapshot;
  if (workload === undefined) return rollout;
  const template = workload.spec?.template ?? workload.template;
  return { ...rollout, spec: { ...rollout.spec, template, selector: selectorOf(snapshot) } };
}
