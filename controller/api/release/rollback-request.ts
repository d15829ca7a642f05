// `outrider rollback` leaves its request in an annotation of the Rollout. An apply does not remove that, so the rollback
// completes even if a GitOps tool puts the bad template back at once. The controller removes it when it is carried out.
import { ROLLBACK } from '../keys.ts';
import type { StringMap } from '../objects.ts';
import type { Rollout } from '../types.ts';
import { stringMembers } from './revision-record.ts';

/** Revisions go by their pod-template hash. */
export interface RollbackRequest {
  /** The revision that becomes stable. */
  readonly to: string;
  /** The revision that is rejected. */
  readonly leaves: string;
  /** The Rollout's uid and its stable revision when the request was made. A copy, as in Git or a backup, is void. */
  readonly uid: string;
  readonly stable: string;
  readonly at: string;
  readonly by?: string;
  readonly reason?: string;
}

export function rollbackAnnotation(request: RollbackRequest): StringMap {
  return { [ROLLBACK]: JSON.stringify(request) };
}

/** The request, if there is one and it was made for the Rollout as it still is. */
export function readRollbackRequest({ metadata, status }: Rollout): RollbackRequest | undefined {
  const text = metadata.annotations?.[ROLLBACK];
  if (text === undefined) return undefined;
  const { to, leaves, uid, stable = '', at, by, reason } = stringMembers(text);
  if (!to || !leaves || to === leaves || !at || !uid) return undefined;
  return uid === metadata.uid && stable === (status?.stableRS ?? '')
    ? { to, leaves, uid, stable, at, by, reason }
    : undefined;
}
