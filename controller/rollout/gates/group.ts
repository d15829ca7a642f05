// A group's gates: the wait before a member starts, and the barriers at the end of its release.
import type { Release } from '../../api/release/release.ts';
import type { Barrier } from '../group/rules.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { askBarrier, whyGroupHolds } from '../release/in-group.ts';
import { standstillGate } from './freeze.ts';
import type { Gate, GatesResult } from './gate.ts';

export function groupGate(observed: ObservedRollout): Gate {
  return standstillGate(observed, 'group', (release) => whyGroupHolds(observed, release) !== undefined);
}

export type BarrierResult = Pick<GatesResult, 'answer' | 'effects' | 'barrier'>;

/** For a release that has reached the barrier. It is no `Gate`, since a full promotion waits here too. */
export function checkBarrier(observed: ObservedRollout, release: Release, barrier: Barrier): BarrierResult {
  const { kind, effects = {} } = askBarrier(observed, release, barrier);
  if (kind === 'open') return { answer: { kind: 'passed' }, effects, barrier };
  return { answer: { kind: 'waiting', why: kind === 'closed' ? 'barrier' : 'blocked' }, effects, barrier };
}
