// A watch is silent both when nothing changes and when the API server hangs, and it outlives a login. So each stream
// also keeps asking for a little of what it shows.
import { hasCode, type KubeClient, type RawRequest } from '../../controller/kube/client-interface.ts';
import { sleep, systemClock, type Clock } from '../../controller/kube/clock.ts';
import { messageOf } from '../../controller/kube/errors.ts';

const INTERVAL_MS = 4000;
const PATIENCE_MS = 6000;

export class Probe {
  /** Set once the credentials are refused, or have lost a right that they had. */
  revoked?: Error;
  private failure?: string;
  private askedAt?: number;

  constructor(
    private readonly client: Pick<KubeClient, 'request'>,
    private readonly clock: Clock = systemClock,
  ) {}

  get trouble(): string | undefined {
    const hangs = this.askedAt !== undefined && this.clock.monotonic() - this.askedAt >= PATIENCE_MS;
    return hangs ? 'the API server does not answer' : this.failure;
  }

  async run(request: Pick<RawRequest, 'path' | 'query'>, signal: AbortSignal): Promise<void> {
    for (let allowed = false; !signal.aborted; await sleep(this.clock, INTERVAL_MS, signal)) {
      this.askedAt = this.clock.monotonic();
      try {
        await this.client.request({ method: 'GET', ...request, signal });
        [allowed, this.failure] = [true, undefined];
      } catch (error) {
        if (hasCode(error, 401) || (allowed && hasCode(error, 403))) this.revoked = error;
        this.failure = hasCode(error, 403, 404) ? undefined : messageOf(error);
      }
      this.askedAt = undefined;
    }
  }
}
