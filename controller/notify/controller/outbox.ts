// Messages that wait to be sent. Rollouts take turns at each service and each recipient, and a Rollout's messages to one
// recipient keep their order. A service that hangs holds up no other.
import { BUDGET } from '../../api/budget.ts';
import { type Share, Tally } from '../../kube/fair-queue.ts';
import { Slots } from '../../kube/slots.ts';

/** Under way at once. */
const SENDS_TO_A_SERVICE = 8;
const SHARE_OF_A_SERVICE = { namespace: 6, object: 4 };
const SHARE_OF_ALL = { namespace: 64 };

export interface Envelope {
  /** The Rollout's key. */
  readonly owner: string;
  readonly service: string;
  readonly recipient: string;
  /** Such as an abort. It still finds room when the Rollout's routine messages have taken all of theirs. */
  readonly isWarning?: boolean;
}

const times = (factor: number): Share => ({
  object: factor * BUDGET.messages.object,
  namespace: factor * BUDGET.messages.namespace,
});

/** Slots for each key, made when they are needed. */
class SlotsByKey {
  private readonly slots = new Map<string, Slots>();

  constructor(private readonly limits: ConstructorParameters<typeof Slots>[0]) {}

  run(key: string, owner: string, work: () => Promise<void>): Promise<void> {
    const slots = this.slots.get(key) ?? new Slots(this.limits);
    this.slots.set(key, slots);
    return slots
      .run(owner, work)
      .finally(() => slots.isIdle && this.slots.get(key) === slots && this.slots.delete(key));
  }
}

/** Runs the sending itself. Other namespaces wait for it, so whatever else may take long is done outside. */
export type InTurn = (send: () => Promise<void>) => Promise<void>;

export class Outbox {
  private readonly waiting = new Tally();
  private readonly waitingByService = new Map<string, Tally>();
  private readonly unsent = new Set<Promise<void>>();
  // A message gets these in this order. What namespaces have in common comes last, so that none of it is kept by a
  // message that waits behind others of its own namespace.
  private readonly ownTurn = new SlotsByKey({ namespace: 1 });
  private readonly shareOfService = new SlotsByKey(SHARE_OF_A_SERVICE);
  private readonly shareOfAll = new Slots(SHARE_OF_ALL);
  private readonly recipients = new SlotsByKey({ total: 1 });
  private readonly services = new SlotsByKey({ total: SENDS_TO_A_SERVICE });

  get depth(): number {
    return this.waiting.total;
  }

  /** False if there is no room. `deliver` must not reject. */
  add({ owner, service, recipient, isWarning }: Envelope, deliver: (inTurn: InTurn) => Promise<void>): boolean {
    const forService = this.waitingByService.get(service) ?? new Tally();
    // The budget is for each service, and twice that for all, so that one that hangs leaves room for the others.
    const room = isWarning ? 1.5 : 1;
    if (!forService.hasRoom(owner, times(room)) || !this.waiting.hasRoom(owner, times(2 * room))) return false;
    this.waitingByService.set(service, forService);
    for (const tally of [this.waiting, forService]) tally.add(owner, 1);

    const address = `${service}\n${recipient}`;
    const inTurn: InTurn = (send) => this.recipients.run(address, owner, () => this.services.run(service, owner, send));
    const inShare = (): Promise<void> =>
      this.shareOfService.run(service, owner, () => this.shareOfAll.run(owner, () => deliver(inTurn)));
    const sent: Promise<void> = this.ownTurn.run(address, owner, inShare).then(() => {
      for (const tally of [this.waiting, forService]) tally.add(owner, -1);
      if (forService.total === 0) this.waitingByService.delete(service);
      this.unsent.delete(sent);
    });
    this.unsent.add(sent);
    return true;
  }

  async flush(): Promise<void> {
    while (this.unsent.size > 0) await Promise.all(this.unsent);
  }
}
