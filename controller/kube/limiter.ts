import type { Clock } from './clock.ts';
import { FairQueue } from './fair-queue.ts';

export interface Limits {
  readonly maxInFlight: number;
  /** Requests a second over time; 0 for no limit. */
  readonly qps: number;
  readonly burst: number;
}

export const DEFAULT_LIMITS: Limits = { maxInFlight: 16, qps: 500, burst: 1000 };

/** `urgent` is for what a user has just asked for, `background` for what nobody waits on. */
export type Lane = 'urgent' | 'normal' | 'background';
const LANES: readonly Lane[] = ['urgent', 'normal', 'background'];

/** Slots beyond the limit, so that an abort need not wait for a slow reply to something else. */
const URGENT_RESERVE = 4;
/** Under steady load the background still gets one turn in this many. */
const BACKGROUND_TURN = 4;

/** Bounds the requests in flight and their rate. Waiting requests start by lane, and their owners take turns. */
export class Limiter {
  private readonly waiting: Record<Lane, FairQueue<() => void>> = {
    urgent: new FairQueue(),
    normal: new FairQueue(),
    background: new FairQueue(),
  };
  private inFlight = 0;
  private started = 0;
  private tokens: number;
  private filledAt: number;
  private awaitingToken = false;

  constructor(
    private readonly limits: Limits,
    private readonly clock: Clock,
  ) {
    this.tokens = Math.max(limits.burst, 1);
    this.filledAt = clock.monotonic();
  }

  async run<Result>(lane: Lane, request: () => Promise<Result>, owner = ''): Promise<Result> {
    await new Promise<void>((start) => {
      this.waiting[lane].add(owner, start);
      this.admit();
    });
    try {
      return await request();
    } finally {
      this.inFlight--;
      this.admit();
    }
  }

  private admit(): void {
    for (let lane = this.nextLane(); lane !== undefined && this.takeToken(); lane = this.nextLane()) {
      const [, start] = this.waiting[lane].take() ?? [];
      if (start === undefined) return;
      this.inFlight++;
      this.started++;
      start();
    }
  }

  private nextLane(): Lane | undefined {
    const lane = LANES.find((it) => this.waiting[it].size > 0);
    if (this.inFlight >= this.limits.maxInFlight + (lane === 'urgent' ? URGENT_RESERVE : 0)) return undefined;
    const backgroundDue = this.started % BACKGROUND_TURN === 0 && this.waiting.background.size > 0;
    return lane === 'normal' && backgroundDue ? 'background' : lane;
  }

  private takeToken(): boolean {
    const { qps, burst } = this.limits;
    if (qps <= 0) return true;
    const now = this.clock.monotonic();
    this.tokens = Math.min(this.tokens + ((now - this.filledAt) * qps) / 1000, Math.max(burst, 1));
    this.filledAt = now;
    if (this.tokens >= 1) {
      this.tokens--;
      return true;
    }
    if (!this.awaitingToken) {
      this.awaitingToken = true;
      this.clock.after(Math.ceil(((1 - this.tokens) * 1000) / qps), () => {
        this.awaitingToken = false;
        this.admit();
      });
    }
    return false;
  }
}
