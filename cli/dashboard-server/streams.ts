// The page's live data. A slow reader gets the latest state, never a backlog.
import { setTimeout as delay } from 'node:timers/promises';
import { EVENTS, ROLLOUTS } from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { hasCode } from '../../controller/kube/client-interface.ts';
import { sleep, systemClock } from '../../controller/kube/clock.ts';
import { messageOf } from '../../controller/kube/errors.ts';
import { collectionPath, objectPath } from '../../controller/kube/paths.ts';
import { follow, followObject, type Followed } from '../operations/follow.ts';
import { ALL_RELATED, rolloutTarget } from '../operations/read.ts';
import { rolloutDetail, type KubeEvent } from '../view/rollout-detail.ts';
import type { RolloutRow } from '../view/rollout-row.ts';
import type { Call } from './context.ts';
import { sendLine } from './http.ts';
import { Probe } from './probe.ts';
import type { DetailMessage, Forbidden, Pulse, RowsMessage } from './protocol.ts';
import { forbiddenActions } from './rights.ts';

const BATCH_MS = 200;
const BATCHES_A_PULSE = 10;
const RIGHTS_MS = 30_000;

interface Feed {
  /** What to keep asking for, to learn that the cluster answers and that the viewer may still see this. */
  readonly probed: Parameters<Probe['run']>[0];
  /** Why a watch is down. */
  readonly error?: () => unknown;
}

/** Sends what `next` has, a batch at a time, until the reader goes away or loses the right to it. */
async function pump(
  call: Call,
  feed: Feed,
  next: (withPulse: boolean) => RowsMessage | DetailMessage | undefined,
): Promise<void> {
  const { readOnly, user, signal } = call;
  const probe = new Probe(call.client);
  void probe.run(feed.probed, signal);
  for (let batch = 0; !signal.aborted; batch++) {
    const withPulse = batch % BATCHES_A_PULSE === 0;
    if (withPulse) {
      const error = feed.error?.();
      const revoked = probe.revoked ?? (hasCode(error, 401, 403) ? error : undefined);
      if (user !== undefined && revoked !== undefined) throw revoked;
      const trouble = probe.trouble ?? (error === undefined ? undefined : messageOf(error));
      await sendLine(call, { type: 'pulse', now: Date.now(), readOnly, user, trouble } satisfies Pulse);
    }
    const message = next(withPulse);
    if (message !== undefined) await sendLine(call, message);
    await delay(BATCH_MS);
  }
}

export async function streamRows(call: Call): Promise<void> {
  const asked = new URLSearchParams(call.request.url?.split('?')[1]).get('namespace');
  const fleet = await call.openFleet(asked ?? undefined);
  const { onlyNamespaces } = fleet;
  const pending = new Map<string, RolloutRow | undefined>(fleet.rows().map((row) => [row.key, row]));
  fleet.onChange((key, row) => pending.set(key, row), call.signal);
  const probed = { path: collectionPath(ROLLOUTS, onlyNamespaces?.[0]), query: { limit: '1' } };
  let batches = 0;
  return pump(call, { probed, error: () => fleet.error }, () => {
    const reset = batches++ === 0;
    if (!reset && pending.size === 0) return undefined;
    const changed = [...pending.values()].filter((row) => row !== undefined);
    const removed = [...pending.keys()].filter((key) => pending.get(key) === undefined);
    pending.clear();
    return { type: 'rows', reset, changed, removed, onlyNamespaces };
  });
}

export function streamDetail(call: Call): Promise<void> {
  const { client, named, signal } = call;
  let followed: Followed<Rollout> | undefined;
  let events: KubeEvent[] = [];
  let problem: string | undefined;
  let forbidden: Forbidden | undefined;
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
  async function followRights(): Promise<void> {
    for (; !signal.aborted; await sleep(systemClock, forbidden === undefined ? BATCH_MS : RIGHTS_MS, signal)) {
      if (followed === undefined) continue;
      // If the question fails, the buttons stay as they were, and the API server has the last word.
      forbidden = await forbiddenActions(client, followed.object).catch(() => forbidden ?? {});
      changed = true;
    }
  }
  function current(): DetailMessage {
    try {
      const detail = followed && rolloutDetail(followed.object, followed.related, events, Date.now());
      return { type: 'detail', detail, problem, forbidden };
    } catch (error) {
      return { type: 'detail', problem: `the Rollout is malformed: ${messageOf(error)}` };
    }
  }
  void followRollout();
  void followEvents();
  if (!call.readOnly) void followRights();

  let sent = '';
  // Whether a pod counts as crash-looping also changes with time alone.
  return pump(call, { probed: { path: objectPath(rolloutTarget(named)) } }, (withPulse) => {
    if (!(changed || withPulse) || (followed ?? problem) === undefined) return undefined;
    changed = false;
    const [message, before] = [current(), sent];
    sent = JSON.stringify(message);
    return sent === before ? undefined : message;
  });
}
