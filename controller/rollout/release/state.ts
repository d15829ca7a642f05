// A release as one pass takes it forward: where it stands, and what has happened to it in this pass.
import type { PlannedEvent } from '../../api/plan.ts';
import { readRelease } from '../../api/release/read.ts';
import { pauseOf, type Progressing, type Release } from '../../api/release/release.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import type { Revision } from '../observe/revision.ts';
import { waitsAtLastStep, whyGroupHolds } from './in-group.ts';
import { type Command, type Facts, transition } from './transitions.ts';
import { freezeOn } from './under-freeze.ts';

export interface Transition {
  readonly kind: 'transition';
  readonly from: Release;
  readonly command: Command;
  readonly to: Release;
}

/** Something that a gate saw, such as the new phase of a run. It is announced once the status is stored. */
export interface GateEvent {
  readonly kind: 'gateEvent';
  readonly event: PlannedEvent;
}

export interface ReleaseState<State extends Release = Release> {
  readonly release: State;
  /** In order. */
  readonly happened: readonly (Transition | GateEvent)[];
}

export function isProgressing(state: ReleaseState): state is ReleaseState<Progressing> {
  return state.release.kind === 'progressing';
}

export function factsOf({ rollout, current, specState, settings, now }: ObservedRollout): Facts {
  const canary = rollout.spec.strategy?.canary;
  return {
    now,
    currentHash: current.hash,
    specIsSound: specState.kind === 'sound',
    stepCount: canary?.steps?.length || undefined,
    hasPingPong: canary?.pingPong !== undefined,
    policy: settings.policy,
  };
}

export function applyCommand(observed: ObservedRollout, state: ReleaseState, command: Command): ReleaseState {
  const from = state.release;
  const to = transition(from, command, factsOf(observed));
  if (to === from) return state;
  return { release: to, happened: [...state.happened, { kind: 'transition', from, command, to }] };
}

/** What made the release start from its beginning in this pass, if anything did. */
export function restartOf({ happened }: ReleaseState): 'newRevision' | 'newSteps' | 'retry' | undefined {
  for (const entry of happened) {
    const kind = entry.kind === 'transition' ? entry.command.kind : undefined;
    if (kind === 'newRevision' || kind === 'newSteps' || kind === 'retry') return kind;
  }
  return undefined;
}

/** `spec.paused` stops what goes forward. Going back is never paused. */
export function isPausedBySpec({ rollout, settings }: ObservedRollout, release: Release): boolean {
  const goesForward =
    release.kind === 'progressing' || (release.kind === 'fastTrack' && release.why === 'fullPromotion');
  return rollout.spec.paused === true && (goesForward || !settings.policy.goesBackWhilePaused);
}

/** A freeze or the group keeps the release's pods and traffic as they are. */
export function isKeptStill(observed: ObservedRollout, release: Release): boolean {
  if (freezeOn(observed, release) !== undefined) return true;
  return (
    release.kind !== 'aborted' && (whyGroupHolds(observed, release) !== undefined || waitsAtLastStep(observed, release))
  );
}

/** Those, `spec.paused` and an inconclusive run stop scaling and Service switches. A pause step does not. */
export function isHalted(observed: ObservedRollout, release: Release): boolean {
  return (
    isPausedBySpec(observed, release) ||
    isKeptStill(observed, release) ||
    pauseOf(release, 'InconclusiveAnalysisRun') !== undefined
  );
}

/** A `retry` counts only for the revision that status showed as aborted. */
export function isRetried({ rollout, stored, current, rollback }: ObservedRollout): boolean {
  const isAsked = readRelease(rollout).commands.includes('retry') && current.hash === stored.currentPodHash;
  return isAsked && rollback?.leaves !== current.hash;
}

/** Whether the release may go forward in this pass. */
export function isUnderway({ specState }: ObservedRollout, { kind }: Release): boolean {
  return specState.kind === 'sound' && (kind === 'progressing' || kind === 'fastTrack');
}

/** An earlier revision that was rejected and still has pods. It leaves even while the next release stands still. */
export function isLeaving({ old, settings }: ObservedRollout, revision: Revision | undefined): boolean {
  const isRejected = revision?.rejection !== undefined && revision.size > 0 && old.includes(revision);
  return isRejected && settings.policy.keepsRejections;
}
