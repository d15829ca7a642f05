import type { WaitReason } from '../gates/gate.ts';
import type { Hold } from '../gates/hold.ts';
import type { Barrier } from '../group/rules.ts';
import type { Effects } from '../observe/effects.ts';
import type { ReleaseState } from '../release/state.ts';
import type { RoutingStatus } from './routed-traffic.ts';

/** What a strategy makes of one pass: how far the release got, and the sizes and traffic that go with that. */
export interface Decision extends ReleaseState {
  /** What the first gate that was not passed waits for. */
  readonly waitingFor?: WaitReason;
  /** The barrier of its group that it has reached. */
  readonly barrier?: Barrier;
  /** It is past the first barrier. */
  readonly isLetThrough?: boolean;
  readonly hold: Hold;
  readonly effects: Effects;
  readonly routing?: RoutingStatus;
  /** A promoted release whose weights, routes or selectors are still on their way back to stable. */
  readonly trafficReturns?: boolean;
}
