// No pods, no evidence: while `replicas` is 0, a release that has gates waits for its pods to return.
import { waiver } from '../../api/policy.ts';
import type { Release } from '../../api/release/release.ts';
import type { Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { hasTemplates } from './analysis.ts';
import { unlessARunFailed } from './failed-run.ts';
import { type Gate, passed, waiting } from './gate.ts';

function hasGates({ rollout }: ObservedRollout): boolean {
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const { autoPromotionEnabled = true, autoPromotionSeconds = 0 } = blueGreen ?? {};
  const analyses = [canary?.analysis, blueGreen?.prePromotionAnalysis, blueGreen?.postPromotionAnalysis];
  return (
    (canary?.steps?.length ?? 0) > 0 || analyses.some(hasTemplates) || !autoPromotionEnabled || autoPromotionSeconds > 0
  );
}

/** Whether the default policy keeps this release waiting. */
function lacksPodsForItsGates(observed: ObservedRollout): boolean {
  return observed.replicas === 0 && observed.settings.atZero === 'wait' && hasGates(observed);
}

/** Nothing is left that a user could resume, and what was measuring is cancelled. Finished runs had pods, and stay. */
export function atZeroGate(observed: ObservedRollout): Gate {
  return unlessARunFailed(observed, {
    check(release) {
      if (!lacksPodsForItsGates(observed) || !observed.settings.policy.waitsAtZero) return passed(release);
      const runs = Object.fromEntries(Object.entries(release.runs).filter(([, run]) => run?.status === 'Successful'));
      return waiting({ ...release, pauses: [], resumed: false, runs, experiment: undefined }, 'scaledToZero');
    },
  });
}

export function atZeroWaiver(observed: ObservedRollout, release: Release): Effects {
  const waived =
    release.kind === 'progressing' && !observed.settings.policy.waitsAtZero && lacksPodsForItsGates(observed);
  return waived
    ? { notices: [waiver(`revision ${observed.current.number} would wait until replicas is above 0`)] }
    : {};
}
