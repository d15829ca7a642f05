// Everything in the Rollout API that Outrider does not run.
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import type { Rollout } from '../../api/types.ts';
import { CANARY, refusal } from '../../validation/rule.ts';
import { didYouMean, showValue } from '../../validation/suggest.ts';

const BUILT_IN_PLUGIN = 'argoproj-labs/gatewayAPI';

export function unsupportedFeatures(rollout: Rollout): Problem[] {
  const canary = rollout.spec.strategy?.canary;
  const problems: Problem[] = [];
  const refuse = (path: Path, feature: string, hint: string): void => {
    problems.push(refusal('Unsupported', [...CANARY, ...path], `Outrider does not support ${feature}`, hint));
  };

  const otherRouter = 'use another router, or keep this Rollout on Argo Rollouts';
  if (canary?.trafficRouting?.appMesh != null) refuse(['trafficRouting', 'appMesh'], 'App Mesh', otherRouter);

  for (const name of Object.keys(canary?.trafficRouting?.plugins ?? {})) {
    if (name === BUILT_IN_PLUGIN) continue;
    const hint = didYouMean(name, [BUILT_IN_PLUGIN]) ?? `only ${BUILT_IN_PLUGIN} is built in; ${otherRouter}`;
    refuse(['trafficRouting', 'plugins', name], `the router plugin ${showValue(name)}`, hint);
  }

  for (const [index, { plugin }] of (canary?.steps ?? []).entries()) {
    if (plugin == null) continue;
    const hint = 'do its work in an analysis step with a job or web metric, or keep this Rollout on Argo Rollouts';
    refuse(['steps', index, 'plugin'], `the step plugin ${showValue(plugin.name)}`, hint);
  }
  return problems;
}
