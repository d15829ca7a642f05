// A watch that stalls or loses an event gives no sign. What shows is a release that stands still, so its objects are
// read afresh: one release at a time, and ever more rarely, so that a slow cluster is not made slower.
import { HASH_LABEL } from '../../api/keys.ts';
import { targetOf } from '../../api/plan.ts';
import { PODS, REPLICA_SETS, ROLLOUTS } from '../../api/resources.ts';
import type { Rollout } from '../../api/types.ts';
import { keyOf } from '../../kube/store.ts';
import type { Manager } from '../../manager/manager.ts';

const PERIOD_MS = 2000;
const FIRST_QUIET_MS = 5000;

export function recheckQuietReleases(manager: Manager): void {
  const { caches, watches, replica } = manager;
  const { clock } = replica;
  const client = replica.client.inLane('background');
  const quiet = new Map<string, { readonly dueAt: number; readonly waitMs: number }>();
  const wait = (key: string, waitMs: number): unknown => quiet.set(key, { dueAt: clock.monotonic() + waitMs, waitMs });

  caches.rollouts.store.onChange((before, after) => {
    if (after?.status?.phase === 'Progressing') wait(keyOf(after), FIRST_QUIET_MS);
    else if (before !== undefined) quiet.delete(keyOf(before));
  });

  const reread = async (rollout: Rollout): Promise<void> => {
    const { namespace, uid = '' } = rollout.metadata;
    const hashes = caches.replicaSetsOf(uid).flatMap(({ metadata }) => metadata.labels?.[HASH_LABEL] || []);
    const labelSelector = `${HASH_LABEL} in (${hashes.join(',')})`;
    await watches.read(client, targetOf(ROLLOUTS, rollout));
    if (hashes.length > 0)
      for (const resource of [REPLICA_SETS, PODS]) await watches.list(client, { resource, namespace, labelSelector });
  };
  manager.every(PERIOD_MS, 'look again at a release that stands still', async () => {
    const [key = '', entry] = [...quiet].reduce<[string?, { dueAt: number; waitMs: number }?]>(
      (a, b) => (b[1].dueAt < (a[1]?.dueAt ?? Infinity) ? b : a),
      [],
    );
    const rollout = caches.rollouts.store.get(key);
    if (rollout === undefined || entry === undefined || clock.monotonic() < entry.dueAt) return;
    wait(key, entry.waitMs * 2);
    await reread(rollout);
  });
}
