import type { Clock } from './clock.ts';
import { FairQueue, Tally } from './fair-queue.ts';

/** Most pressing first: an abort or a promotion, an edit, what the cluster did, and routine passes. */
const PRIORITIES = ['action', 'edit', 'change', 'routine'] as const;
export type Priority = (typeof PRIORITIES)[number];

const morePressing = (a: Priority, b: Priority | undefined): Priority =>
  b === undefined || PRIORITIES.indexOf(a) < PRIORITIES.indexOf(b) ? a : b;

/** Workers beyond the limit, for actions alone, so that an abort never waits for a slow pass. */
const ACTION_RESERVE = 4;
/** One turn in this many goes to the key that has waited longest, so that no priority starves. */
const FAIR_TURN = 8;
/** The part of the workers that one namespace may keep busy. */
const NAMESPACE_SHARE = 3 / 4;
/** No more work is started after this long, until the event loop has run. */
export const SLICE_MS = 10;

interface QueueOptions {
  readonly workers: number;
  readonly clock: Clock;
  /** Must not reject. */
  readonly work: (key: string, priority: Priority, waitedMs: number) => Promise<void>;
}

/** Keys to work on. A key waits at most once, and is never worked on twice at once. Namespaces take turns. */
export class WorkQueue {
  private readonly waiting = new Map<string, { readonly priority: Priority; readonly since: number }>();
  private readonly lines: Record<Priority, FairQueue<string>> = {
    action: new FairQueue(),
    edit: new FairQueue(),
    change: new FairQueue(),
    routine: new FairQueue(),
  };
  private readonly workers = new Tally();
  /** Keys being worked on, with the priority of the next pass if one was asked for. */
  private readonly active = new Map<string, Priority | undefined>();
  private running = false;
  private dispatchDue = false;
  private turns = 0;
  private onIdle?: () => void;
  /** Keys added so far, repeats of a waiting key aside. */
  adds = 0;

  constructor(private readonly options: QueueOptions) {}

  get depth(): number {
    return this.waiting.size;
  }

  get busy(): number {
    return this.active.size;
  }

  add(key: string, priority: Priority): void {
    if (this.active.has(key)) return void this.active.set(key, morePressing(priority, this.active.get(key)));
    const present = this.waiting.get(key)?.priority;
    if (morePressing(priority, present) === present) return;
    if (present === undefined) this.adds++;
    else this.lines[present].delete(key, key);
    this.lines[priority].add(key, key);
    this.waiting.set(key, { priority, since: this.options.clock.monotonic() });
    this.dispatchSoon();
  }

  start(): void {
    this.running = true;
    this.dispatchSoon();
  }

  /** Resolves when the passes under way have ended. */
  async stop(): Promise<void> {
    this.running = false;
    if (this.active.size > 0) await new Promise<void>((resolve) => (this.onIdle = resolve));
  }

  /** After pending I/O: a burst of events then costs one pass, and passes that await nothing cannot starve the probes. */
  private dispatchSoon(): void {
    if (this.dispatchDue || !this.running) return;
    this.dispatchDue = true;
    setImmediate(() => {
      this.dispatchDue = false;
      const { clock } = this.options;
      const sliceEnd = clock.monotonic() + SLICE_MS;
      for (let priority = this.next(); priority !== undefined; priority = this.next()) {
        void this.take(priority);
        if (clock.monotonic() >= sliceEnd) return this.dispatchSoon();
      }
    });
  }

  /** Whether a worker is free for this priority, in a namespace or for a key. */
  private hasWorker(priority: Priority): (id: string) => boolean {
    const { workers } = this.options;
    const reserve = priority === 'action' ? ACTION_RESERVE : 0;
    const namespace = Math.ceil((workers + reserve) * NAMESPACE_SHARE);
    return (id) => this.active.size < workers + reserve && this.workers.hasRoom(id, { namespace });
  }

  private next(): Priority | undefined {
    if (!this.running) return undefined;
    const ready = PRIORITIES.flatMap((priority) => {
      const [key] = this.lines[priority].peek(this.hasWorker(priority)) ?? [];
      return key === undefined ? [] : (this.waiting.get(key) ?? []);
    });
    if (ready.length > 1 && ++this.turns % FAIR_TURN === 0) ready.sort((a, b) => a.since - b.since);
    return ready[0]?.priority;
  }

  private async take(priority: Priority): Promise<void> {
    const [key] = this.lines[priority].take(this.hasWorker(priority)) ?? [];
    if (key === undefined) return;
    const now = this.options.clock.monotonic();
    const waitedMs = now - (this.waiting.get(key)?.since ?? now);
    this.waiting.delete(key);
    this.active.set(key, undefined);
    this.workers.add(key, 1);
    await this.options.work(key, priority, waitedMs);

    this.workers.add(key, -1);
    const again = this.active.get(key);
    this.active.delete(key);
    if (again !== undefined) this.add(key, again);
    if (this.active.size === 0) this.onIdle?.();
    this.dispatchSoon();
  }
}
