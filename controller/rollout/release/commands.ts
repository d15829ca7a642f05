// What users did since the last pass, as commands: a new template, new steps, an abort, a retry, a full promotion.
import { readRelease, type StoredRelease } from '../../api/release/read.ts';
import { isStopped, type Release } from '../../api/release/release.ts';
import { stepHash } from '../../pods/identity/hashes.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { fastTrackReason, insideRollbackWindow, returnsToWaitingStable } from './fast-track.ts';
import { stopCause } from './in-group.ts';
import { applyCommand, factsOf, isRetried, type ReleaseState } from './state.ts';
import { type Command, withValidStep } from './transitions.ts';

const USER_ABORT: Command = { kind: 'abort', cause: { kind: 'user' } };

/** Either dialect will do, and the stored value then stays. */
export function stepsAreUnchanged({ rollout, stored }: ObservedRollout): boolean {
  const canary = rollout.spec.strategy?.canary;
  if (canary === undefined) return stored.currentStepHash === undefined;
  return (['v1.9', 'v1.8'] as const).some((dialect) => stepHash(canary.steps, dialect) === stored.currentStepHash);
}

function editOf(observed: ObservedRollout): Command | undefined {
  const { rollout, stored, current, specState } = observed;
  const canary = rollout.spec.strategy?.canary;
  const hasNewSteps = specState.kind === 'sound' && !stepsAreUnchanged(observed);
  const hash = hasNewSteps ? canary && stepHash(canary.steps, observed.dialect()) : stored.currentStepHash;
  if (current.hash !== (stored.currentPodHash ?? '')) return { kind: 'newRevision', stepHash: hash };
  return hasNewSteps ? { kind: 'newSteps', stepHash: hash } : undefined;
}

/** Status names another stable revision than the one that was found, or none. */
function stableChangeOf(
  { current, stable, rollback, specState }: ObservedRollout,
  release: Release,
): Command | undefined {
  const why = rollback === undefined ? 'stableIsGone' : 'rollback';
  if (stable.hash === release.stableHash) return undefined;
  if (stable !== current || why === 'rollback')
    return stable.replicaSet === undefined ? undefined : { kind: 'replaceStable', hash: stable.hash, why };
  return specState.kind === 'sound' ? { kind: 'promote', why: release.stableHash ? why : 'firstDeploy' } : undefined;
}

/** A revision that was rejected is aborted again wherever it turns up. */
function standingRejection(observed: ObservedRollout): Command | undefined {
  const { current, rollback, settings } = observed;
  if (rollback?.leaves === current.hash) return { kind: 'abort', cause: { kind: 'rollback', request: rollback } };
  if (current.rejection === undefined || !settings.policy.keepsRejections || isRetried(observed)) return undefined;
  return { kind: 'abort', cause: { kind: 'rejected', rejection: current.rejection } };
}

/** Status does not say in which order things were done, so the order here decides. */
function commandsOf(observed: ObservedRollout, { release, commands }: StoredRelease): Command[] {
  const { specState, settings } = observed;
  const edit = editOf(observed);
  const stableChange = stableChangeOf(observed, release);
  const skipGates = (): Command => ({ kind: 'skipGates', why: fastTrackReason(observed) });
  const fastRollback = edit?.kind === 'newRevision' && returnsToWaitingStable(observed);
  const inWindow = specState.kind === 'sound' && insideRollbackWindow(observed);
  // A new abort may have come after the edit. It stands unless there is an unfinished revision that it was meant for.
  const abortIsForThis = edit?.kind !== 'newRevision' || release.kind === 'stable';
  const mayRejoin = isStopped(release) && !commands.includes('abort') && stopCause(observed, release) === undefined;
  const inOrder: (Command | false | undefined)[] = [
    stableChange?.kind === 'replaceStable' && stableChange,
    edit,
    stableChange?.kind === 'promote' && stableChange,
    isRetried(observed) && { kind: 'retry' },
    mayRejoin && { kind: 'retry', byGroup: true },
    ((edit === undefined ? commands.includes('promoteFull') : fastRollback) || inWindow) && skipGates(),
    commands.includes('abort') && abortIsForThis && USER_ABORT,
    standingRejection(observed),
    // In Argo Rollouts the window overrules an abort.
    inWindow && !settings.policy.keepsRejections && skipGates(),
  ];
  return inOrder.filter((command) => !!command);
}

export function takeInCommands(observed: ObservedRollout): ReleaseState {
  const stored = readRelease(observed.rollout);
  const commanded = commandsOf(observed, stored).reduce<ReleaseState>(
    (state, command) => applyCommand(observed, state, command),
    { release: stored.release, happened: [] },
  );
  const cause = stopCause(observed, commanded.release);
  const { release, happened } = cause ? applyCommand(observed, commanded, { kind: 'abort', cause }) : commanded;
  return { release: withValidStep(release, factsOf(observed)), happened };
}
