import { EMPTY_PLAN, type Plan } from '../api/plan.ts';
import { tidyChildren } from './gates/children.ts';
import { assessHold, tooManyRestarts } from './gates/hold.ts';
import { combine } from './observe/effects.ts';
import { observeRollout, type ObservedRollout, trustedSelector } from './observe/observed-rollout.ts';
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

  const observed = observeRollout(snapshot, claim.owned, now);
  const taken = takeInUserActions(observed);
  const restarts = tooManyRestarts(observed, taken);
  let pass = runPass(observed, restarts === undefined ? taken : aborted(observed, taken, restarts));
  if (pass.timeout !== undefined && abortsAtDeadline(observed, pass.control)) {
    pass = runPass(observed, aborted(observed, taken, pass.timeout));
  }

  const { control, status } = pass;
  const effects = combine(
    observed.effects,
    claim.effects,
    markCurrent(observed, control),
    planEphemeralMetadata(observed, control),
    pass.effects,
    tidyChildren(observed, control),
    releaseUnnamedServices(observed),
    trimHistory(observed),
  );
  const writes = [...replicaSetWrites(observed, effects.changes), ...effects.writes];
  const { events, questions, notices, wakeAt } = effects;
  return { writes: orderWrites(observed, { control, status, events, writes }), questions, notices, wakeAt };
}

function runPass(observed: ObservedRollout, before: Control): Report & Pick<Decision, 'control'> {
  const decision = decide(observed, before);
  const { control, hold } = decision;
  const resizing = observed.revisions.some(
    (revision) => plannedSize(decision.effects.changes ?? [], revision) !== revision.size,
  );
  const restart = planRestart(observed, control, resizing);
  const reported = report(observed, decision, restart.restartedAt);
  const effects = combine(hold.effects, decision.effects, restart.effects, reported.effects);
  return { control, ...reported, effects };
}

function decide(observed: ObservedRollout, control: Control): Decision {
  const { canary, blueGreen } = observed.rollout.spec.strategy ?? {};
  // Status says which strategy is in force, even if a spec that cannot be trusted names the other, or both.
  if (control.stepHash !== undefined) return decideCanary(observed, canary ?? {}, control);
  if (blueGreen !== undefined) return decideBlueGreen(observed, blueGreen, control);
  return { control, hold: assessHold(observed, control), effects: keepSplit(observed, {}) };
}

function abortsAtDeadline(observed: ObservedRollout, control: Control): boolean {
  // A template that could not be checked has no update yet, and an abort would hit the one before it.
  const asked = observed.rollout.spec.progressDeadlineAbort === true && observed.specState.kind !== 'unchecked';
  return asked && !isPromoted(observed, control) && !insideRollbackWindow(observed);
}
