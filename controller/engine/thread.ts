// Shares out the time of the controller's one thread. Each block of work is charged to an object and its namespace,
// which pay for it by resting. Between blocks the event loop runs, and with it the Lease and the probes.
import { setImmediate as afterIo } from 'node:timers/promises';
import { BUDGET } from '../api/budget.ts';
import type { Clock } from '../kube/clock.ts';
import { FairQueue, namespaceOf } from '../kube/fair-queue.ts';
import { SLICE_MS } from '../kube/queue.ts';

/**
 * How much rest work may put off. Costly measurements and messages stop first, and so never hold up their owner's
 * passes. What a user has just asked for, such as an abort, stops last.
 */
const GRACE_MS = { background: 2000, pass: 10_000, action: 30_000 };
export type Urgency = keyof typeof GRACE_MS;

/** A namespace that has had the thread to itself for this long is not charged. */
const CONTENTION_MS = 2000;
const RECHECK_MS = 50;
const SWEEP_MS = 10_000;

function processorMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

export class Thread {
  /** By owner and by namespace: when it will have rested for all that it has used. */
  private readonly paidAt = new Map<string, number>();
  private readonly waiting = { pass: new FairQueue<() => void>(), background: new FairQueue<() => void>() };
  private last = { namespace: '', at: -Infinity };
  /** When a namespace other than the last one had the thread. */
  private contendedAt = -Infinity;
  private sweptAt = 0;
  private serving = false;
  private cancelRecheck?: () => void;

  constructor(
    private readonly clock: Clock,
    private readonly cpuMs = processorMs,
  ) {}

  /** How long the owner must rest before such work. */
  restMs(owner: string, urgency: Urgency): number {
    const paidAt = Math.max(this.paidAt.get(owner) ?? -Infinity, this.paidAt.get(namespaceOf(owner)) ?? -Infinity);
    return Math.max(paidAt - GRACE_MS[urgency] - this.clock.monotonic(), 0);
  }

  /** Runs the work at once, and charges for it. */
  charge<Result>(owner: string, work: () => Result): Result {
    const stop = this.startTiming(owner);
    try {
      return work();
    } finally {
      stop();
    }
  }

  /** Waits for the owner's turn. All that the caller then does, until it next waits for I/O, is one block. */
  turn(owner: string, urgency: 'pass' | 'background', signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const leave = (): void => {
        this.waiting[urgency].delete(owner, start);
        reject(signal?.reason as Error);
      };
      const start = (): void => {
        signal?.removeEventListener('abort', leave);
        resolve();
      };
      signal?.addEventListener('abort', leave);
      this.waiting[urgency].add(owner, start);
      if (!this.serving) void this.serve();
    });
  }

  private async serve(): Promise<void> {
    this.serving = true;
    this.cancelRecheck?.();
    const take = (urgency: 'pass' | 'background'): ReturnType<FairQueue<() => void>['take']> =>
      this.waiting[urgency].take((id) => this.restMs(id, urgency) === 0);
    for (let sliceEnd = -Infinity; ;) {
      if (this.clock.monotonic() >= sliceEnd) {
        await afterIo();
        sliceEnd = this.clock.monotonic() + SLICE_MS;
      }
      const next = take('pass') ?? take('background');
      if (next === undefined) break;
      const [owner, start] = next;
      const stop = this.startTiming(owner);
      start();
      // A tick that is asked for from a promise job comes only after all such jobs, which are the caller's block.
      await new Promise((resolve) => process.nextTick(resolve));
      stop();
    }
    this.serving = false;
    if (this.waiting.pass.size + this.waiting.background.size > 0)
      this.cancelRecheck = this.clock.after(RECHECK_MS, () => void this.serve());
  }

  private startTiming(owner: string): () => void {
    const [startedAt, cpuAtStart] = [this.clock.monotonic(), this.cpuMs()];
    // The clock runs on while the process is stalled, and processor time includes that of other threads.
    return () => this.book(owner, Math.min(this.clock.monotonic() - startedAt, this.cpuMs() - cpuAtStart));
  }

  private book(owner: string, ms: number): void {
    const [now, namespace] = [this.clock.monotonic(), namespaceOf(owner)];
    if (namespace !== this.last.namespace) this.contendedAt = this.last.at;
    this.last = { namespace, at: now };
    const add = (id: string, share: number): unknown =>
      this.paidAt.set(id, Math.max(this.paidAt.get(id) ?? -Infinity, now - ms) + ms / share);
    add(owner, BUDGET.thread.object);
    if (now - this.contendedAt < CONTENTION_MS) add(namespace, BUDGET.thread.namespace);

    if (now - this.sweptAt < SWEEP_MS) return;
    this.sweptAt = now;
    for (const [id, paidAt] of this.paidAt) if (paidAt <= now) this.paidAt.delete(id);
  }
}
