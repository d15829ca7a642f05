// A gate is one thing that a release must get past. A strategy lists its gates, and `checkGates` asks them in order.
// A gate may note pauses and runs on the release. It cannot change its state: only a transition does that.
import { type PlannedEvent, warning } from '../../api/plan.ts';
import {
  type AbortCause,
  pauseOf,
  type PauseReason,
  type Progressing,
  type RunSlot,
} from '../../api/release/release.ts';
import { formatTime } from '../../api/time.ts';
import type { AnalysisRunReference } from '../../api/types.ts';
import type { Barrier } from '../group/rules.ts';
import { combine, type Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { applyCommand, type GateEvent, type ReleaseState } from '../release/state.ts';

export type WaitReason =
  /** For a person or a timer. */
  | 'paused'
  /** For a run or an Experiment that is under way. */
  | 'measuring'
  /** For a person, since a measurement proved nothing. */
  | 'inconclusive'
  /** For a run or an Experiment that has not been created, or cannot be. */
  | 'blocked'
  /** For pods or traffic to be in place. */
  | 'pods'
  /** For `replicas` to rise above 0. */
  | 'scaledToZero'
  /** For a freeze to end. */
  | 'freeze'
  /** For its turn in its group, or for the members to have the same version. */
  | 'group'
  /** For the other members of its group to come as far. */
  | 'barrier';

export type GateAnswer =
  | { readonly kind: 'passed' }
  | { readonly kind: 'waiting'; readonly why: WaitReason }
  | { readonly kind: 'failed'; readonly cause: AbortCause };

export interface GateResult {
  readonly answer: GateAnswer;
  readonly release: Progressing;
  /** With the time to ask again, if there is one. */
  readonly effects?: Effects;
  /** Announced once the release is stored. */
  readonly events?: readonly PlannedEvent[];
}

export interface Gate {
  readonly check: (release: Progressing) => GateResult;
  /** The gates after it are asked even while this one waits. */
  readonly alongside?: boolean;
}

export function passed(release: Progressing, effects?: Effects): GateResult {
  return { answer: { kind: 'passed' }, release, effects };
}

export function waiting(release: Progressing, why: WaitReason, effects?: Effects): GateResult {
  return { answer: { kind: 'waiting', why }, release, effects };
}

export function failed(release: Progressing, cause: AbortCause): GateResult {
  return { answer: { kind: 'failed', cause }, release };
}

export function blocked(release: Progressing, reason: string, obstacle: string): GateResult {
  return waiting(release, 'blocked', { obstacle, notices: [warning(reason, obstacle)] });
}

export function withEffects(result: GateResult, effects: Effects | undefined): GateResult {
  return { ...result, effects: combine(result.effects, effects) };
}

/** A gate that only waits for something to be true. */
export function until(why: WaitReason, holds: (release: Progressing) => boolean): Gate {
  return { check: (release) => (holds(release) ? passed(release) : waiting(release, why)) };
}

export interface GatesResult {
  /** Aborted if a gate has failed. */
  readonly state: ReleaseState;
  /** That of the first gate that was not passed. */
  readonly answer: GateAnswer;
  readonly effects: Effects;
  /** The barrier of its group that the release has reached. */
  readonly barrier?: Barrier;
}

export function waitReasonOf(answer: GateAnswer | undefined): WaitReason | undefined {
  return answer?.kind === 'waiting' ? answer.why : undefined;
}

export function checkGates(
  observed: ObservedRollout,
  before: ReleaseState<Progressing>,
  gates: readonly Gate[],
): GatesResult {
  let state = before;
  let answer: GateAnswer = { kind: 'passed' };
  let effects: Effects = {};
  for (const gate of gates) {
    const result = gate.check(state.release);
    const events = (result.events ?? []).map((event): GateEvent => ({ kind: 'gateEvent', event }));
    state = { release: result.release, happened: [...state.happened, ...events] };
    if (result.answer.kind === 'failed') {
      // What the gates before it wanted to start is dropped.
      const aborted = applyCommand(observed, state, { kind: 'abort', cause: result.answer.cause });
      return { state: aborted, answer: result.answer, effects: {} };
    }
    effects = combine(effects, result.effects);
    if (answer.kind === 'passed') answer = result.answer;
    if (result.answer.kind === 'waiting' && gate.alongside !== true) break;
  }
  return { state, answer, effects };
}

/** A pause that is already there keeps its start. A new one needs a resume of its own. */
export function withPause(release: Progressing, reason: PauseReason, now: number): Progressing {
  if (pauseOf(release, reason) !== undefined) return release;
  return { ...release, resumed: false, pauses: [...release.pauses, { reason, startTime: formatTime(now) }] };
}

export function withoutPause(release: Progressing, reason: PauseReason): Progressing {
  return { ...release, pauses: release.pauses.filter((pause) => pause.reason !== reason) };
}

export function withRun(release: Progressing, slot: RunSlot, run: AnalysisRunReference | undefined): Progressing {
  return { ...release, runs: { ...release.runs, [slot]: run } };
}
