// The weights of one rule's backends.
import { addedServices } from '../../core/additions.ts';
import type { RouteRequest } from '../../core/definition.ts';
import { pairWeights } from '../../core/pair-weights.ts';
import type { Shares } from '../../core/session-affinity.ts';
import { backendsOf, totalOf, weightOf, type BackendRef, type RouteView, type Rule } from './route.ts';

export function withWeights(
  request: RouteRequest,
  view: RouteView,
  rule: Rule,
  shares: Shares,
  experiments: readonly BackendRef[],
): Rule {
  const { split } = request;
  const where = `${view.live.kind} "${view.live.metadata.name}"`;
  const replaced = [...addedServices(request, view.live), ...experiments.map(({ name }) => name)];
  const isOurs = (backend: BackendRef): boolean =>
    !view.isForeign(backend) || replaced.includes(view.serviceOf(backend) ?? '');
  const others = backendsOf(rule).filter((backend) => !isOurs(backend));
  // The weights at the smallest step give the size of one step. Other backends keep their share.
  const smallest = { ...split.canary, weight: shares.canary > 0 || experiments.length > 0 ? 1 : 0 };
  const present = { stable: totalOf(backendsOf(rule).filter(isOurs)), canary: 0, others: others.map(weightOf) };
  const {
    stable,
    canary: step,
    factor,
  } = pairWeights({ ...request, split: { ...split, canary: smallest } }, present, where);

  const added = experiments.map((backend) => ({ ...backend, weight: shares.ofExperiment(weightOf(backend)) * step }));
  const rest = stable + step - shares.canary * step - totalOf(added);
  const backends = backendsOf(rule).flatMap((backend) => {
    const service = view.serviceOf(backend);
    if (service === view.canary) return [{ ...backend, weight: shares.canary * step }];
    if (service === view.stable) return [{ ...backend, weight: Math.max(0, rest) }];
    if (isOurs(backend)) return [];
    return [factor === 1 ? backend : { ...backend, weight: weightOf(backend) * factor }];
  });
  return { ...rule, backendRefs: [...backends, ...added] };
}

/**
 * At full canary weight, Argo Rollouts sets weight 0 on a rule whose only backend is stable. Restore it, or it serves
 * nothing.
 */
export function withStableWeightRestored(request: RouteRequest, view: RouteView, rule: Rule): Rule {
  const [only, ...others] = backendsOf(rule);
  const leftDead = only?.weight === 0 && others.length === 0 && view.serviceOf(only) === view.stable;
  if (!leftDead || request.rollout.status?.canary?.weights?.stable.weight !== 0) return rule;
  return { ...rule, backendRefs: [{ ...only, weight: request.maxWeight }] };
}
