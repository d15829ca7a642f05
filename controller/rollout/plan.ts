import { EMPTY_PLAN, type Plan } from '../api/plan.ts';
import { tidyChildren } from './gates/children.ts';
import { assessHold, tooManyRestarts } from './gates/hold.ts';
import { combine } from './observe/effects.ts';
import { readSituation, type Situation, trustedSelector } from './observe/observed-rollout.ts';
import { claimReplicaSets } from './observe/ownership.ts';
import type { RolloutSnapshot } from './observe/snapshot.ts';
import { aborted, type Control, insideRollbackWindow, isPromoted, takeInUserActions } from './release/control.ts';
import { planEphemeralMetadata } from './revisions/ephemeral-metadata.ts';
import { trimHistory } from './revisions/history.ts';
import { plannedSize, replicaSetWrites } from './revisions/replica-set-writes.ts';
import { planRestart } from './revisions/restart.ts';
import { markCurrent } from './revisions/revision-marks.ts';
import { releaseUnnamedServices } from './revisions/services.ts';
import { report, type Report } from './status/status.ts';
import { keepSplit } from './strategies/basic-canary.ts';
import { decideBlueGreen } from './strategies/blue-green.ts';
import { type Decision, decideCanary } from './strategies/canary.ts';
import { orderWrites } from './write-order.ts';

/** Everything that is safe to do for one Rollout now. It reads no clock and no network. */
export function plan(snapshot: RolloutSnapshot, now: number): Plan {
  if (snapshot.rollout.metadata.deletionTimestamp !== undefined) return EMPTY_PLAN;

  const claim = claimReplicaSets(snapshot, snapshot.frozen === undefined ? trustedSelector(snapshot) : undefined);
  if (claim.adopting)
    return { ...EMPTY_PLAN, writes: claim.effects.writes ?? [], questions: claim.effects.questions ?? [] };

  const situation = readSituation(snapshot, claim.owned, now);
  const taken = takeInUserActions(situation);
  const restarts = tooManyRestarts(situation, taken);
  let pass = runPass(situation, restarts === undefined ? taken : aborted(situation, taken, restarts));
  if (pass.timeout !== undefined && abortsAtDeadline(situation, pass.control)) {
    pass = runPass(situation, aborted(situation, taken, pass.timeout));
  }

  const { control, status } = pass;
  const effects = combine(
    situation.effects,
    claim.effects,
    markCurrent(situation, control),
    planEphemeralMetadata(situation, control),
    pass.effects,
    tidyChildren(situation, control),
    releaseUnnamedServices(situation),
    trimHistory(situation),
  );
  const writes = [...replicaSetWrites(situation, effects.changes), ...effects.writes];
  const { events, questions, notices, wakeAt } = effects;
  return { writes: orderWrites(situation, { control, status, events, writes }), questions, notices, wakeAt };
}

function runPass(situation: Situation, before: Control): Report & Pick<Decision, 'control'> {
  const decision = decide(situation, before);
  const { control, hold } = decision;
  const resizing = situation.sides.some((side) => plannedSize(decision.effects.changes ?? [], side) !== side.size);
  const restart = planRestart(situation, control, resizing);
  const reported = report(situation, decision, restart.restartedAt);
  const effects = combine(hold.effects, decision.effects, restart.effects, reported.effects);
  return { control, ...reported, effects };
}

function decide(situation: Situation, control: Control): Decision {
  const { canary, blueGreen } = situation.rollout.spec.strategy ?? {};
  // Status says which strategy is in force, even if a spec that cannot be trusted names the other, or both.
  if (control.stepHash !== undefined) return decideCanary(situation, canary ?? {}, control);
  if (blueGreen !== undefined) return decideBlueGreen(situation, blueGreen, control);
  return { control, hold: assessHold(situation, control), effects: keepSplit(situation, {}) };
}

function abortsAtDeadline(situation: Situation, control: Control): boolean {
  // A template that could not be checked has no update yet, and an abort would hit the one before it.
  const asked = situation.rollout.spec.progressDeadlineAbort === true && situation.specState.kind !== 'unchecked';
  return asked && !isPromoted(situation, control) && !insideRollbackWindow(situation);
}
