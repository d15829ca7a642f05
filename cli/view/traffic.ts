// Which revisions get a Rollout's traffic now.
import { isControlledBy, type ReplicaSet } from '../../controller/api/objects.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { hashOf } from './replica-set-view.ts';
import { revisionOf } from './rollout-health.ts';

export interface Share {
  readonly role: 'stable' | 'canary' | 'new' | 'superseded' | 'experiment';
  readonly percent: number;
  readonly revision?: number;
  /** Traffic is sent there, and no pod is ready to take it. */
  readonly unserved: boolean;
}

export interface TrafficView {
  readonly by: 'router' | 'pods' | 'service';
  /** Empty if the split is unknown. */
  readonly shares: readonly Share[];
  /** Why it is. */
  readonly unknown?: string;
  /** Those of blue-green. */
  readonly services: readonly { readonly role: string; readonly name: string; readonly revision?: number }[];
}

interface Weight {
  readonly hash?: string;
  readonly weight: number;
  readonly role?: Share['role'];
}

const readyPods = ({ status }: ReplicaSet): number => status?.readyReplicas ?? status?.availableReplicas ?? 0;

/** The weights, or why there are none. */
function weightsOf({ status }: Rollout, by: TrafficView['by'], own: readonly ReplicaSet[]): Weight[] | string {
  if (by === 'service') {
    const hash = status?.blueGreen?.activeSelector;
    return hash ? [{ hash, weight: 1 }] : 'The active Service has not been given a revision yet.';
  }
  if (by === 'pods') {
    if (own.length === 0) return 'Its ReplicaSets cannot be read, or do not exist yet.';
    const weights = own.map((it) => ({ hash: hashOf(it), weight: readyPods(it) }));
    return weights.some(({ weight }) => weight > 0) ? weights : 'No pod is available.';
  }
  const { stable, canary, additional = [] } = status?.canary?.weights ?? {};
  if (stable === undefined || canary === undefined) return 'No weights have been set on the router yet.';
  return [
    { hash: stable.podTemplateHash || status?.stableRS, weight: stable.weight },
    { hash: canary.podTemplateHash || status?.currentPodHash, weight: canary.weight },
    ...additional.map(({ weight }) => ({ weight, role: 'experiment' as const })),
  ];
}

export function trafficOf(rollout: Rollout, replicaSets: readonly ReplicaSet[]): TrafficView {
  const { spec, status } = rollout;
  const { canary, blueGreen } = spec.strategy ?? {};
  const by = canary == null ? 'service' : canary.trafficRouting == null ? 'pods' : 'router';
  const own = replicaSets.filter((it) => isControlledBy(it, rollout));
  const find = (hash?: string): { revision?: number; unserved: boolean } => {
    const replicaSet = own.find((it) => hashOf(it) === hash);
    return { revision: replicaSet && revisionOf(replicaSet), unserved: !!replicaSet && readyPods(replicaSet) === 0 };
  };
  const roleOf = (hash?: string): Share['role'] =>
    hash === status?.stableRS ? 'stable' : hash !== status?.currentPodHash ? 'superseded' : canary ? 'canary' : 'new';
  const services = [
    { role: 'Active', name: blueGreen?.activeService, hash: status?.blueGreen?.activeSelector },
    { role: 'Preview', name: blueGreen?.previewService, hash: status?.blueGreen?.previewSelector },
  ].flatMap(({ role, name, hash }) => (name ? { role, name, revision: find(hash).revision } : []));

  const weights = weightsOf(rollout, by, own);
  if (typeof weights === 'string') return { by, shares: [], unknown: weights, services };
  const total = weights.reduce((sum, { weight }) => sum + weight, 0);
  const shares = weights
    .filter(({ weight }) => weight > 0)
    .map(({ hash, weight, role = roleOf(hash) }) => ({ role, percent: (100 * weight) / total, ...find(hash) }))
    .sort((a, b) => Number(b.role === 'stable') - Number(a.role === 'stable') || (a.revision ?? 0) - (b.revision ?? 0));
  return { by, shares, services };
}
