// Reads an object together with what belongs to it.
import { HASH_LABEL, RUN_UID_LABEL } from '../../controller/api/keys.ts';
import type { KubeObject, ReplicaSet, Workload } from '../../controller/api/objects.ts';
import type { Target } from '../../controller/api/plan.ts';
import {
  ANALYSIS_RUNS,
  EXPERIMENTS,
  JOBS,
  PODS,
  REPLICA_SETS,
  ROLLOUTS,
  workloadResource,
} from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { hasCode, type KubeClient, type Scope } from '../../controller/kube/client-interface.ts';
import { minorOf } from '../../controller/schema/pod-schema.ts';
import { NOTHING_RELATED, type Related } from '../view/related.ts';
import { Refusal, type Named } from './operation.ts';

export type RelatedKind = Exclude<keyof Related, 'workload' | 'kubernetes'>;

const SCOPES: Readonly<Record<RelatedKind, Scope>> = {
  replicaSets: { resource: REPLICA_SETS, labelSelector: HASH_LABEL },
  pods: { resource: PODS, labelSelector: HASH_LABEL },
  experiments: { resource: EXPERIMENTS },
  analysisRuns: { resource: ANALYSIS_RUNS },
  jobs: { resource: JOBS, labelSelector: RUN_UID_LABEL },
};

export const ALL_RELATED = Object.keys(SCOPES) as readonly RelatedKind[];

export const scopeOf = (kind: RelatedKind, namespace: string): Scope => ({ ...SCOPES[kind], namespace });

export const rolloutTarget = ({ namespace, name }: Named): Target => ({ resource: ROLLOUTS, namespace, name });

export function workloadTarget({ metadata, spec }: Rollout): Target | undefined {
  const resource = workloadResource(spec.workloadRef ?? {});
  const name = spec.workloadRef?.name;
  return resource === undefined || !name ? undefined : { resource, namespace: metadata.namespace, name };
}

/** The object that holds the pod template: the Rollout, or its workload. */
export function templateTarget(rollout: Rollout): Target {
  if (rollout.spec.workloadRef == null) return { resource: ROLLOUTS, ...rollout.metadata };
  const target = workloadTarget(rollout);
  if (target !== undefined) return target;
  throw new Refusal(
    `the workloadRef of rollout '${rollout.metadata.name}' names no Deployment, ReplicaSet or PodTemplate`,
  );
}

/** For what a user may lack the right to read, or a cluster may not serve, and a command can do without. */
export async function ifReadable<Value>(
  read: Promise<Value>,
  onUnreadable?: (error: Error) => void,
): Promise<Value | undefined> {
  try {
    return await read;
  } catch (error) {
    if (!hasCode(error, 403, 404)) throw error;
    onUnreadable?.(error);
    return undefined;
  }
}

export async function readWorkload(client: KubeClient, rollout: Rollout): Promise<Workload | undefined> {
  const target = workloadTarget(rollout);
  return target && ifReadable(client.get<Workload>(target));
}

export function readReplicaSets(client: KubeClient, namespace: string): Promise<ReplicaSet[]> {
  return client.list<ReplicaSet>(scopeOf('replicaSets', namespace));
}

/** The API server's minor, where pods are to be shown. */
export async function readMinor(
  client: Pick<KubeClient, 'request'>,
  kinds: readonly RelatedKind[],
): Promise<string | undefined> {
  if (!kinds.includes('pods')) return undefined;
  const reply = await ifReadable(client.request<{ gitVersion?: string }>({ method: 'GET', path: '/version' }));
  return minorOf(reply?.body.gitVersion ?? '');
}

/** A kind that cannot be read is left empty. */
export async function readRelated(
  client: KubeClient,
  namespace: string,
  kinds: readonly RelatedKind[] = ALL_RELATED,
  onUnreadable?: (error: Error) => void,
): Promise<Related> {
  const list = async (kind: RelatedKind): Promise<[RelatedKind, KubeObject[]]> => [
    kind,
    (await ifReadable(client.list(scopeOf(kind, namespace)), onUnreadable)) ?? [],
  ];
  const [kubernetes, lists] = await Promise.all([readMinor(client, kinds), Promise.all(kinds.map(list))]);
  return { ...NOTHING_RELATED, ...Object.fromEntries(lists), kubernetes };
}
