// Under a freeze a release takes no step and starts no run. What is already measuring goes on, and can still abort it.
import { endsByItself } from '../../api/release/read.ts';
import type { AbortCause, Progressing, RunSlot } from '../../api/release/release.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import type { ReleaseState } from '../release/state.ts';
import { freezeOn } from '../release/under-freeze.ts';
import { failed, type Gate, type GatesResult, passed, waiting } from './gate.ts';

function failureOf({ snapshot }: ObservedRollout, release: Progressing): AbortCause | undefined {
  const hasFailed = (phase: string | undefined): boolean => phase === 'Failed' || phase === 'Error';
  for (const [slot, named] of Object.entries(release.runs)) {
    const status = snapshot.analysisRuns.find(({ metadata }) => metadata.name === named?.name)?.status;
    if (hasFailed(status?.phase)) return { kind: 'analysis', slot: slot as RunSlot, detail: status?.message };
  }
  const status = snapshot.experiments.find(({ metadata }) => metadata.name === release.experiment)?.status;
  return hasFailed(status?.phase) ? { kind: 'experiment', detail: status?.message } : undefined;
}

export function freezeGate(observed: ObservedRollout): Gate {
  return {
    check(release) {
      if (freezeOn(observed, release) === undefined) return passed(release);
      const cause = failureOf(observed, release);
      if (cause !== undefined) return failed(release, cause);
      // A timed pause is taken down, which stops its timer. One that waits for a person can still be approved.
      const pauses = release.pauses.filter((pause) => !endsByItself(observed.rollout, release, pause));
      return waiting({ ...release, pauses }, 'freeze');
    },
  };
}

/** A fast track has no gates, but a full promotion waits for a freeze too. */
export function checkFastTrack(observed: ObservedRollout, state: ReleaseState): GatesResult {
  const isHeld = freezeOn(observed, state.release) !== undefined;
  return { state, answer: isHeld ? { kind: 'waiting', why: 'freeze' } : { kind: 'passed' }, effects: {} };
}
