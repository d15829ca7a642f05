// An observed generation usually means that `currentPodHash` stands for its template. Here are the exceptions.
import type { Rollout } from '../../api/types.ts';

export const timeoutOf = (subject: string): string => `${subject} has timed out progressing.`;

/** The stored timeout is about a template that never got its ReplicaSet. */
export function timedOutBeforeCreation({ metadata, status }: Rollout): boolean {
  const message = timeoutOf(`Rollout "${metadata.name}"`);
  return status?.conditions?.some((it) => it.type === 'Progressing' && it.message === message) ?? false;
}

export function templateWasNotTaken(rollout: Rollout): boolean {
  const invalid = rollout.status?.conditions?.some(({ type, status }) => type === 'InvalidSpec' && status !== 'False');
  return invalid === true || timedOutBeforeCreation(rollout);
}
