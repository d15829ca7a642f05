// Series for what is amiss with a Rollout. One that is sound has none.
import { isJsonObject } from '../../api/json.ts';
import { LOST_FIELDS, HASH_LABEL } from '../../api/keys.ts';
import { WAIVER_REASON } from '../../api/policy.ts';
import type { Rollout } from '../../api/types.ts';
import { keyOf } from '../../kube/store.ts';
import type { Caches } from '../../manager/caches/caches.ts';
import type { Manager } from '../../manager/manager.ts';
import { gaugeOf, type Sample } from '../../manager/metrics/exposition.ts';
import type { TemplateVerdict } from '../../pods/template/verdict.ts';
import type { RolloutSnapshot } from '../observe/snapshot.ts';

interface Findings {
  readonly frozen: number;
  readonly pruned: number;
  readonly dropped: number;
  readonly waived: number;
}

/** Returns the function to call with each snapshot. */
export function trackFindings({ caches, events, replica: { metrics } }: Manager): (snapshot: RolloutSnapshot) => void {
  const { store } = caches.rollouts;
  const findings = new Map<string, Findings>();
  const amiss = (): Rollout[] => [...findings.keys()].flatMap((key) => store.get(key) ?? []);
  const counted = (rollout: Rollout, finding: keyof Findings, labels = {}): Sample[] => {
    const count = findings.get(keyOf(rollout))?.[finding];
    return count ? [[labels, count]] : [];
  };
  metrics.add(
    gaugeOf(
      amiss,
      'outrider_rollout_frozen',
      '1 while the CRD would prune a Rollout, so that it is not written.',
      (it) => counted(it, 'frozen'),
    ),
    gaugeOf(
      amiss,
      'outrider_rollout_lost_fields',
      'Fields of a Rollout that the CRD pruned or the API server drops.',
      (it) => [...counted(it, 'pruned', { cause: 'crd' }), ...counted(it, 'dropped', { cause: 'server' })],
    ),
    gaugeOf(amiss, 'outrider_rollout_compat_problems', 'Problems of a spec that only --compat=argo lets pass.', (it) =>
      counted(it, 'waived'),
    ),
    gaugeOf(
      () => [...store.values()],
      'outrider_rollout_sidecar_blocked_pods',
      'Pods that this sidecar keeps from being ready.',
      (it) => blockedPods(it, caches),
    ),
  );
  const countWaiver = metrics
    .talliesFor(store)
    .counter('outrider_rollout_compat_waivers_total', 'Holds and gates that --compat=argo let pass.', ['reason']);
  events.onEvent(
    (regarding, { reason }) =>
      regarding.kind === 'Rollout' && reason === WAIVER_REASON && countWaiver(keyOf(regarding), reason),
  );
  store.onChange((before, after) => before !== undefined && after === undefined && findings.delete(keyOf(before)));

  return (snapshot) => {
    const found = findingsOf(snapshot);
    if (Object.values(found).some(Boolean)) findings.set(keyOf(snapshot.rollout), found);
    else findings.delete(keyOf(snapshot.rollout));
  };
}

function findingsOf(snapshot: RolloutSnapshot): Findings {
  const { frozen, prunedPaths, unexplainedPaths = [], problems, settings } = snapshot;
  const waived = settings.policy.refusesDoubtfulSpecs
    ? []
    : problems.filter((it) => it.stricterThanArgo && it.severity === 'warning');
  return {
    frozen: Number(frozen !== undefined),
    pruned: prunedPaths.length + unexplainedPaths.length,
    dropped: droppedFields(snapshot),
    waived: waived.length,
  };
}

/** By the dry run while the template has no ReplicaSet, and by that ReplicaSet's record afterwards. */
function droppedFields({ answers, rollout, replicaSets }: RolloutSnapshot): number {
  for (const answer of answers.values()) {
    if (answer.ok && isJsonObject(answer.value) && 'lost' in answer.value)
      return (answer.value.lost as TemplateVerdict['lost']).length;
  }
  const current = replicaSets.find(({ metadata }) => metadata.labels?.[HASH_LABEL] === rollout.status?.currentPodHash);
  return current?.metadata.annotations?.[LOST_FIELDS]?.match(/"(?:[^"\\]|\\.)*"/g)?.length ?? 0;
}

function blockedPods({ metadata }: Rollout, { replicaSetsOf, podsOf }: Caches): Sample[] {
  const counts = new Map<string, number>();
  for (const { blocker, leaving } of replicaSetsOf(metadata.uid ?? '').flatMap((it) => podsOf(it.metadata.uid ?? ''))) {
    if (blocker?.container?.role === 'sidecar' && !leaving)
      counts.set(blocker.container.name, (counts.get(blocker.container.name) ?? 0) + 1);
  }
  return [...counts].map(([container, count]) => [{ container }, count]);
}
