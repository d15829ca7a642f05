// Status has no field for some facts, and the schema of Argo Rollouts allows no new one, so they are kept in fixed
// wording. Each is written and read back here, side by side. No other file looks inside a Rollout's messages.
import type { Rollout, RolloutCondition, RolloutStatus } from '../types.ts';

/** What the `Progressing` condition speaks of: a ReplicaSet, or the Rollout while its template has none. */
export interface ProgressSubject {
  readonly kind: 'Rollout' | 'ReplicaSet';
  readonly name: string;
}

export const nameSubject = ({ kind, name }: ProgressSubject): string => `${kind} "${name}"`;

export const timeoutMessage = (subject: ProgressSubject): string =>
  `${nameSubject(subject)} has timed out progressing.`;

/** The stored timeout is about a template that never got its ReplicaSet. */
export function timedOutBeforeCreation({ metadata, status }: Rollout): boolean {
  const message = timeoutMessage({ kind: 'Rollout', name: metadata.name });
  return status?.conditions?.some((it) => it.type === 'Progressing' && it.message === message) ?? false;
}

/** An observed generation usually means that `currentPodHash` stands for its template. These are the exceptions. */
export function templateWasNotTaken(rollout: Rollout): boolean {
  const invalid = rollout.status?.conditions?.some(({ type, status }) => type === 'InvalidSpec' && status !== 'False');
  return invalid === true || timedOutBeforeCreation(rollout);
}

export const creationFailureMessage = (replicaSet: string, cause: string): string =>
  `Failed to create new replica set "${replicaSet}": ${cause}`;

export function isCreationFailureOf(replicaSet: string, condition: RolloutCondition | undefined): boolean {
  const opening = creationFailureMessage(replicaSet, '');
  return condition?.reason === 'ReplicaSetCreateError' && condition.message.startsWith(opening);
}

export const abortMessage = (revision: number, cause?: string): string =>
  `Rollout aborted update to revision ${revision}${cause === undefined ? '' : `: ${cause}`}`;

export function abortCauseIn({ conditions }: RolloutStatus): string | undefined {
  const abort = conditions?.find(({ type, reason }) => type === 'Progressing' && reason === 'RolloutAborted');
  return /: (.*)/s.exec(abort?.message ?? '')?.[1];
}

export const SCALED_TO_ZERO = 'ScaledToZero';

/** The release waits because `replicas` is 0. It has no pause condition, so there is nothing to resume. */
export function waitsAtZero(status: RolloutStatus | undefined): boolean {
  return status?.phase === 'Paused' && status.message?.startsWith(SCALED_TO_ZERO) === true;
}

export const UNDER_FREEZE = 'UnderFreeze';

export function isUnderFreeze(status: RolloutStatus | undefined): boolean {
  return status?.phase === 'Paused' && status.message?.startsWith(UNDER_FREEZE) === true;
}

export const WAITING_FOR_GROUP = 'WaitingForGroup';

export function waitsForGroup(status: RolloutStatus | undefined): boolean {
  return status?.phase === 'Paused' && status.message?.startsWith(WAITING_FOR_GROUP) === true;
}

export const rolledBackClause = (member: string): string => `"${member}" was rolled back`;

/** For the message of a stopped member. Otherwise it is an abort that stops it. */
export function blamesRollback(message = ''): boolean {
  return /since "[^"]+" was rolled back/.test(message);
}

/** `status.message`: the words that programs match, then what the release waits for, then standing warnings. */
export function statusMessage(
  headline?: string,
  cause?: string,
  warnings: readonly (string | undefined)[] = [],
): string | undefined {
  const explained = cause === undefined ? headline : `${headline?.replace(/\.$/, '')}: ${cause}`;
  return [explained, ...warnings].filter((part) => part !== undefined).join('; ') || undefined;
}

/** Everything in `status.message` after its headline. */
export function detailOf({ message = '' }: RolloutStatus): string | undefined {
  return /[:;] (.*)/s.exec(message)?.[1];
}

/** The controller counts pods in its message only once they fail or are slow. */
export function blamesPods(status: RolloutStatus): boolean {
  return / in \d+ of \d+ pods?\b/.test(detailOf(status) ?? '');
}
