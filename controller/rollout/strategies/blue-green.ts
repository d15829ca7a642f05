// Blue-green: the new revision comes up beside the old, passes its gates, and then takes all traffic at once.
import { parseTime } from '../../api/time.ts';
import type { BlueGreenStrategy } from '../../api/types.ts';
import { verifyTargets } from '../../traffic/routing.ts';
import { analysisGate, type Gate, hasTemplates } from '../gates/analysis.ts';
import { assessHold, type Hold } from '../gates/hold.ts';
import { combine, type Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { type Revision, sizedFor } from '../observe/revision.ts';
import {
  type Control,
  isHalted,
  isPromoted,
  pauseOf,
  promoted,
  whyGatesWereSkipped,
  withoutPause,
  withPause,
  withRun,
} from '../release/control.ts';
import { readDrain } from '../revisions/drain.ts';
import { retireAborted, retireOld } from '../revisions/retirement.ts';
import { canServe, managerOf, pointService, selectedHash, serviceNamed } from '../revisions/services.ts';
import { DEFAULT_SCALE_DOWN_DELAY_SECONDS } from '../spec/spec.ts';
import type { Decision } from './canary.ts';

/** The hash that the active Service has, or had until something stripped it. */
export function activeHashOf(observed: ObservedRollout, strategy: BlueGreenStrategy): string | undefined {
  const remembered = observed.revisions.find((revision) => revision.hash === observed.stored.blueGreen?.activeSelector);
  return selectedHash(observed.snapshot.services.get(strategy.activeService)) ?? remembered?.hash;
}

const waiting = (control: Control, effects: Effects = {}): Gate => ({ control, outcome: 'waiting', effects });
const passed = (control: Control, effects: Effects = {}): Gate => ({ control, outcome: 'passed', effects });

function runGate(
  observed: ObservedRollout,
  control: Control,
  slot: 'PrePromotion' | 'PostPromotion',
  ready: boolean,
): Gate {
  const { prePromotionAnalysis, postPromotionAnalysis } = observed.rollout.spec.strategy?.blueGreen ?? {};
  const block = slot === 'PrePromotion' ? prePromotionAnalysis : postPromotionAnalysis;
  if (!hasTemplates(block)) {
    const resuming = control.resuming && control.runs[slot]?.status !== 'Inconclusive';
    return passed({ ...withoutPause(withRun(control, slot, undefined), 'InconclusiveAnalysisRun'), resuming });
  }
  return ready || control.runs[slot] !== undefined ? analysisGate(observed, control, slot, block) : waiting(control);
}

function pauseGate(
  observed: ObservedRollout,
  strategy: BlueGreenStrategy,
  control: Control,
  hold: Hold,
  ready: boolean,
): Gate {
  const { autoPromotionEnabled = true, autoPromotionSeconds = 0 } = strategy;
  const raised = pauseOf(control, 'BlueGreenPause');
  if (control.resuming) return passed(control);
  if (autoPromotionEnabled && autoPromotionSeconds <= 0)
    return ready ? passed(control) : waiting(withoutPause(control, 'BlueGreenPause'));
  if (raised === undefined && !ready) return waiting(control);

  const paused = withPause(control, 'BlueGreenPause', observed.now);
  if (!autoPromotionEnabled) return waiting(paused);
  const until = (parseTime(raised?.startTime) ?? observed.now) + autoPromotionSeconds * 1000;
  if (observed.now < until) return waiting(paused, { wakeAt: until });
  return hold.since === undefined ? passed(paused) : waiting(paused);
}

/** The gates before the cutover. Passing them is stored as `approved`, so that none is asked twice. */
function approve(observed: ObservedRollout, strategy: BlueGreenStrategy, control: Control, hold: Hold): Gate {
  const { current, replicas, rollout } = observed;
  const wanted = strategy.previewReplicaCount ?? replicas;
  const ready =
    current.observed && current.size === wanted && hold.available >= wanted && current.replicaSet !== undefined;
  const analysis = runGate(observed, control, 'PrePromotion', ready);
  if (analysis.outcome !== 'passed') return analysis;
  const pause = pauseGate(observed, strategy, analysis.control, hold, ready);
  const effects = combine(analysis.effects, pause.effects);
  if (pause.outcome !== 'passed' || rollout.spec.paused === true) return waiting(pause.control, effects);
  return passed({ ...pause.control, pauses: [], resuming: false, approved: true }, effects);
}

/** The gates after the cutover. */
function confirm(observed: ObservedRollout, strategy: BlueGreenStrategy, control: Control, whole: boolean): Gate {
  const { rollout, snapshot, now } = observed;
  const world = snapshot.routers;
  const targets =
    world && verifyTargets({ rollout, serviceName: strategy.activeService, world, previous: snapshot, now });
  const obstacle = targets !== undefined && targets.verdict.kind !== 'inForce' ? targets.verdict.reason : undefined;
  const ready = whole && obstacle === undefined;
  const analysis = control.promoteFull ? passed(control) : runGate(observed, control, 'PostPromotion', ready);
  const effects = combine(analysis.effects, targets, { obstacle });
  return analysis.outcome === 'passed' && !ready ? waiting(analysis.control, effects) : { ...analysis, effects };
}

function advance(observed: ObservedRollout, strategy: BlueGreenStrategy, control: Control, hold: Hold): Gate {
  const { current, stable, replicas, rollout } = observed;
  const active = activeHashOf(observed, strategy);
  if (active !== current.hash) {
    if (control.approved || control.promoteFull) return waiting(control);
    // Nothing of this Rollout has served yet, so there is nothing for the gates to protect.
    const isFirstToServe = active === undefined && stable.available === 0 && replicas > 0;
    if (isFirstToServe) return waiting({ ...control, pauses: [], resuming: false, approved: true });
    const gate = approve(observed, strategy, control, hold);
    return gate.outcome === 'passed' ? { ...gate, outcome: 'waiting' } : gate;
  }

  const whole = current.observed && current.size >= replicas && hold.available >= replicas && hold.since === undefined;
  const live = { ...withoutPause(control, 'BlueGreenPause'), approved: !control.promoteFull };
  const gate = confirm(observed, strategy, live, whole);
  const stripped = selectedHash(observed.snapshot.services.get(strategy.activeService)) === undefined;
  if (gate.outcome !== 'passed' || rollout.spec.paused === true || stripped) return gate;
  const why = control.promoteFull ? whyGatesWereSkipped(observed) : 'Completed blue-green update';
  return { ...gate, control: promoted(observed, gate.control, why) };
}

/** Which revision the active Service must select after this pass. It stays wherever there is no better place for it. */
function activeSideFor(
  observed: ObservedRollout,
  strategy: BlueGreenStrategy,
  control: Control,
  hold: Hold,
): Revision | undefined {
  const { current, stable, revisions: revisions, replicas } = observed;
  const service = serviceNamed(observed, strategy.activeService);
  const now = revisions.find((revision) => revision.hash === activeHashOf(observed, strategy));
  if (service === undefined || (isHalted(observed, control) && now !== undefined)) return now;

  const cleared = control.abort === undefined && (control.approved || control.promoteFull);
  const whole = current.size >= replicas && hold.available >= replicas && current.replicaSet !== undefined;
  if (cleared && whole && observed.specState.kind === 'sound') return current;
  if (now === current && control.abort === undefined) return current;
  const managed = now !== undefined && managerOf(service) !== undefined;
  return canServe(observed, stable, managed) ? stable : now;
}

/** `active` is the hash in the active Service, and `switching` says that this pass changes it. */
function sizeCurrent(
  observed: ObservedRollout,
  strategy: BlueGreenStrategy,
  control: Control,
  { active, switching }: { active?: string; switching: boolean },
): Effects {
  const { current, replicas } = observed;
  const drain = readDrain(observed, active ?? '-');
  const sized = (size: number, awaited = false): Effects =>
    combine({ changes: [{ name: current.name, size }] }, drain.record({ settled: !switching, awaited }));
  if (active === current.hash) return sized(replicas);
  if (control.abort !== undefined) return retireAborted(observed, true, strategy.abortScaleDownDelaySeconds);
  const kept = Math.min(current.size, replicas);
  if (observed.specState.kind !== 'sound') return sized(current.size === sizedFor(current, replicas) ? replicas : kept);

  const cleared = control.approved || control.promoteFull || isPromoted(observed, control);
  const size = cleared ? replicas : (strategy.previewReplicaCount ?? replicas);
  // A revision that was active a moment ago may come back as the preview, and shrinks to that only after the drain.
  return size < kept && (switching || !drain.drained) ? sized(kept, true) : sized(size);
}

export function decideBlueGreen(observed: ObservedRollout, strategy: BlueGreenStrategy, before: Control): Decision {
  const { current, stable, replicas, snapshot } = observed;
  const underway = observed.specState.kind === 'sound' && !isPromoted(observed, before) && before.abort === undefined;
  const gate = underway ? advance(observed, strategy, before, assessHold(observed, before)) : waiting(before);
  const { control } = gate;
  const hold = assessHold(observed, control);

  const activeSide = activeSideFor(observed, strategy, control, hold);
  const preview = serviceNamed(observed, strategy.previewService);
  const previewStays = isHalted(observed, control) && selectedHash(preview) !== undefined;
  const writes = [
    ...(previewStays ? [] : pointService(observed, preview, current)),
    ...(activeSide === undefined
      ? []
      : pointService(observed, serviceNamed(observed, strategy.activeService), activeSide)),
  ];

  const active = activeHashOf(observed, strategy);
  const formerStable = isPromoted(observed, control) && stable !== current ? stable : undefined;
  const selected = [active, selectedHash(snapshot.services.get(strategy.previewService ?? ''))];
  // A Service without a hash selects every revision, so any that has pods may be the one that serves.
  const servesAll = active === undefined && current.available < replicas;
  const retirements = retireOld(observed, {
    revisions: formerStable === undefined ? observed.old : [formerStable, ...observed.old],
    delaySeconds: strategy.scaleDownDelaySeconds ?? DEFAULT_SCALE_DOWN_DELAY_SECONDS,
    revisionLimit: strategy.scaleDownDelayRevisionLimit,
    isInUse: (revision) => selected.includes(revision.hash) || (servesAll && revision.available > 0),
    trafficIsKnown: true,
    formerStable,
  });
  const sizes = combine(
    sizeCurrent(observed, strategy, control, { active, switching: activeSide?.hash !== active }),
    formerStable === undefined ? { changes: [{ name: stable.name, size: replicas }] } : undefined,
  );
  return { control, hold, effects: combine(gate.effects, sizes, retirements, { writes }) };
}
