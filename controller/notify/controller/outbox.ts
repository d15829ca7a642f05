// Messages that wait to be sent. Each recipient gets its own in order, and a service that hangs holds up no other.
import type { Clock } from '../../kube/clock.ts';
import { Limiter } from '../../kube/limiter.ts';

const MOST_WAITING = 20_000;
export const MOST_WAITING_PER_SERVICE = 4000;
const RECIPIENTS_AT_ONCE = 8;

interface Line {
  readonly limiter: Limiter;
  /** By recipient: a promise that resolves when its last queued message is done. */
  readonly tails: Map<string, Promise<void>>;
  depth: number;
}

export class Outbox {
  depth = 0;
  private readonly lines = new Map<string, Line>();

  constructor(private readonly clock: Clock) {}

  /** False if there is no room. `send` must not reject. */
  add(service: string, recipient: string, send: () => Promise<void>): boolean {
    const line = this.lines.get(service) ?? {
      limiter: new Limiter({ maxInFlight: RECIPIENTS_AT_ONCE, qps: 0, burst: 0 }, this.clock),
      tails: new Map<string, Promise<void>>(),
      depth: 0,
    };
    if (this.depth >= MOST_WAITING || line.depth >= MOST_WAITING_PER_SERVICE) return false;
    this.lines.set(service, line);
    this.depth++;
    line.depth++;
    const tail: Promise<void> = (line.tails.get(recipient) ?? Promise.resolve())
      .then(() => line.limiter.run('normal', send))
      .then(() => {
        this.depth--;
        if (line.tails.get(recipient) === tail) line.tails.delete(recipient);
        if (--line.depth === 0) this.lines.delete(service);
      });
    line.tails.set(recipient, tail);
    return true;
  }

  async flush(): Promise<void> {
    while (this.depth > 0) await Promise.all([...this.lines.values()].flatMap(({ tails }) => [...tails.values()]));
  }
}
