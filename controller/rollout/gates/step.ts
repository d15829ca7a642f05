// The gate of one canary step: its pause, Experiment or analysis.
import type { Progressing } from '../../api/release/release.ts';
import type { CanaryStep } from '../../api/types.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { checkAnalysis, hasTemplates } from './analysis.ts';
import { checkExperiment } from './experiment.ts';
import { type Gate, type GateResult, passed, withoutPause } from './gate.ts';
import type { Hold } from './hold.ts';
import { checkPauseStep } from './pause.ts';

function checkStep(observed: ObservedRollout, before: Progressing, step: CanaryStep, hold: Hold): GateResult {
  // A client may have moved the step index, and left the run or Experiment of another step named in status.
  const runs = hasTemplates(step.analysis) ? before.runs : { ...before.runs, Step: undefined };
  const release = { ...before, runs, experiment: step.experiment === undefined ? undefined : before.experiment };
  if (step.pause !== undefined) return checkPauseStep(observed, release, step.pause, hold);
  if (step.experiment !== undefined) return checkExperiment(observed, { ...release, resumed: false }, step.experiment);
  const result = hasTemplates(step.analysis)
    ? checkAnalysis(observed, release, 'Step', step.analysis)
    : passed(release);
  return { ...result, release: { ...result.release, resumed: false } };
}

/** Past the last step there is no `step`, and nothing to wait for. */
export function stepGate(observed: ObservedRollout, step: CanaryStep | undefined, hold: Hold): Gate {
  return {
    check(before) {
      const result = checkStep(observed, before, step ?? {}, hold);
      const inconclusive = Object.values(result.release.runs).some((run) => run?.status === 'Inconclusive');
      return inconclusive ? result : { ...result, release: withoutPause(result.release, 'InconclusiveAnalysisRun') };
    },
  };
}
