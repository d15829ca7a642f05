// Sends what is due from the outbox, and logs and counts the outcome.
import { worthLogging } from '../../engine/log.ts';
import { sleep, within } from '../../kube/clock.ts';
import { messageOf } from '../../kube/errors.ts';
import { keyOf } from '../../kube/store.ts';
import type { Manager } from '../../manager/manager.ts';
import { prepare } from '../compose.ts';
import type { Threads } from '../services/service.ts';
import type { Due } from '../triggers.ts';
import type { TriggerContext } from '../variables.ts';
import type { Source } from './configs.ts';
import { Outbox } from './outbox.ts';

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
  private readonly threads = new Map<string, Threads>();
  private readonly countSuccess;
  private readonly countError;
  private readonly time;

  constructor(private readonly manager: Manager) {
    const { metrics, clock } = manager.replica;
    const tallies = metrics.talliesFor(manager.caches.rollouts.store);
    this.outbox = new Outbox(clock);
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
    const service = `${delivery.source.namespace}/${delivery.due.service}`;
    if (this.outbox.add(service, delivery.due.recipient, () => this.send(delivery, service))) return;
    this.drop(`too many wait for the service ${service}`);
    delivery.onOutcome?.(false);
  }

  drop(why: string): void {
    if (worthLogging(++this.dropped))
      this.manager.replica.log.warn({ dropped: this.dropped }, `A notification was dropped: ${why}`);
  }

  private async send({ source, due, triggerContext, beforeSend, onOutcome }: Delivery, service: string): Promise<void> {
    const { clock, log } = this.manager.replica;
    const object = keyOf(triggerContext.rollout);
    const fields = { object, trigger: due.trigger, service: due.service, recipient: source.redact(due.recipient) };
    const labels = [triggerContext.event?.type ?? 'State', triggerContext.event?.reason ?? due.trigger];
    // Yield to the event loop, or a long series of broken templates would starve reconciliation.
    await sleep(clock, 0);
    let startedAt = clock.monotonic();
    const stop = new AbortController();
    try {
      const send = prepare(source.config, due, triggerContext, clock.now());
      if ((await beforeSend?.()) === false) return;
      startedAt = clock.monotonic();
      const threads = this.threads.get(service) ?? (new Map() as Threads);
      this.threads.set(service, threads);
      const sent = send({ signal: stop.signal, environment: process.env, threads }).then(() => true);
      if (!(await within(clock, LONGEST_SEND_MS, sent))) throw new Error(`timed out after ${LONGEST_SEND_MS / 1000}s`);
      log.info(fields, 'Sent a notification');
      this.countSuccess(object, ...labels);
      onOutcome?.(true);
    } catch (error) {
      stop.abort();
      log.error(fields, `Cannot send a notification: ${source.redact(messageOf(error))}`);
      this.countError(object, ...labels);
      onOutcome?.(false);
    }
    this.time(object, (clock.monotonic() - startedAt) / 1000);
  }
}
