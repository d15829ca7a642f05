// An Experiment whose time is up, or whose required runs have passed, goes on until all its runs have shown something.
import { isHeldBack, missingEvidence, overdueAt } from '../analysis/evidence.ts';
import { isFinal } from '../analysis/phase.ts';
import { parseTime } from '../api/time.ts';
import { type AnalysisState, analysisState } from './analyses.ts';
import { DEFAULT_DEADLINE_SECONDS, endOf } from './objects.ts';
import type { ExperimentSnapshot } from './snapshot.ts';

export interface Overtime {
  readonly why: string;
  /** Absent for a required run, which takes as long as it takes while it measures. */
  readonly until?: number;
}

/** When the run counts as having stopped measuring. */
export function stallsAt({ run }: AnalysisState): number {
  return (run && overdueAt(run)) ?? Infinity;
}

const stalled = ({ analysis }: AnalysisState): string => `analysis '${analysis.name}' has stopped measuring`;

function lackOf(state: AnalysisState, now: number): string[] {
  const { analysis, status, run } = state;
  if (isFinal(status?.phase)) return [];
  if (now >= stallsAt(state)) return [stalled(state)];
  if (run !== undefined && isHeldBack(run)) return [`analysis '${analysis.name}' is slowed`];
  const missing = run === undefined ? 'its run has not started' : missingEvidence(run);
  return missing === undefined ? [] : [`analysis '${analysis.name}' has no evidence: ${missing}`];
}

/** Undefined unless the Experiment would end now but for its runs, or a required run has stopped measuring. */
export function overtimeOf(snapshot: ExperimentSnapshot, now: number): Overtime | undefined {
  const { experiment, findRun } = snapshot;
  const availableAt = parseTime(experiment.status?.availableAt);
  if (availableAt === undefined) return undefined;
  const analyses = (experiment.spec.analyses ?? []).map((it) => analysisState(snapshot, it, availableAt, true));
  const required = analyses.filter(({ analysis }) => analysis.requiredForCompletion);
  const end = endOf(experiment, availableAt);
  const deadlineMs = 1000 * (experiment.spec.progressDeadlineSeconds ?? DEFAULT_DEADLINE_SECONDS);
  const stopped = required.find((state) => now >= stallsAt(state));
  if (stopped !== undefined) return { why: stalled(stopped), until: stallsAt(stopped) + deadlineMs };
  // While a run is yet to be made, its message is that of the failed creation.
  const unmade = required.find(({ create, status }) => create !== undefined && status?.message !== undefined);
  if (unmade !== undefined) {
    const why = `the run of analysis '${unmade.analysis.name}' cannot be created: ${unmade.status?.message}`;
    return { why, until: availableAt + deadlineMs };
  }
  const unfinished = required.find(({ status }) => !isFinal(status?.phase));
  if (unfinished !== undefined)
    return now >= (end ?? Infinity) ? { why: `analysis '${unfinished.analysis.name}' has not ended` } : undefined;

  const ends = required.map(({ status }) => parseTime(findRun(status?.analysisRun ?? '')?.status?.completedAt));
  const since = required.length > 0 ? Math.max(...ends.map((it) => it ?? availableAt)) : end;
  const [why] = analyses.flatMap((state) => lackOf(state, now));
  if (since === undefined || why === undefined || (required.length === 0 && now < since)) return undefined;
  return { why, until: since + deadlineMs };
}
