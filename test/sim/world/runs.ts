// What the model's AnalysisRuns have measured, and G4's view of that.

/** Verdicts under which runs go on without a success. `AllFail` ends them Successful, as a generous limit does. */
export const WITHOUT_EVIDENCE = ['NoData', 'OnlyErrors', 'NeverEnds', 'AllFail'];

const UNDER_WAY = [{ phase: 'Running' }];
const RESULTS = {
  Successful: { successful: 1, count: 1, measurements: UNDER_WAY },
  NoData: { measurements: [{ phase: 'Inconclusive', finishedAt: '2000-01-01T00:00:00Z' }, ...UNDER_WAY] },
  OnlyErrors: { error: 3, consecutiveError: 3, measurements: UNDER_WAY },
  AllFail: { failed: 3, count: 3 },
};

export function hasEvidence(run): boolean {
  return run.kind !== 'AnalysisRun' || run.status?.metricResults?.every(({ successful }) => successful > 0) === true;
}

export function statusOfRun(run, phase, verdict) {
  if (run.kind !== 'AnalysisRun') return { phase };
  const isUnchanged = run.spec.terminate || hasEvidence(run) || !(verdict in RESULTS);
  if (isUnchanged) return { ...run.status, phase };
  const metricResults = run.spec.metrics.map(({ name }) => ({ name, phase: 'Running', ...RESULTS[verdict] }));
  return { phase: verdict === 'AllFail' ? 'Successful' : phase, metricResults };
}
