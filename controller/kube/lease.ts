// Leader election on a Lease, compatible with client-go's, by get, create and update alone.
import type { KubeObject } from '../api/objects.ts';
import { LEASES } from '../api/resources.ts';
import { hasCode, type KubeClient } from './client-interface.ts';
import { type Clock, sleep, within } from './clock.ts';

export interface Lease extends KubeObject {
  readonly spec?: {
    readonly holderIdentity?: string;
    readonly leaseDurationSeconds?: number;
    readonly acquireTime?: string;
    readonly renewTime?: string;
    readonly leaseTransitions?: number;
  };
}

interface LeaseTiming {
  readonly leaseDurationMs: number;
  readonly renewDeadlineMs: number;
  readonly retryPeriodMs: number;
}

interface ElectionOptions extends LeaseTiming {
  /** A separate client, so that no other traffic delays a renewal. */
  readonly client: Pick<KubeClient, 'find' | 'create' | 'update'>;
  readonly clock: Clock;
  readonly namespace: string;
  readonly name: string;
  readonly identity: string;
  /** `failures` counts those in a row. */
  readonly onError: (error: unknown, failures: number) => void;
  readonly onOtherLeader: (identity: string) => void;
}

export class Election {
  private lease?: Lease;
  /** On the monotonic clock, like every time here. The times in the Lease are from other machines and are not read. */
  private writableUntil = -Infinity;
  private other?: { readonly record: string; readonly identity: string; readonly expiresAt: number };
  private lastLookAt?: number;
  private failures = 0;

  constructor(private readonly options: ElectionOptions) {}

  /** False from the renew deadline on, even if the process was frozen and no timer has fired yet. */
  get leading(): boolean {
    return this.options.clock.monotonic() < this.writableUntil;
  }

  /** Resolves with true once we lead, or with false when the signal fires. `onWait` follows each try that fails. */
  async acquire(signal: AbortSignal, onWait?: () => void): Promise<boolean> {
    const { clock, retryPeriodMs } = this.options;
    while (!signal.aborted) {
      await this.attempt(this.tryAcquire());
      if (this.leading) return true;
      onWait?.();
      const untilExpiry = (this.other?.expiresAt ?? 0) - clock.monotonic();
      await sleep(clock, untilExpiry > 0 ? Math.min(untilExpiry, retryPeriodMs) : retryPeriodMs, signal);
    }
    return false;
  }

  /** Renews until the signal fires or the Lease is lost. A lost Lease is never resumed: what we cached may be stale. */
  async hold(signal: AbortSignal): Promise<'stopped' | 'lost'> {
    const { clock, retryPeriodMs } = this.options;
    const left = (): number => this.writableUntil - clock.monotonic();
    for (;;) {
      await sleep(clock, Math.min(retryPeriodMs, left()), signal);
      if (signal.aborted) return 'stopped';
      if (!this.leading) return 'lost';
      await within(clock, left(), this.attempt(this.renew()));
    }
  }

  /** Lets a standby take over when it next reads the Lease. */
  async release(): Promise<void> {
    if (!this.leading) return;
    this.writableUntil = -Infinity;
    const lease = await this.read();
    if (lease?.spec?.holderIdentity !== this.options.identity) return;
    await this.options.client.update(LEASES, {
      ...lease,
      spec: { ...lease.spec, holderIdentity: '', leaseDurationSeconds: 1 },
    });
  }

  private async attempt(work: Promise<void>): Promise<void> {
    try {
      await work;
      this.failures = 0;
    } catch (error) {
      // A conflict is another candidate's write, and the next read shows who won.
      if (!hasCode(error, 409)) this.options.onError(error, ++this.failures);
    }
  }

  private read(): Promise<Lease | undefined> {
    const { client, namespace, name } = this.options;
    return client.find<Lease>({ resource: LEASES, namespace, name });
  }

  private async tryAcquire(): Promise<void> {
    const { clock, identity } = this.options;
    const previousLookAt = this.lastLookAt;
    const lookAt = clock.monotonic();
    const lease = await this.read();
    this.lastLookAt = lookAt;
    const holder = lease?.spec?.holderIdentity;
    if (holder && holder !== identity) this.observe(lease, holder, previousLookAt);
    // A Lease that was deleted under its holder must still expire first: the holder may not know yet.
    const bound = lease === undefined || (holder && holder !== identity);
    if (bound && clock.monotonic() < (this.other?.expiresAt ?? -Infinity)) return;
    const startedAt = clock.monotonic();
    await this.claim(lease);
    this.writableUntil = startedAt + this.options.renewDeadlineMs;
  }

  private observe(lease: Lease, identity: string, previousLookAt = Infinity): void {
    const { clock, leaseDurationMs, renewDeadlineMs, retryPeriodMs, onOtherLeader } = this.options;
    const record = JSON.stringify(lease.spec);
    if (record === this.other?.record) return;
    if (identity !== this.other?.identity) onOtherLeader(identity);
    // The renewal came after our previous read. Counting from then replaces a dead leader within the duration. With
    // 15s/10s/2s we wait at least 13s from seeing it, and its holder stops writing after 10s.
    const now = clock.monotonic();
    const durationMs = (lease.spec?.leaseDurationSeconds ?? leaseDurationMs / 1000) * 1000;
    const headStart = Math.max(Math.min(now - previousLookAt, retryPeriodMs, (durationMs - renewDeadlineMs) / 2), 0);
    this.other = { record, identity, expiresAt: now - headStart + durationMs };
  }

  private async renew(): Promise<void> {
    const { clock, identity, renewDeadlineMs } = this.options;
    const startedAt = clock.monotonic();
    try {
      await this.claim(this.lease);
    } catch (error) {
      if (!hasCode(error, 404, 409)) throw error;
      const lease = await this.read();
      if (lease !== undefined && lease.spec?.holderIdentity !== identity) this.writableUntil = -Infinity;
      if (this.leading) await this.claim(lease);
    }
    if (this.leading) this.writableUntil = startedAt + renewDeadlineMs;
  }

  private async claim(lease: Lease | undefined): Promise<void> {
    const { client, clock, namespace, name, identity, leaseDurationMs } = this.options;
    const time = new Date(clock.now()).toISOString().replace('Z', '000Z');
    const transitions = lease === undefined ? 0 : (lease.spec?.leaseTransitions ?? 0) + 1;
    const spec = {
      ...lease?.spec,
      ...(lease?.spec?.holderIdentity === identity ? {} : { acquireTime: time, leaseTransitions: transitions }),
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(leaseDurationMs / 1000),
      renewTime: time,
    };
    this.lease = await (lease === undefined
      ? client.create<Lease>(LEASES, { metadata: { namespace, name }, spec })
      : client.update(LEASES, { ...lease, spec }));
  }
}
