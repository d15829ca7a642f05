// The action that holds the weights. Target groups of other applications in it keep their share of the requests.
import { addedServices, noted } from '../../core/additions.ts';
import { RouteFault, type RouteRequest, type RoutedRollout } from '../../core/definition.ts';
import type { ReachedExperiment } from '../../core/experiment-ports.ts';
import type { Ingress } from '../../core/ingress.ts';
import { canaryShare, pingPongServices } from '../../core/routed-rollout.ts';
import { forwardAction, readForward, saysTheSame, totalOf, type Target } from './actions.ts';
import { annotationKey, rootService, stickySeconds, targetOf } from './settings.ts';

const HIGHEST_WEIGHT = 999;

export function liveAction(routed: RoutedRollout, ingress: Ingress, name = rootService(routed)): string | undefined {
  return ingress.metadata.annotations?.[annotationKey(routed, 'actions', name)];
}

/** Status has the Services that the spec named before an edit. */
export function ownServices(routed: RoutedRollout, ingress: Ingress): (string | undefined)[] {
  const { stableService, canaryService, pingPong } = routed.canary;
  const { stable, canary } = routed.rollout.status?.canary?.weights ?? {};
  return [
    ...[rootService(routed), stableService, canaryService, pingPong?.pingService, pingPong?.pongService],
    ...[stable?.serviceName, canary?.serviceName, ...addedServices(routed, ingress)],
  ].filter(Boolean);
}

/** Ours at 9 and another's at 1 become 900 and 100, so that each of our 100 steps is a whole weight. */
function scaled(ours: number, others: readonly Target[], steps: number): { unit: number; others: Target[] } {
  const times = (unit: number): Target[] => others.map((it) => ({ ...it, weight: (it.weight * steps * unit) / ours }));
  const units = Array.from({ length: Math.floor(HIGHEST_WEIGHT / steps) }, (_, index) => index + 1);
  const fitting = units.filter((unit) => times(unit).every(({ weight }) => weight <= HIGHEST_WEIGHT));
  const exact = fitting.filter((unit) => times(unit).every(({ weight }) => Number.isInteger(weight)));
  const unit = exact.find((it) => it * steps === ours) ?? exact[0] ?? fitting.at(-1);
  if (unit === undefined) {
    throw new RouteFault(
      `its action gives the Rollout's Services ${ours} of ${ours + totalOf(others)}, which is too little to divide`,
    );
  }
  return { unit, others: times(unit).map((it) => ({ ...it, weight: Math.round(it.weight) })) };
}

interface RootAction {
  readonly action: string;
  /** What to record among the Ingress's additions. */
  readonly additions: Record<'replaced' | 'services' | 'others', readonly string[]>;
}

/** An action that the user wrote is saved during an update, and restored exactly afterwards. */
export function rootAction(request: RouteRequest, ingress: Ingress, reached: readonly ReachedExperiment[]): RootAction {
  const { maxWeight, split } = request;
  const { stable, canary } = pingPongServices(request);
  const own = [...ownServices(request, ingress), ...reached.map(({ serviceName }) => serviceName)];
  const steps = Math.min(maxWeight, HIGHEST_WEIGHT);

  // The canary first, then Experiments, then stable.
  const rewritten = (text: string, weight: number, experiments: readonly Target[] = []): string => {
    const { targets } = readForward(text);
    const ours = targets.filter(({ service }) => own.includes(service));
    const foreign = ours.length > 0 ? targets.filter((target) => !ours.includes(target)) : [];
    const { unit, others } =
      totalOf(foreign) > 0 ? scaled(totalOf(ours), foreign, steps) : { unit: 1, others: foreign };
    const ahead = [targetOf(request, canary, weight), ...experiments].map((target) => ({
      ...target,
      weight: canaryShare(target.weight, maxWeight, steps) * unit,
    }));
    const rest = targetOf(request, stable, Math.max(0, steps * unit - totalOf(ahead)));
    return forwardAction([...ahead, rest, ...others], stickySeconds(request));
  };
  const isAtRest = (text: string): boolean => {
    const shape = (action: string): string => {
      const { targets, stickySeconds: seconds } = readForward(action);
      return forwardAction(
        targets.map((it) => ({ ...it, weight: Math.sign(it.weight) })),
        Number(seconds) || undefined,
      );
    };
    return saysTheSame(shape(text), shape(rewritten(text, 0)));
  };

  const live = liveAction(request, ingress) ?? '';
  // A port that its Service lacks would stop the whole IngressGroup.
  const experiments = reached.flatMap(({ serviceName: service, weight, port }) => {
    const known = port ?? readForward(live).targets.find((target) => target.service === service)?.port;
    return known === undefined ? [] : [{ service, port: String(known), weight }];
  });
  const [wanted, atRest] = [rewritten(live, split.canary.weight, experiments), rewritten(live, 0)];
  const users = [live, ...noted(request, ingress, 'replaced')].find(
    (text) => text !== atRest && isAtRest(text) && saysTheSame(rewritten(text, 0), atRest),
  );
  const additions = {
    replaced: users === undefined || wanted === atRest ? [] : [users],
    services: experiments.map(({ service }) => service),
    others: readForward(atRest)
      .targets.map(({ service }) => service)
      .filter((service) => !own.includes(service)),
  };
  return { action: wanted === atRest ? (users ?? wanted) : wanted, additions };
}
