// A Rollout in the simulation's model cluster, driven one action at a time. The guarantees are checked throughout.
import { release } from '../../sim/world/events.ts';
import { tagOfReplicaSet } from '../../sim/world/pods.ts';
import { setupOf } from '../../sim/world/setups.ts';
import { World } from '../../sim/world/world.ts';

export const STEPS = [{ setWeight: 20 }, { pause: {} }, { setWeight: 60 }, { pause: {} }];

export class Release extends World {
  /** As `Reason: message`, since the last action. */
  events: string[] = [];
  /** How long each write that may wait was allowed to, since the last action. */
  delays: number[] = [];

  constructor(spec) {
    super(setupOf({ replicas: 5, canary: { steps: STEPS }, ...spec }), {
      writes: (writes) => {
        const events = writes.flatMap((it) => it.events ?? []).sort((a, b) => +!!a.closing - +!!b.closing);
        this.events.push(...events.map((it) => `${it.reason}: ${it.message}`));
        this.delays.push(...writes.flatMap((it) => it.debounceMs ?? []));
        return writes;
      },
    });
  }

  /** v1 is healthy, and each further tag has been applied and has got as far as it can. */
  static async of(spec = {}, ...tags: string[]): Promise<Release> {
    const made = new Release(spec);
    await made.settle();
    for (const tag of tags) await made.push(tag);
    return made;
  }

  /** For what the guarantees forbid. */
  stopChecking(): void {
    this.guarantees.onWrite = (_write, _change, cache) => cache();
  }

  /** The same under `outrider/compat: argo`. */
  static async underArgo(spec = {}, ...tags: string[]): Promise<Release> {
    const made = await Release.of(spec);
    made.stopChecking();
    await made.after({ metadata: { annotations: { 'outrider/compat': 'argo' } } });
    for (const tag of tags) await made.push(tag);
    return made;
  }

  get status() {
    return this.rollout.status;
  }

  /** Sizes by image tag. */
  get sizes() {
    return Object.fromEntries(this.api.all('ReplicaSet').map((it) => [tagOfReplicaSet(it), it.spec.replicas]));
  }

  replicaSet(tag: string) {
    return this.api.all('ReplicaSet').find((it) => tagOfReplicaSet(it) === tag);
  }

  hash(tag: string): string {
    return this.replicaSet(tag).metadata.labels['rollouts-pod-template-hash'];
  }

  condition(type: string) {
    return this.status.conditions.find((it) => it.type === type);
  }

  /** Each as `Status Reason`. */
  get conditions() {
    return Object.fromEntries(
      this.status.conditions
        .filter(({ type }) => type !== 'Timeline')
        .map((it) => [it.type, `${it.status} ${it.reason}`]),
    );
  }

  async push(tag: string): Promise<void> {
    release(this, tag);
    await this.after({});
  }

  /** No time passes. */
  async after(patch: object): Promise<void> {
    [this.events, this.delays] = [[], []];
    if (patch.status?.abort === false) this.guarantees.rejections.onRetry(this.rollout);
    this.edit(patch);
    await this.settle({ seconds: 0 });
  }

  async promote(): Promise<void> {
    this.guarantees.gates.onResume(this.rollout);
    await this.after({ status: { pauseConditions: null } });
  }

  async wait(seconds: number): Promise<void> {
    const until = this.api.now + seconds * 1000;
    await this.settle({ seconds });
    this.api.now = until;
  }

  /** The controller goes on alone, as when the ReplicaSet controller is behind. */
  async passes(count = 5): Promise<void> {
    for (let left = count; left > 0; left--) {
      this.deliver();
      await this.pass();
      this.answer();
    }
  }
}
