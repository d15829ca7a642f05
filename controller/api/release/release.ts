// Where a Rollout's release stands. Status spreads this over a dozen fields, which users write too: `read.ts` turns
// them into a `Release`, and `write.ts` turns it back. What may follow what is in rollout/release/transitions.ts.
import type { AnalysisRunReference, PauseCondition, StepPluginStatus } from '../types.ts';
import type { Rejection } from './revision-record.ts';
import type { RollbackRequest } from './rollback-request.ts';

export type RunSlot = 'Step' | 'Background' | 'PrePromotion' | 'PostPromotion';
export type PauseReason = 'CanaryPauseStep' | 'BlueGreenPause' | 'InconclusiveAnalysisRun' | 'InconclusiveExperiment';
export type Runs<Slot extends RunSlot = RunSlot> = Readonly<Partial<Record<Slot, AnalysisRunReference>>>;

/** What status keeps in every state. */
export interface ReleaseRecord {
  readonly stableHash?: string;
  /** Absent for blue-green. */
  readonly stepHash?: string;
  /** Absent without steps. */
  readonly stepIndex?: number;
  readonly stablePingPong?: string;
  /** Blue-green goes on showing these after its release has ended. */
  readonly runs: Runs<'PrePromotion' | 'PostPromotion'>;
  /** The calls of step plugins in this attempt, and those that are still owed for an earlier one. */
  readonly pluginSteps?: readonly StepPluginStatus[];
}

/** The current revision is the stable one. */
export interface Stable extends ReleaseRecord {
  readonly kind: 'stable';
}

/** The current revision is on its way through its gates. */
export interface Progressing extends ReleaseRecord {
  readonly kind: 'progressing';
  readonly pauses: readonly PauseCondition[];
  /** A user has ended the pause, and no gate has used that yet. */
  readonly resumed: boolean;
  readonly runs: Runs;
  readonly experiment?: string;
  /** Blue-green: every gate before the cutover has been passed. */
  readonly approved: boolean;
  /** A `promote --full` waits for the spec to become valid. */
  readonly fullPromotionWaits: boolean;
}

export type FastTrackReason = 'fullPromotion' | 'rollbackWindow' | 'fastRollback';

/** The current revision becomes stable as soon as its pods serve, without gates. */
export interface FastTrack extends ReleaseRecord {
  readonly kind: 'fastTrack';
  readonly why: FastTrackReason;
}

export type AbortCause =
  | { readonly kind: 'user' }
  | { readonly kind: 'rollback'; readonly request: RollbackRequest }
  /** The template was rejected earlier, and has been applied again. */
  | { readonly kind: 'rejected'; readonly rejection: Rejection }
  | { readonly kind: 'analysis'; readonly slot: RunSlot; readonly detail?: string }
  | { readonly kind: 'experiment'; readonly detail?: string }
  /** Another member of its group is aborted or rolled back. */
  | { readonly kind: 'group'; readonly detail?: string }
  | { readonly kind: 'deadline' | 'restarts' | 'plugin'; readonly detail: string };

/** The current revision is given up, and stable takes all traffic back. */
export interface Aborted extends ReleaseRecord {
  readonly kind: 'aborted';
  /** Status does not keep it for a stop. */
  readonly at?: string;
  /** Known in the pass that aborts. Afterwards the `Progressing` condition keeps its words. */
  readonly cause?: AbortCause;
  /** A `promote --full` waits for the spec to become valid. */
  readonly fullPromotionWaits: boolean;
}

export type Release = Stable | Progressing | FastTrack | Aborted;

/** What a user can ask for by writing to status. */
export type StatusCommand = 'abort' | 'retry' | 'promoteFull';

export function recordOf(release: ReleaseRecord): ReleaseRecord {
  const { stableHash, stepHash, stepIndex, stablePingPong, runs, pluginSteps } = release;
  const { PrePromotion, PostPromotion } = runs;
  return { stableHash, stepHash, stepIndex, stablePingPong, runs: { PrePromotion, PostPromotion }, pluginSteps };
}

/** Aborted for the sake of its group. That rejects nothing, and ends when its cause does. */
export function isStopped(release: Release): boolean {
  return release.kind === 'aborted' && release.cause?.kind === 'group';
}

export function pausesOf(release: Release): readonly PauseCondition[] {
  return release.kind === 'progressing' ? release.pauses : [];
}

export function pauseOf(release: Release, reason: PauseReason): PauseCondition | undefined {
  return pausesOf(release).find((pause) => pause.reason === reason);
}

export function experimentOf(release: Release): string | undefined {
  return release.kind === 'progressing' ? release.experiment : undefined;
}

/** Whether pods and measurements can still stop the release. */
export function isOnTrial(release: Release): release is Progressing {
  return release.kind === 'progressing' && !release.fullPromotionWaits;
}
