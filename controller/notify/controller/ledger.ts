// One Rollout's record of what was sent, with the changes to it that are not stored yet. The Rollout's own pass
// stores them after its other writes, so that they never make a status write conflict.
import { NOTIFIED } from '../../api/keys.ts';
import { targetOf, type Write } from '../../api/plan.ts';
import { ROLLOUTS } from '../../api/resources.ts';
import type { Rollout } from '../../api/types.ts';
import { amendRecord, parseRecord, type SentRecord } from '../record.ts';

export class Ledger {
  private readonly changes = new Map<string, number | null>();
  private readonly waiters: (() => void)[] = [];
  private stored: SentRecord = new Map();
  private text?: string;
  private frozen = false;

  /** `wake` asks for a pass. */
  constructor(
    private rollout: Rollout,
    private readonly wake: () => void,
  ) {
    this.observe(rollout);
  }

  /** Call it with every version of the Rollout that the cache sees. */
  observe(rollout: Rollout): void {
    this.rollout = rollout;
    const text = rollout.metadata.annotations?.[NOTIFIED];
    if (text !== this.text) [this.text, this.stored] = [text, parseRecord(text)];
    if (this.changes.size === 0 || amendRecord(text, this.changes) !== text) return;
    this.changes.clear();
    this.release();
  }

  has(key: string): boolean {
    return this.changes.has(key) ? this.changes.get(key) !== null : this.stored.has(key);
  }

  /** Null removes the key. Resolves when that is stored, or when it is known that it cannot be. */
  set(key: string, seconds: number | null): Promise<void> {
    if (seconds === null && !this.has(key)) return Promise.resolve();
    this.changes.set(key, seconds);
    this.wake();
    return new Promise((resolve) => this.waiters.push(resolve));
  }

  /**
   * A frozen Rollout (one that its CRD would prune) must not be written to, so its changes stay in memory meanwhile.
   */
  writes(frozen = this.frozen): Write[] {
    this.frozen = frozen;
    // Drop pending changes that cancel each other out. That is safe here, as no write is in flight when a pass begins.
    this.observe(this.rollout);
    if (frozen) this.release();
    if (frozen || this.changes.size === 0) return [];
    const annotations = { [NOTIFIED]: amendRecord(this.text, this.changes) ?? null };
    const patch = { metadata: { uid: this.rollout.metadata.uid, annotations } };
    return [{ id: 'notified', ...targetOf(ROLLOUTS, this.rollout), verb: 'patch', patch }];
  }

  release(): void {
    for (const resolve of this.waiters.splice(0)) resolve();
  }
}
