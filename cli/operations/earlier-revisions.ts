// The revisions that `undo` and `rollback` choose from.
import { readConfigRecord } from '../../controller/api/config-records.ts';
import type { ReplicaSet, Workload } from '../../controller/api/objects.ts';
import { isObserved } from '../../controller/api/observed.ts';
import { readRevisionRecord } from '../../controller/api/release/revision-record.ts';
import { templateWasNotTaken } from '../../controller/api/release/wording.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { versionedSources } from '../../controller/rollout/spec/config-sources.ts';
import { byRevision } from '../view/history.ts';
import { templateOf } from '../view/related.ts';
import { standingOf, type RevisionStanding } from '../view/revision-standing.ts';
import { standsFor } from '../view/revision-template.ts';
import { revisionOf } from '../view/rollout-health.ts';
import { Refusal } from './operation.ts';

export interface Candidate extends RevisionStanding {
  readonly replicaSet: ReplicaSet;
  readonly revision: number;
  readonly stableOrder?: number;
  /** Known never to have been stable. */
  readonly isUntried?: boolean;
  /** The Rollout already has this template, and with versioned configuration this content. */
  readonly isPresent: boolean;
}

/** Newest first. */
export function candidatesOf(
  rollout: Rollout,
  workload: Workload | undefined,
  replicaSets: readonly ReplicaSet[],
  hasUnseenConfig = false,
): Candidate[] {
  const template = templateOf(rollout, workload) ?? {};
  // A template that is refused or not yet seen has no revision, so the one before it is the newest.
  const accepted = isObserved(rollout, workload) && !templateWasNotTaken(rollout) && !hasUnseenConfig;
  // Revisions that differ in their configuration have the same template.
  const goesByTemplate = (replicaSet: ReplicaSet): boolean =>
    readConfigRecord(replicaSet) === undefined && versionedSources(rollout, template).length === 0;
  return byRevision(rollout, replicaSets)
    .reverse()
    .map((replicaSet, index) => ({
      ...standingOf(rollout, replicaSet),
      replicaSet,
      revision: revisionOf(replicaSet) ?? 0,
      stableOrder: readRevisionRecord(replicaSet).stableOrder,
      isUntried: readRevisionRecord(replicaSet).isUntried,
      isPresent: (accepted && index === 0) || (goesByTemplate(replicaSet) && standsFor(rollout, replicaSet, template)),
    }));
}

export function numbered(candidates: readonly Candidate[], number: number): Candidate {
  const found = candidates.find(({ revision }) => revision === number);
  if (found === undefined) throw new Refusal(`unable to find specified revision ${number} in history`);
  return found;
}
