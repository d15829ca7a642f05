// Under a freeze a release takes no step and starts no run. What is already measuring goes on, and can still abort it.
import { endsByItself } from '../../api/release/read.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import type { ReleaseState } from '../release/state.ts';
import { freezeOn } from '../release/under-freeze.ts';
import { unlessARunFailed } from './failed-run.ts';
import { type Gate, type GatesResult, passed, waiting } from './gate.ts';

export function freezeGate(observed: ObservedRollout): Gate {
  return unlessARunFailed(observed, {
    check(release) {
      if (freezeOn(observed, release) === undefined) return passed(release);
      // A timed pause is taken down, which stops its timer. One that waits for a person can still be approved.
      const pauses = release.pauses.filter((pause) => !endsByItself(observed.rollout, release, pause));
      return waiting({ ...release, pauses }, 'freeze');
    },
  });
}

/** A fast track has no gates, but a full promotion waits for a freeze too. */
export function checkFastTrack(observed: ObservedRollout, state: ReleaseState): GatesResult {
  const isHeld = freezeOn(observed, state.release) !== undefined;
  return { state, answer: isHeld ? { kind: 'waiting', why: 'freeze' } : { kind: 'passed' }, effects: {} };
}
