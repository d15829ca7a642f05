import { HASH_LABEL, LAST_APPLIED } from '../../api/keys.ts';
import type { KubeObject, ReplicaSet, ReplicaSetStatus, StringMap } from '../../api/objects.ts';
import type { LabelSelector, PodTemplateSpec } from '../../api/types.ts';
import { podSpecFingerprint } from './fingerprint.ts';

/** A ReplicaSet without its pod spec, which is most of its size. It is never written back whole. */
export interface CachedReplicaSet extends KubeObject {
  readonly spec: {
    readonly replicas?: number;
    readonly minReadySeconds?: number;
    readonly selector: LabelSelector;
    readonly template: {
      readonly metadata?: { readonly labels?: StringMap; readonly annotations?: StringMap };
      /** Only the part that Outrider edits in place. */
      readonly spec?: Pick<NonNullable<PodTemplateSpec['spec']>, 'affinity'>;
    };
  };
  readonly status?: ReplicaSetStatus;
  /** Equal for pod specs that are equal after defaults, the injected anti-affinity term aside. */
  readonly podSpecFingerprint: string;
}

export function cacheReplicaSet({ apiVersion, kind, metadata, spec, status }: ReplicaSet): CachedReplicaSet {
  const { name, namespace, uid, resourceVersion, generation, creationTimestamp, deletionTimestamp } = metadata;
  const { labels, ownerReferences } = metadata;
  const { [LAST_APPLIED]: _lastApplied, ...annotations } = metadata.annotations ?? {};
  const { replicas, minReadySeconds, selector, template } = spec;
  const affinity = template.spec?.affinity;
  return {
    apiVersion,
    kind,
    metadata: {
      name,
      namespace,
      uid,
      resourceVersion,
      generation,
      creationTimestamp,
      deletionTimestamp,
      labels,
      annotations,
      ownerReferences,
    },
    spec: {
      replicas,
      minReadySeconds,
      selector,
      template: { metadata: template.metadata, spec: affinity == null ? undefined : { affinity } },
    },
    status,
    podSpecFingerprint: podSpecFingerprint(template.spec),
  };
}

/** A Rollout names each ReplicaSet after itself and a hash, which outlasts the owner reference. */
export function rolloutNameIn({ metadata: { name, labels } }: CachedReplicaSet): string | undefined {
  const ending = `-${labels?.[HASH_LABEL]}`;
  return name.endsWith(ending) ? name.slice(0, -ending.length) : undefined;
}
