// The promotion's wait for the background run: nothing becomes stable before each of its metrics has had a success.
import { missingEvidence } from '../../analysis/evidence.ts';
import { AWAITED_SINCE } from '../../api/keys.ts';
import { targetOf, type Write } from '../../api/plan.ts';
import { waiver } from '../../api/policy.ts';
import { ANALYSIS_RUNS } from '../../api/resources.ts';
import { formatTime, parseTime } from '../../api/time.ts';
import type { AnalysisRun, CanaryStrategy } from '../../api/types.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { progressDeadlineSecondsOf } from '../spec/spec.ts';
import { type Gate, passed, waiting } from './gate.ts';

/** When the wait ends in a pause. Undefined until it has begun. */
export function evidenceDeadline({ rollout }: ObservedRollout, run: AnalysisRun): number | undefined {
  const since = parseTime(run.metadata.annotations?.[AWAITED_SINCE]);
  return since === undefined ? undefined : since + progressDeadlineSecondsOf(rollout) * 1000;
}

function recordWait(run: AnalysisRun, now: number): Write {
  const patch = { metadata: { annotations: { [AWAITED_SINCE]: formatTime(now) } } };
  return { id: `await/${run.metadata.name}`, ...targetOf(ANALYSIS_RUNS, run), verb: 'patch', patch, tolerate: [404] };
}

/** It stands at the last step too, so that the canary does not take all traffic while nothing is known about it. */
export function evidenceGate(observed: ObservedRollout, { analysis, steps = [] }: CanaryStrategy): Gate {
  const { snapshot, settings, current, replicas, now } = observed;
  return {
    check(release) {
      const index = release.stepIndex ?? 0;
      const applies = !!analysis?.templates?.length && index >= Math.max(analysis.startingStep ?? 0, steps.length - 1);
      if (!applies || replicas === 0) return passed(release);

      const named = release.runs.Background;
      const run = snapshot.analysisRuns.find(({ metadata }) => metadata.name === named?.name);
      const missing = run === undefined ? 'it has not started' : missingEvidence(run);
      if (missing === undefined) return passed(release);
      const obstacle = `the promotion waits for the background analysis: ${missing}`;
      if (!settings.policy.needsEvidence)
        return passed(release, {
          notices: index < steps.length ? [] : [waiver(obstacle.replace('waits', 'would wait'))],
        });
      if (run === undefined) {
        // If the steps give the canary no pod, a run that needs one can start only after them.
        const needsPods = named === undefined && current.available === 0 && index < steps.length;
        return needsPods ? passed(release) : waiting(release, 'pods', { obstacle });
      }
      if (named?.status === 'Inconclusive') return waiting(release, 'inconclusive');
      // Pods that never come are a matter for the progress deadline, and no reason to ask a person.
      if (current.size > 0 && current.available === 0) return waiting(release, 'pods');
      const wakeAt = evidenceDeadline(observed, run);
      return waiting(release, 'measuring', { obstacle, wakeAt, writes: wakeAt ? [] : [recordWait(run, now)] });
    },
  };
}
