// Which ReplicaSet runs a Rollout's template. A wrong "none" replaces every pod, and a wrong match loses an edit.
import { readConfigRecord } from '../../api/config-records.ts';
import { HASH_LABEL, TEMPLATE_DIGEST } from '../../api/keys.ts';
import { byCreation } from '../../api/objects.ts';
import { templateWasNotTaken } from '../../api/release/wording.ts';
import type { PodTemplateSpec, Rollout } from '../../api/types.ts';
import type { CachedReplicaSet } from '../../pods/identity/cached-replica-set.ts';
import { HASH_DIALECTS, podTemplateHash, templateDigest } from '../../pods/identity/hashes.ts';
import { templatesEqual } from '../../pods/identity/template-equality.ts';
import type { WantedConfig } from '../config/wanted.ts';

export interface CurrentQuery {
  readonly rollout: Rollout;
  /** The Rollout's own, or that of its `workloadRef`. */
  readonly template: PodTemplateSpec;
  readonly replicaSets: readonly CachedReplicaSet[];
  /** The `metadata.generation` of what `workloadRef` names. */
  readonly workloadGeneration?: number;
  readonly workloadCreatedAt?: string;
  /** With versioned configuration, which has found the ReplicaSet by itself. */
  readonly config?: WantedConfig;
}

export interface Current {
  readonly replicaSet?: CachedReplicaSet;
  /** What the digest annotation of that ReplicaSet, or of a new one, is to hold. */
  readonly digest: string;
}

const labelOf = (replicaSet: CachedReplicaSet): string | undefined => replicaSet.metadata.labels?.[HASH_LABEL];
const stampOf = (replicaSet: CachedReplicaSet): string => replicaSet.metadata.annotations?.[TEMPLATE_DIGEST] ?? '';

export function findCurrent(query: CurrentQuery): Current {
  const digest = templateDigest(query.template);
  if (query.config?.contents.length) return stamping(query.config.replicaSet, digest);
  const candidates = query.replicaSets.filter((it) => labelOf(it) && readConfigRecord(it) === undefined);

  const stamped = preferred(
    query.rollout,
    candidates.filter((each) => stampOf(each).includes(digest)),
  );
  const replicaSet =
    stamped ?? preferred(query.rollout, matching(query, candidates)) ?? vouchedByStatus(query, candidates);
  return stamping(replicaSet, digest);
}

function stamping(replicaSet: CachedReplicaSet | undefined, digest: string): Current {
  if (replicaSet === undefined) return { digest };
  if (stampOf(replicaSet).includes(digest)) return { replicaSet, digest: stampOf(replicaSet) };

  // The first digest stays beside the latest. After an `undo` to a ReplicaSet that a webhook rewrote, it is all
  // that ties the manifest in Git, when that is applied again, to these pods.
  const [first] = stampOf(replicaSet).split(' ');
  return { replicaSet, digest: first ? `${first} ${digest}` : digest };
}

/** By hash or by equality. The two rank alike, because a running ReplicaSet must win over an empty twin. */
function matching({ rollout, template }: CurrentQuery, candidates: readonly CachedReplicaSet[]): CachedReplicaSet[] {
  const hashes = HASH_DIALECTS.map((dialect) => podTemplateHash(template, dialect, rollout.status?.collisionCount));
  return candidates.filter((replicaSet) => {
    const label = labelOf(replicaSet);
    const unstamped = stampOf(replicaSet) === '';
    if (!hashes.some((hash) => hash === label)) {
      return templatesEqual(rollout, template, replicaSet, unstamped ? 'none' : 'otherDigest');
    }
    // 32 bits can collide, so a hash alone counts only for what another controller was already running.
    const takenOver = unstamped && label === rollout.status?.currentPodHash;
    return takenOver || templatesEqual(rollout, template, replicaSet, 'sameHash');
  });
}

function preferred({ status }: Rollout, matches: CachedReplicaSet[]): CachedReplicaSet | undefined {
  const rank = (replicaSet: CachedReplicaSet): number => {
    const label = labelOf(replicaSet);
    return label === status?.currentPodHash ? 0 : label === status?.stableRS ? 1 : 2;
  };
  return matches.sort((a, b) => rank(a) - rank(b) || byCreation(a, b))[0];
}

/** The controller before us saw this very spec, found it valid and named a ReplicaSet for it. */
function vouchedByStatus(
  { rollout, workloadGeneration, workloadCreatedAt = '' }: CurrentQuery,
  candidates: readonly CachedReplicaSet[],
): CachedReplicaSet | undefined {
  const { metadata, spec, status } = rollout;
  const observed = (seen: unknown, generation: number | undefined): boolean =>
    generation !== undefined && (seen === generation || seen === String(generation));

  if (!observed(status?.observedGeneration, metadata.generation)) return undefined;
  if (spec.workloadRef != null && !observed(status?.workloadObservedGeneration, workloadGeneration)) return undefined;
  if (templateWasNotTaken(rollout)) return undefined;
  const named = candidates.find((each) => labelOf(each) === status?.currentPodHash && stampOf(each) === '');
  // A workload that was created again counts its generations anew, so the same number may mean another template.
  return workloadCreatedAt > (named?.metadata.creationTimestamp ?? '') ? undefined : named;
}
