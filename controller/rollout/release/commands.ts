// What users did since the last pass, as commands: a new template, new steps, an abort, a retry, a full promotion.
import { readRelease, type StoredRelease } from '../../api/release/read.ts';
import { stepHash } from '../../pods/identity/hashes.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { fastTrackReason, insideRollbackWindow, returnsToWaitingStable } from './fast-track.ts';
import { applyCommand, factsOf, type ReleaseState } from './state.ts';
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

/** Status does not say in which order things were done, so the order here decides. */
function commandsOf(observed: ObservedRollout, { release, commands }: StoredRelease): Command[] {
  const { current, stable, specState } = observed;
  const sound = specState.kind === 'sound';
  const edit = editOf(observed);
  const skipGates = (): Command => ({ kind: 'skipGates', why: fastTrackReason(observed) });
  const fastRollback = edit?.kind === 'newRevision' && returnsToWaitingStable(observed);
  // A new abort may have come after the edit. It stands unless there is an unfinished revision that it was meant for.
  const abortIsForThis = edit?.kind !== 'newRevision' || release.kind === 'stable';
  const inOrder: (Command | false | undefined)[] = [
    edit,
    sound && current === stable && { kind: 'promote', why: release.stableHash ? 'stableIsGone' : 'firstDeploy' },
    (edit === undefined ? commands.includes('promoteFull') : fastRollback) && skipGates(),
    commands.includes('abort') && abortIsForThis && USER_ABORT,
    sound && insideRollbackWindow(observed) && skipGates(),
    commands.includes('retry') && { kind: 'retry' },
  ];
  return inOrder.filter((command) => !!command);
}

export function takeInCommands(observed: ObservedRollout): ReleaseState {
  const stored = readRelease(observed.rollout);
  const { release, happened } = commandsOf(observed, stored).reduce<ReleaseState>(
    (state, command) => applyCommand(observed, state, command),
    { release: stored.release, happened: [] },
  );
  return { release: withValidStep(release, factsOf(observed)), happened };
}
