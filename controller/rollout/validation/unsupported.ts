// Everything in the Rollout API that Outrider does not run.
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import type { Rollout } from '../../api/types.ts';
import { CANARY, refusal } from '../../validation/rule.ts';

export function unsupportedFeatures(rollout: Rollout): Problem[] {
  const canary = rollout.spec.strategy?.canary;
  const problems: Problem[] = [];
  const refuse = (path: Path, feature: string, hint: string): void => {
    problems.push(refusal('Unsupported', [...CANARY, ...path], `Outrider does not support ${feature}`, hint));
  };

  const otherRouter = 'use another router, or keep this Rollout on Argo Rollouts';
  if (canary?.trafficRouting?.appMesh != null) refuse(['trafficRouting', 'appMesh'], 'App Mesh', otherRouter);
  return problems;
}
