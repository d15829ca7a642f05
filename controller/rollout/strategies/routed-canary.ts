// Sizes of a canary behind a router. A side grows at once, and shrinks only when its traffic has left and drained.
import type { CanaryStrategy } from '../../api/types.ts';
import type { RouterWorld } from '../../traffic/core/router.ts';
import { type Goal, highestWeight, lowestWeight, stableIsDown } from '../../traffic/ordering.ts';
import { canaryCount, podsFor, type Sizing, stableCount, stepBack } from '../../traffic/routed-counts.ts';
import { verifyTargets } from '../../traffic/routing.ts';
import type { Hold } from '../gates/hold.ts';
import { combine, type Effects } from '../observe/effects.ts';
import type { Situation } from '../observe/observed-rollout.ts';
import { rescaledSize, type Side, sizedFor } from '../observe/revision.ts';
import { type Control, isHalted, isPromoted, stepsAreUnchanged } from '../release/control.ts';
import { retireAborted, retireOld } from '../revisions/retirement.ts';
import { DEFAULT_SCALE_DOWN_DELAY_SECONDS, meetsThreshold } from '../spec/spec.ts';
import { canaryScaleAt, maxWeightOf, stepWeight } from '../spec/steps.ts';
import type { CanaryMove } from './basic-canary.ts';
import { planTraffic, type RoutingStatus, type TrafficPass } from './routed-traffic.ts';

export interface RoutedMove extends CanaryMove, Pick<TrafficPass, 'experimentRefusal'> {
  readonly routing: RoutingStatus;
}

function goalOf(situation: Situation, canary: CanaryStrategy, control: Control, hold: Hold, sizing: Sizing): Goal {
  const { current, stable, replicas } = situation;
  const steps = canary.steps ?? [];
  if (isPromoted(situation, control)) return { kind: 'rest' };
  if (control.abort !== undefined) {
    const keepsItsSize = canary.abortScaleDownDelaySeconds !== undefined;
    const covered = Math.max(replicas - stable.available, keepsItsSize ? 0 : current.available);
    const weights = steps.flatMap((step) => step.setWeight ?? []);
    const walksBack = sizing.dynamic && situation.specState.kind === 'sound' && !isHalted(situation, control);
    return { kind: 'abort', weight: walksBack ? stepBack(sizing, weights, covered) : 0 };
  }
  if (situation.specState.kind !== 'sound') return { kind: 'keep' };
  if (control.promoteFull) return { kind: 'promoteFull' };

  const index = control.stepIndex ?? 0;
  const pods = canaryCount(sizing, stepWeight(canary, index), canaryScaleAt(canary, index));
  const ready = current.size >= pods && meetsThreshold(hold.available, pods, canary.replicaProgressThreshold);
  // Without steps, traffic moves by the stable Service's switch alone.
  return { kind: 'step', weight: steps.length === 0 ? 0 : stepWeight(canary, index), pods, ready };
}

/** The canary's size while nothing may move: as it is, but for a change of `replicas`. */
function keptSize(situation: Situation, canary: CanaryStrategy, sizing: Sizing): number {
  const { current, stored, replicas } = situation;
  const index = stored.currentStepIndex ?? 0;
  const countFor = (count: number): number =>
    canaryCount({ ...sizing, replicas: count }, stepWeight(canary, index), canaryScaleAt(canary, index));
  const sizedByStep = stepsAreUnchanged(situation) && countFor(sizedFor(current, replicas)) === current.size;
  return sizedByStep ? countFor(replicas) : rescaledSize(current, replicas);
}

/** With a router that cannot be used, weights and selectors stay. Sizes follow `replicas`, and stable may grow. */
function frozenMove(situation: Situation, canary: CanaryStrategy, control: Control, sizing: Sizing): RoutedMove {
  const { current, stable, stored, replicas } = situation;
  const weights = stored.canary?.weights;
  const shares = sizing.dynamic && control.abort === undefined && current !== stable;
  const share = Math.max(rescaledSize(stable, replicas), podsFor(weights?.stable.weight ?? sizing.maxWeight, sizing));
  const changes = [
    { name: current.name, size: keptSize(situation, canary, sizing) },
    { name: stable.name, size: shares ? Math.min(share, replicas) : replicas },
    ...situation.old.map(({ name, size }) => ({ name, size: Math.min(size, replicas) })),
  ];
  const routing = { alb: stored.alb, albs: stored.albs, weights };
  return { effects: { changes }, reached: false, complete: false, routing };
}

function wantedSizes(
  situation: Situation,
  canary: CanaryStrategy,
  control: Control,
  pass: TrafficPass,
): Map<Side, number> {
  const { current, stable, replicas } = situation;
  const { traffic, order } = pass;
  const { goal, sizing } = traffic;
  if (goal.kind === 'rest') return new Map([[stable, replicas]]);

  const index = control.stepIndex ?? 0;
  const scale = goal.kind === 'step' ? canaryScaleAt(canary, index) : undefined;
  const weight =
    goal.kind === 'abort' ? order.aim : goal.kind === 'step' ? stepWeight(canary, index) : sizing.maxWeight;
  const stableWeight = sizing.maxWeight - Math.min(lowestWeight(traffic), order.aim);
  const stays = goal.kind === 'keep' || isHalted(situation, control);
  const forGoal = stays ? keptSize(situation, canary, sizing) : canaryCount(sizing, weight, scale);
  // Weight that cannot go back to stable yet keeps its pods. If it never can, the new revision needs pods for it.
  const stranded = order.weight > order.aim ? podsFor(order.weight, sizing) : 0;
  const takesOver = stableIsDown(traffic) && goal.kind !== 'abort' && !stays;
  const forTraffic = takesOver ? stranded : Math.min(stranded, rescaledSize(current, replicas));
  return new Map([
    [current, Math.max(forGoal, forTraffic)],
    [stable, stableCount(sizing, weight, stableWeight, scale)],
  ]);
}

