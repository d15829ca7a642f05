// The words for what happened to a release. They are those of Argo Rollouts, which notifications and scripts match.
import { normal, type PlannedEvent, warning } from '../../api/plan.ts';
import type { AbortCause, Release, RunSlot } from '../../api/release/release.ts';
import { describeRejection } from '../../api/release/revision-record.ts';
import type { RollbackRequest } from '../../api/release/rollback-request.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { describeStep } from '../spec/steps.ts';
import { insideRollbackWindow } from './fast-track.ts';
import type { ReleaseState, Transition } from './state.ts';
import type { PromotionReason } from './transitions.ts';

export const RUN_TITLES: Readonly<Record<RunSlot, string>> = {
  Step: 'Step-based analysis',
  Background: 'Background analysis',
  PrePromotion: 'Blue/green pre-promotion analysis',
  PostPromotion: 'Blue/green post-promotion analysis',
};

const PROMOTION_REASONS: Readonly<Record<Exclude<PromotionReason, 'stepsCompleted'>, string>> = {
  firstDeploy: 'Initial deploy',
  stableIsGone: 'The stable ReplicaSet no longer exists',
  cutoverCompleted: 'Completed blue-green update',
  fullPromotion: 'Full promotion requested',
  rollbackWindow: 'Rollback within window',
  fastRollback: 'Fast rollback',
};

export function describePromotion(why: PromotionReason, stepCount: number): string {
  return why === 'stepsCompleted' ? `Completed all ${stepCount} canary steps` : PROMOTION_REASONS[why];
}

export const describeRollback = ({ reason }: RollbackRequest): string =>
  reason ? `rolled back: ${reason}` : 'rolled back';

/** Nothing is said about a user's abort. */
export function describeAbort(cause: AbortCause | undefined): string | undefined {
  if (cause === undefined || cause.kind === 'user') return undefined;
  if (cause.kind === 'rollback') return describeRollback(cause.request);
  if (cause.kind === 'rejected') return `this template was ${describeRejection(cause.rejection)}`;
  const detail = cause.detail ? `: ${cause.detail}` : '';
  if (cause.kind === 'analysis') return `${RUN_TITLES[cause.slot]} phase error/failed${detail}`;
  return cause.kind === 'experiment' ? `Experiment analysis phase is error/failed${detail}` : cause.detail;
}

export const RESUMED_EVENT = normal('RolloutResumed', 'Rollout is resumed');

export function notCompletedEvent({ current: { number, hash } }: ObservedRollout): PlannedEvent {
  return normal('RolloutNotCompleted', `Rollout not completed, started update to revision ${number} (${hash})`);
}

function newRevisionEvents(observed: ObservedRollout, to: Release): PlannedEvent[] {
  const { current, stable, settings } = observed;
  const updated = normal('RolloutUpdated', `Rollout updated to revision ${current.number}`);
  if (to.kind === 'stable') return [updated, normal('SkipSteps', 'Rollback to stable ReplicaSets')];
  if (current === stable || (current.rejection !== undefined && settings.policy.keepsRejections)) return [updated];
  const skipped = normal('SkipSteps', 'Rollback to active ReplicaSets within RollbackWindow');
  return [updated, notCompletedEvent(observed), ...(insideRollbackWindow(observed) ? [skipped] : [])];
}

function transitionEvents(observed: ObservedRollout, { from, command, to }: Transition): PlannedEvent[] {
  const { current, rollout } = observed;
  const steps = rollout.spec.strategy?.canary?.steps ?? [];
  switch (command.kind) {
    case 'newRevision':
      return newRevisionEvents(observed, to);
    case 'completeStep': {
      const stepIndex = from.stepIndex ?? 0;
      const message = `Rollout step ${stepIndex + 1}/${steps.length} completed (${describeStep(steps[stepIndex] ?? {})})`;
      return [{ ...normal('RolloutStepCompleted', message), stepIndex }];
    }
    case 'promote': {
      const why = describePromotion(command.why, steps.length);
      const message = `Rollout completed update to revision ${current.number} (${current.hash}): ${why}`;
      return [normal('RolloutCompleted', message)];
    }
    case 'replaceStable': {
      const stable = `revision ${observed.stable.number} (${command.hash})`;
      if (command.why === 'rollback') return [normal('RolloutRolledBack', `Rollout rolled back to ${stable}`)];
      if (from.stableHash === undefined) return [normal('StableReplaced', `Found ${stable}, which stays stable`)];
      return [warning('StableReplaced', `The stable ReplicaSet no longer exists, and ${stable} takes its place`)];
    }
    default:
      // An abort is announced with its condition, and the rest by what follows from them.
      return [];
  }
}

export function releaseEvents(observed: ObservedRollout, { happened }: ReleaseState): PlannedEvent[] {
  return happened.flatMap((entry) => (entry.kind === 'gateEvent' ? entry.event : transitionEvents(observed, entry)));
}
