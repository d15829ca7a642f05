// The time that a service has for a series of requests. It stands still while they wait for the controller.
import type { Allowance } from './allowance.ts';

const MAX_TIMER_MS = 2 ** 31 - 1;

export class Deadline {
  /** By `performance.now()`. */
  private at: number;

  constructor(
    private readonly timeoutMs: number,
    startedAt = performance.now(),
  ) {
    this.at = startedAt + timeoutMs;
  }

  /** Runs one request, and aborts `stop` if the time is up first. */
  async run<Result>(
    stop: AbortController,
    allowance: Allowance | undefined,
    request: (allowance: Allowance | undefined) => Promise<Result>,
  ): Promise<Result> {
    let timer: NodeJS.Timeout | undefined;
    const expire = (): void => {
      // A timer may fire a moment early.
      this.at = -Infinity;
      stop.abort(new Error(`timed out after ${this.timeoutMs / 1000}s`));
    };
    const arm = (): void => {
      const left = this.at - performance.now();
      if (left <= 0) expire();
      else timer = setTimeout(expire, Math.min(Math.max(left, 1), MAX_TIMER_MS));
    };
    const paused = async <Value>(wait: Promise<Value>): Promise<Value> => {
      const since = performance.now();
      clearTimeout(timer);
      const value = await wait;
      this.at += performance.now() - since;
      arm();
      return value;
    };
    arm();
    try {
      return await request(
        allowance && {
          turn: () => paused(allowance.turn()),
          roomForLargeReply: () => paused(allowance.roomForLargeReply()),
          turnForDns: () => paused(allowance.turnForDns()),
          noteOverload: (why) => allowance.noteOverload(why),
        },
      );
    } finally {
      clearTimeout(timer);
    }
  }
}