function retireUnused(situation: Situation, canary: CanaryStrategy, pass: TrafficPass, world: RouterWorld): Effects {
  const { rollout, snapshot, now, old } = situation;
  const { traffic } = pass;
  const idle = highestWeight(traffic) === 0 && !traffic.hasLiveRoutes;
  const inUse = traffic.selectors.filter((it) => !(it.role === 'canary' && it.swapsRoles === true && idle));
  const isInUse = (side: Side): boolean => inUse.some(({ hash }) => hash === side.hash);

  // A load balancer that targets pods directly must have registered the new ones before the old ones go.
  const atRest = traffic.goal.kind === 'rest';
  const serviceName = canary.pingPong === undefined ? canary.stableService : undefined;
  const targets =
    atRest && serviceName !== undefined && old.some((side) => side.size > 0 && !isInUse(side))
      ? verifyTargets({ rollout, serviceName, world, recall: snapshot, now })
      : undefined;
  const delayed = atRest && !traffic.sizing.dynamic;
  const retirements = retireOld(situation, {
    sides: old,
    delaySeconds: delayed ? (canary.scaleDownDelaySeconds ?? DEFAULT_SCALE_DOWN_DELAY_SECONDS) : 0,
    revisionLimit: canary.scaleDownDelayRevisionLimit,
    isInUse,
    trafficIsKnown: pass.settled && (targets === undefined || targets.verdict.kind === 'inForce'),
  });
  return combine(retirements, targets);
}

function lacksRouter({ specState }: Situation): boolean {
  const isRouter = ({ code, path }: { code: string; path: readonly unknown[] }): boolean =>
    code === 'Unsupported' && path.includes('trafficRouting');
  return specState.kind === 'invalid' && specState.problems.some(isRouter);
}

export function moveRoutedCanary(
  situation: Situation,
  canary: CanaryStrategy,
  control: Control,
  hold: Hold,
): RoutedMove {
  const { current, stable, replicas, snapshot } = situation;
  const sizing: Sizing = {
    replicas,
    maxWeight: maxWeightOf(canary),
    dynamic: canary.dynamicStableScale === true,
    minPods: canary.minPodsPerReplicaSet ?? 0,
  };
  const world = snapshot.routers;
  if (world?.synced !== true || canary.trafficRouting === undefined || lacksRouter(situation)) {
    return frozenMove(situation, canary, control, sizing);
  }

  const goal = goalOf(situation, canary, control, hold, sizing);
  const pass = planTraffic(situation, { canary, control, hold, sizing, goal, world });
  const { traffic, order, drain, settled, experimentRefusal } = pass;

  const sizes = wantedSizes(situation, canary, control, pass);
  const waitsOutDelay = goal.kind === 'abort' && (!sizing.dynamic || canary.abortScaleDownDelaySeconds !== undefined);
  if (waitsOutDelay) sizes.delete(current);
  const mayShrink = settled && drain.drained && !isHalted(situation, control);
  let shrinkWaits = false;
  const changes = [...sizes].map(([side, wanted]) => {
    // Fewer `replicas` is no shift of traffic, so that much goes at once.
    const kept = Math.min(side.size, rescaledSize(side, replicas));
    const waits = wanted < kept && !mayShrink && !(side === stable && wanted === replicas);
    shrinkWaits ||= waits;
    return { name: side.name, size: waits ? kept : wanted };
  });
  const trafficHasLeft = settled && order.weight === 0 && !isHalted(situation, control);
  const abandoned = waitsOutDelay
    ? retireAborted(situation, trafficHasLeft, canary.abortScaleDownDelaySeconds)
    : undefined;

  const inPlace = settled && current.observed && current.size === sizes.get(current);
  const wantsTraffic = goal.kind === 'step' && goal.pods > 0;
  const weightIsSet = order.weight === order.aim || (stableIsDown(traffic) && order.canaryServes);
  const reached = goal.kind === 'step' && inPlace && goal.ready && weightIsSet && (order.canaryServes || !wantsTraffic);
  const whole = inPlace && meetsThreshold(hold.available, replicas, canary.replicaProgressThreshold);
  const finishing =
    goal.kind === 'promoteFull' ? whole : reached && (control.stepIndex ?? 0) >= (canary.steps?.length ?? 0);
  // The stable Service switches with the promotion, so its traffic drains first.
  const finalDrain = finishing && order.weight === sizing.maxWeight;

  // At rest the clock runs too, so that the next update need not wait for it.
  const awaited = order.awaitsDrain || shrinkWaits || finalDrain || goal.kind === 'rest';
  const effects = combine(
    drain.record({ settled, awaited }),
    { changes },
    abandoned,
    retireUnused(situation, canary, pass, world),
    pass.effects,
  );
  const complete = finishing && (!finalDrain || drain.drained);
  return { effects, reached, complete, routing: pass.status, experimentRefusal };
}
