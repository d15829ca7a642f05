import type { Clock } from './clock.ts';

/** Most pressing first: an abort or a promotion, an edit, what the cluster did, and routine passes. */
const PRIORITIES = ['action', 'edit', 'change', 'routine'] as const;
export type Priority = (typeof PRIORITIES)[number];

const morePressing = (a: Priority, b: Priority | undefined): Priority =>
  b === undefined || PRIORITIES.indexOf(a) < PRIORITIES.indexOf(b) ? a : b;

/** Workers beyond the limit, for actions alone, so that an abort never waits for a slow pass. */
const ACTION_RESERVE = 4;
/** One turn in this many goes to the key that has waited longest, so that no priority starves. */
const FAIR_TURN = 8;

interface QueueOptions {
  readonly workers: number;
  readonly clock: Clock;
  /** Must not reject. */
  readonly work: (key: string, priority: Priority, waitedMs: number) => Promise<void>;
}

/** Keys to work on. A key waits at most once, and is never worked on twice at the same time. */
export class WorkQueue {
  /** Key to the time it was added, oldest first. */
  private readonly waiting: Record<Priority, Map<string, number>> = {
    action: new Map(),
    edit: new Map(),
    change: new Map(),
    routine: new Map(),
  };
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
    return PRIORITIES.reduce((sum, priority) => sum + this.waiting[priority].size, 0);
  }

  get busy(): number {
    return this.active.size;
  }

  add(key: string, priority: Priority): void {
    if (this.active.has(key)) return void this.active.set(key, morePressing(priority, this.active.get(key)));
    const present = PRIORITIES.find((it) => this.waiting[it].has(key));
    if (morePressing(priority, present) === present) return;
    if (present === undefined) this.adds++;
    else this.waiting[present].delete(key);
    this.waiting[priority].set(key, this.options.clock.monotonic());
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
      for (let priority = this.next(); priority !== undefined; priority = this.next()) void this.take(priority);
    });
  }

  private next(): Priority | undefined {
    const filled = PRIORITIES.filter((priority) => this.waiting[priority].size > 0);
    const isAction = filled[0] === 'action';
    if (!this.running || this.active.size >= this.options.workers + (isAction ? ACTION_RESERVE : 0)) return undefined;
    if (isAction || filled.length < 2 || ++this.turns % FAIR_TURN !== 0) return filled[0];
    const since = (priority: Priority): number => this.waiting[priority].values().next().value ?? Infinity;
    return filled.sort((a, b) => since(a) - since(b))[0];
  }

  private async take(priority: Priority): Promise<void> {
    const [entry] = this.waiting[priority];
    if (entry === undefined) return;
    const [key, addedAt] = entry;
    this.waiting[priority].delete(key);
    this.active.set(key, undefined);
    await this.options.work(key, priority, this.options.clock.monotonic() - addedAt);

    const again = this.active.get(key);
    this.active.delete(key);
    if (again !== undefined) this.add(key, again);
    if (this.active.size === 0) this.onIdle?.();
    this.dispatchSoon();
  }
}
