// The one reader of the status fields that hold a release. The controller, the CLI and the dashboard all use it.
import type { PauseCondition, Rollout, RolloutStatus } from '../types.ts';
import { readGroupRecord } from './group-record.ts';
import { isStopped, pausesOf, type Progressing, recordOf, type Release, type StatusCommand } from './release.ts';

export interface StoredRelease {
  /** The state that the controller last stored. */
  readonly release: Release;
  /** What users have asked for since, which the controller has yet to carry out. */
  readonly commands: readonly StatusCommand[];
}

function progressingOf(status: RolloutStatus): Progressing {
  const { canary, blueGreen } = status;
  const pauses = status.pauseConditions ?? [];
  return {
    kind: 'progressing',
    stableHash: status.stableRS,
    stepHash: status.currentStepHash,
    stepIndex: status.currentStepIndex,
    stablePingPong: canary?.stablePingPong,
    pluginSteps: canary?.stepPluginStatuses,
    pauses,
    // The controller clears both fields, and a user only the conditions.
    resumed: status.controllerPause === true && pauses.length === 0,
    runs: {
      Step: canary?.currentStepAnalysisRunStatus,
      Background: canary?.currentBackgroundAnalysisRunStatus,
      PrePromotion: blueGreen?.prePromotionAnalysisRunStatus,
      PostPromotion: blueGreen?.postPromotionAnalysisRunStatus,
    },
    experiment: canary?.currentExperiment,
    approved: blueGreen?.scaleUpPreviewCheckPoint === true,
    fullPromotionWaits: false,
  };
}

function isAtAGate({ pauses, resumed, runs, experiment, approved }: Progressing): boolean {
  return pauses.length > 0 || resumed || approved || (runs.Step ?? runs.Background ?? experiment) !== undefined;
}

function releaseOf(status: RolloutStatus): Release {
  const progressing = progressingOf(status);
  const record = recordOf(progressing);
  if (status.stableRS && status.stableRS === status.currentPodHash) return { ...record, kind: 'stable' };
  // A user sets `abort`, and the controller adds `abortedAt` when it carries that out.
  if (status.abortedAt != null || readGroupRecord(status)?.stage === 'Stopped') {
    const stepIndex = record.stepIndex === undefined ? undefined : 0;
    const how = status.abortedAt == null ? ({ cause: { kind: 'group' } } as const) : { at: status.abortedAt };
    return { ...record, kind: 'aborted', ...how, stepIndex, fullPromotionWaits: false };
  }
  // Status does not say why gates are skipped. The controller can tell from the ReplicaSets.
  const skipsGates = status.promoteFull === true && !isAtAGate(progressing);
  return skipsGates ? { ...record, kind: 'fastTrack', why: 'fullPromotion' } : progressing;
}

export function readRelease({ status }: Pick<Rollout, 'status'>): StoredRelease {
  const { abort, abortedAt, promoteFull } = status ?? {};
  // In the order in which they count. Of an abort and a full promotion that are both new, the abort has the last word.
  const commands: StatusCommand[] = [];
  if (promoteFull === true) commands.push('promoteFull');
  if (abort === true && abortedAt == null) commands.push('abort');
  if (abort !== true && abortedAt != null) commands.push('retry');
  return { release: releaseOf(status ?? {}), commands };
}

/** Whether the release is aborted, or will be once the controller has seen the latest request. A stop is no abort. */
export function abortStands({ release, commands }: StoredRelease): boolean {
  return release.kind === 'aborted' && !isStopped(release) ? !commands.includes('retry') : commands.includes('abort');
}

/** Whether a timer ends the pause. */
export function endsByItself({ spec }: Rollout, release: Release, { reason }: PauseCondition): boolean {
  const { canary, blueGreen } = spec.strategy ?? {};
  if (reason === 'CanaryPauseStep') return canary?.steps?.[release.stepIndex ?? 0]?.pause?.duration != null;
  return reason === 'BlueGreenPause' && blueGreen?.autoPromotionEnabled !== false;
}

/** Whether the release is paused in a way that only a user can end. */
export function needsAUser(rollout: Rollout, release: Release): boolean {
  return rollout.spec.paused === true || pausesOf(release).some((pause) => !endsByItself(rollout, release, pause));
}
