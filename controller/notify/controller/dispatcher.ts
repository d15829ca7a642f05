// Sends what is due from the outbox, and logs and counts the outcome.
import type { Rollout } from '../../api/types.ts';
import { type AddressRules, addressRules } from '../../clients/http/addresses.ts';
import type { Limited } from '../../clients/http/resolve.ts';
import { worthLogging } from '../../engine/log.ts';
import { within } from '../../kube/clock.ts';
import { messageOf } from '../../kube/errors.ts';
import { keyOf } from '../../kube/store.ts';
import type { Manager } from '../../manager/manager.ts';
import { prepare } from '../compose.ts';
import type { Sender, Threads } from '../services/service.ts';
import type { Due } from '../triggers.ts';
import type { TriggerContext } from '../variables.ts';
import type { Source } from './configs.ts';
import { type InTurn, Outbox } from './outbox.ts';

/** For one message, with its retries. */
const LONGEST_SEND_MS = 180_000;

export interface Delivery {
  readonly source: Source;
  readonly due: Due;
  readonly triggerContext: TriggerContext;
  /** Awaited once the message has been composed. False skips the send without counting a failure. */
  readonly beforeSend?: () => Promise<boolean>;
  readonly onOutcome?: (sent: boolean) => void;
}

export class Dispatcher {
  readonly outbox: Outbox;
  private dropped = 0;
  private readonly addresses: AddressRules;
  private readonly threads = new Map<string, Threads>();
  private readonly countSuccess;
  private readonly countError;
  private readonly time;

  constructor(private readonly manager: Manager) {
    const { metrics, options } = manager.replica;
    this.addresses = addressRules(options);
    const tallies = metrics.talliesFor(manager.caches.rollouts.store);
    this.outbox = new Outbox();
    this.countSuccess = tallies.counter('notification_send_success', 'Notifications that were sent.', [
      'type',
      'reason',
    ]);
    this.countError = tallies.counter('notification_send_error', 'Notifications that failed.', ['type', 'reason']);
    this.time = tallies.histogram('notification_send', 'Seconds that sending a notification took.');
    metrics.derive('outrider_notifications_queued', 'Notifications that wait to be sent.', () => [
      [{}, this.outbox.depth],
    ]);
    metrics.derive('outrider_notifications_dropped_total', 'Notifications that found no room.', () => [
      [{}, this.dropped],
    ]);
  }

  dispatch(delivery: Delivery): void {
    const { source, due, triggerContext } = delivery;
    const { rollout, event } = triggerContext;
    const service = `${source.namespace}/${due.service}`;
    const envelope = { owner: keyOf(rollout), service, recipient: due.recipient, isWarning: event?.type === 'Warning' };
    if (this.outbox.add(envelope, (inTurn) => this.deliver(delivery, service, inTurn))) return;
    this.drop(rollout, 'it or its namespace has more messages waiting than its budget allows');
    delivery.onOutcome?.(false);
  }

  drop(rollout: Rollout, why: string): void {
    const fields = { object: keyOf(rollout), dropped: ++this.dropped };
    if (worthLogging(this.dropped)) this.manager.replica.log.warn(fields, `A notification was dropped: ${why}`);
    this.manager.tellOverBudget(rollout, `Notifications are dropped, since ${why}`);
  }

  private async deliver(delivery: Delivery, service: string, inTurn: InTurn): Promise<void> {
    const { source, due, triggerContext, beforeSend, onOutcome } = delivery;
    const { clock, log } = this.manager.replica;
    const object = keyOf(triggerContext.rollout);
    const labels = [triggerContext.event?.type ?? 'State', triggerContext.event?.reason ?? due.trigger];
    const task = this.manager.taskFor(triggerContext.rollout);
    await task.turn();
    const fields = { object, trigger: due.trigger, service: due.service, recipient: source.redact(due.recipient) };
    await task.turn();
    let startedAt = clock.monotonic();
    let isWanted = true;
    try {
      const sender = prepare(source.config, due, triggerContext, clock.now());
      await inTurn(async () => {
        isWanted = (await beforeSend?.()) !== false;
        startedAt = clock.monotonic();
        // The controller's own services are its operator's choice, and are trusted.
        const limits = source.config.selfService === undefined ? {} : { addresses: this.addresses, allowance: task };
        if (isWanted) await this.send(sender, service, limits);
      });
      if (!isWanted) return;
      log.info(fields, 'Sent a notification');
      this.countSuccess(object, ...labels);
      onOutcome?.(true);
    } catch (error) {
      await task.turn();
      log.error(fields, `Cannot send a notification: ${source.redact(messageOf(error))}`);
      this.countError(object, ...labels);
      onOutcome?.(false);
    } finally {
      task.end();
    }
    this.time(object, (clock.monotonic() - startedAt) / 1000);
  }

  private async send(sender: Sender, service: string, limits: Omit<Limited, 'signal'>): Promise<void> {
    const threads = this.threads.get(service) ?? (new Map() as Threads);
    this.threads.set(service, threads);
    const stop = new AbortController();
    try {
      const sent = sender({ signal: stop.signal, environment: process.env, threads, ...limits }).then(() => true);
      if (!(await within(this.manager.replica.clock, LONGEST_SEND_MS, sent)))
        throw new Error(`timed out after ${LONGEST_SEND_MS / 1000}s`);
    } catch (error) {
      stop.abort();
      throw error;
    }
  }
}
