// Under a freeze a release takes no step and starts no run. What is already measuring goes on, and can still abort it.
import { endsByItself } from '../../api/release/read.ts';
import type { Progressing } from '../../api/release/release.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { whyGroupHolds } from '../release/in-group.ts';
import type { ReleaseState } from '../release/state.ts';
import { freezeOn } from '../release/under-freeze.ts';
import { unlessARunFailed } from './failed-run.ts';
import { type Gate, type GatesResult, passed, waiting, type WaitReason } from './gate.ts';

export function standstillGate(
  observed: ObservedRollout,
  why: WaitReason,
  holds: (release: Progressing) => boolean,
): Gate {
  return unlessARunFailed(observed, {
    check(release) {
      if (!holds(release)) return passed(release);
      // A timed pause is taken down, which stops its timer. One that waits for a person can still be approved.
      const pauses = release.pauses.filter((pause) => !endsByItself(observed.rollout, release, pause));
      return waiting({ ...release, pauses }, why);
    },
  });
}

export function freezeGate(observed: ObservedRollout): Gate {
  return standstillGate(observed, 'freeze', (release) => freezeOn(observed, release) !== undefined);
}

/** A fast track has no gates, but a full promotion waits for a freeze too, and for its turn in a group. */
export function checkFastTrack(observed: ObservedRollout, state: ReleaseState): GatesResult {
  const why = freezeOn(observed, state.release)
    ? 'freeze'
    : whyGroupHolds(observed, state.release)
      ? 'group'
      : undefined;
  return { state, answer: why ? { kind: 'waiting', why } : { kind: 'passed' }, effects: {} };
}
