// The requests that an AnalysisRun's plan makes of metric providers.
import type { StringMap } from '../api/objects.ts';
import type { Question } from '../api/plan.ts';
import type { Settings } from '../api/settings.ts';
import type { AnalysisRun, Measurement } from '../api/types.ts';
import type { NoDataPolicy } from './judge.ts';

/** Identifies one measurement. It holds no Secret values: those are read when the measurement is taken. */
export interface MeasurementRequest {
  readonly run: AnalysisRun;
  /** The metric's index in `spec.metrics`. */
  readonly metricIndex: number;
  /** 1 for the metric's first measurement. */
  readonly sequence: number;
  readonly noData: NoDataPolicy;
  /** The defaults if absent. */
  readonly settings?: Settings;
  /** The measurement as stored in status. Absent if it has not started. */
  readonly measurement?: Measurement;
}

/** Start the measurement, or poll it if it has started. Answered with a `MeasureAnswer`. */
export interface MeasureQuestion extends Question, MeasurementRequest {
  readonly kind: 'measure';
}

/** Have the provider stop the measurement's work, or remove what it left. The answer has no value. */
export interface ReleaseQuestion extends Question, MeasurementRequest {
  readonly kind: 'release';
  readonly action: 'cancel' | 'cleanUp';
}

export type RunQuestion = MeasureQuestion | ReleaseQuestion;

/** A provider's result, with Secret values redacted from all its text. */
export interface Measured {
  readonly kind: 'measured';
  /** It has no `finishedAt` while it is still running. */
  readonly measurement: Measurement;
  readonly pollAfterMs?: number;
  readonly metricMetadata?: StringMap;
  /** The result was empty, null or NaN. */
  readonly noData?: boolean;
  /** It would have passed on no data, so it counts for nothing. */
  readonly held?: boolean;
  /** What the default policy would have done instead. */
  readonly waived?: string;
}

/** A Secret or one of its keys is missing, which ends the run. */
interface Unresolvable {
  readonly kind: 'unresolvable';
  readonly message: string;
}

export type MeasureAnswer = Measured | Unresolvable;
