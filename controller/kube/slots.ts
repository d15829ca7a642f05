import { FairQueue, type Share, Tally } from './fair-queue.ts';

/** Bounds how much is under way at once: for an object, for a namespace, and in all. The rest waits for its turn. */
export class Slots {
  private readonly held = new Tally();
  private readonly waiting = new FairQueue<() => void>();

  constructor(private readonly limits: Share & { readonly total?: number }) {}

  get isIdle(): boolean {
    return this.held.total === 0;
  }

  /** Resolves with the function that gives the slot back. Rejects if the signal fires first. */
  take(owner: string, signal?: AbortSignal): Promise<() => void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const leave = (): void => {
        this.waiting.delete(owner, start);
        reject(signal?.reason as Error);
      };
      const start = (): void => {
        signal?.removeEventListener('abort', leave);
        this.held.add(owner, 1);
        resolve(() => {
          this.held.add(owner, -1);
          this.admit();
        });
      };
      signal?.addEventListener('abort', leave);
      this.waiting.add(owner, start);
      this.admit();
    });
  }

  async run<Result>(owner: string, work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const giveBack = await this.take(owner, signal);
    try {
      return await work();
    } finally {
      giveBack();
    }
  }

  private admit(): void {
    while (this.held.total < (this.limits.total ?? Infinity)) {
      const [, start] = this.waiting.take((id) => this.held.hasRoom(id, this.limits)) ?? [];
      if (start === undefined) return;
      start();
    }
  }
}
