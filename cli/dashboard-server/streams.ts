// The page's live data. A slow reader gets the latest state, never a backlog.
import { setTimeout as delay } from 'node:timers/promises';
import { EVENTS } from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { hasCode } from '../../controller/kube/client-interface.ts';
import { messageOf } from '../../controller/kube/errors.ts';
import { follow, followObject, type Followed } from '../operations/follow.ts';
import { ALL_RELATED, rolloutTarget } from '../operations/read.ts';
import { rolloutDetail, type KubeEvent } from '../view/rollout-detail.ts';
import type { RolloutRow } from '../view/rollout-row.ts';
import type { Call } from './context.ts';
import { sendLine } from './http.ts';
import type { DetailMessage, Pulse, RowsMessage } from './protocol.ts';

const BATCH_MS = 200;
const BATCHES_A_PULSE = 10;

/** Sends what `next` has, a batch at a time, until the reader goes away. */
async function pump(call: Call, next: (withPulse: boolean) => RowsMessage | DetailMessage | undefined): Promise<void> {
  const { fleet, readOnly, signal } = call;
  for (let batch = 0; !signal.aborted; batch++) {
    const withPulse = batch % BATCHES_A_PULSE === 0;
    if (withPulse) {
      const { onlyNamespace, trouble } = fleet;
      await sendLine(call, { type: 'pulse', now: Date.now(), readOnly, onlyNamespace, trouble } satisfies Pulse);
    }
    const message = next(withPulse);
    if (message !== undefined) await sendLine(call, message);
    await delay(BATCH_MS);
  }
}

export function streamRows(call: Call): Promise<void> {
  const pending = new Map<string, RolloutRow | undefined>(call.fleet.rows().map((row) => [row.key, row]));
  call.fleet.onChange((key, row) => pending.set(key, row), call.signal);
  let batches = 0;
  return pump(call, () => {
    const reset = batches++ === 0;
    if (!reset && pending.size === 0) return undefined;
    const changed = [...pending.values()].filter((row) => row !== undefined);
    const removed = [...pending.keys()].filter((key) => pending.get(key) === undefined);
    pending.clear();
    return { type: 'rows', reset, changed, removed };
  });
}

export function streamDetail(call: Call): Promise<void> {
  const { client, named, signal } = call;
  let followed: Followed<Rollout> | undefined;
  let events: KubeEvent[] = [];
  let problem: string | undefined;
  let changed = false;
  const onTrouble = (error: unknown): void => {
    if (hasCode(error, 403)) problem = `This page is incomplete: ${error.message}`;
  };
  const options = { signal, onTrouble };

  // A Rollout that is absent may yet be created, so a shared link waits for it.
  async function followRollout(): Promise<void> {
    for (; !signal.aborted; await delay(BATCH_MS * BATCHES_A_PULSE)) {
      try {
        await client.get(rolloutTarget(named));
        problem = undefined;
        for await (followed of followObject<Rollout>(client, rolloutTarget(named), ALL_RELATED, options))
          changed = true;
      } catch (error) {
        [followed, problem, changed] = [undefined, messageOf(error), true];
      }
    }
  }
  async function followEvents(): Promise<void> {
    const source = { resource: EVENTS, namespace: named.namespace, optional: true };
    for (; !signal.aborted; await delay(BATCH_MS * BATCHES_A_PULSE)) {
      try {
        for await (const [list] of follow(client, [source], options)) [events, changed] = [list as KubeEvent[], true];
      } catch {
        // The cluster is unreachable. The heartbeat tells the page so.
      }
    }
  }
  function current(): DetailMessage {
    try {
      const detail = followed && rolloutDetail(followed.object, followed.related, events, Date.now());
      return { type: 'detail', detail, problem };
    } catch (error) {
      return { type: 'detail', problem: `the Rollout is malformed: ${messageOf(error)}` };
    }
  }
  void followRollout();
  void followEvents();

  let sent = '';
  // Whether a pod counts as crash-looping also changes with time alone.
  return pump(call, (withPulse) => {
    if (!(changed || withPulse) || (followed ?? problem) === undefined) return undefined;
    changed = false;
    const [message, before] = [current(), sent];
    sent = JSON.stringify(message);
    return sent === before ? undefined : message;
  });
}
