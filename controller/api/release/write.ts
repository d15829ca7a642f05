// The one writer of the status fields that hold a release. False and empty values are left out, as Argo Rollouts does.
import { jsonEqual, type JsonObject } from '../json.ts';
import type { RolloutStatus } from '../types.ts';
import { isStopped, type Release } from './release.ts';

export function writeRelease(release: Release): RolloutStatus {
  const gates = release.kind === 'progressing' ? release : undefined;
  const paused = gates !== undefined && gates.pauses.length > 0;
  const skipsGates = release.kind === 'fastTrack' || (release.kind !== 'stable' && release.fullPromotionWaits);
  // A stop is stored in the group's record alone, so that a user's abort can still be told from it.
  const aborted = release.kind === 'aborted' && !isStopped(release) ? release : undefined;
  return {
    stableRS: release.stableHash,
    currentStepHash: release.stepHash,
    currentStepIndex: release.stepIndex,
    pauseConditions: paused ? gates.pauses : undefined,
    controllerPause: paused || gates?.resumed || undefined,
    abort: aborted && true,
    abortedAt: aborted?.at,
    promoteFull: skipsGates || undefined,
    canary: {
      currentStepAnalysisRunStatus: gates?.runs.Step,
      currentBackgroundAnalysisRunStatus: gates?.runs.Background,
      currentExperiment: gates?.experiment,
      stablePingPong: release.stablePingPong,
      stepPluginStatuses: release.pluginSteps?.length ? release.pluginSteps : undefined,
    },
    blueGreen: {
      scaleUpPreviewCheckPoint: gates?.approved || undefined,
      prePromotionAnalysisRunStatus: release.runs.PrePromotion,
      postPromotionAnalysisRunStatus: release.runs.PostPromotion,
    },
  };
}

/** Whether status already holds this release, field for field. */
export function isStoredIn(status: RolloutStatus, release: Release): boolean {
  const written = writeRelease(release);
  const holds = (stored: object | undefined, fields: object): boolean =>
    Object.entries(fields).every(([key, value]) => {
      const found: unknown = (stored as JsonObject | undefined)?.[key];
      const isEmpty = found === false || (Array.isArray(found) && found.length === 0);
      return jsonEqual(isEmpty ? undefined : found, value);
    });
  const { canary = {}, blueGreen = {}, ...fields } = written;
  return holds(status, fields) && holds(status.canary, canary) && holds(status.blueGreen, blueGreen);
}
