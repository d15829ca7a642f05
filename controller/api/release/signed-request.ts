// An annotation of the Rollout holds the signature that a field manager cannot: one that is too long, or one for a
// template, whose fields go back to their owner. It names what it is for, so it signs nothing else.
import { SIGNATURE } from '../keys.ts';
import type { KubeObject, StringMap } from '../objects.ts';
import type { Signature } from '../signature.ts';
import { LONGEST_REASON, stringMembers } from './revision-record.ts';

/** Git may bring the same template again, but not as the same revision. */
export const templateSubject = (revision: number, digest: string): string => `${revision}/${digest}`;

/** The subject is a field manager, or a `templateSubject`. */
export function signatureAnnotation(subject: string, { by, reason }: Signature): StringMap {
  return { [SIGNATURE]: JSON.stringify({ subject, by, reason: reason?.slice(0, LONGEST_REASON) }) };
}

export function readSignature({ metadata }: KubeObject, wanted: string): Signature | undefined {
  const { subject, by, reason } = stringMembers(metadata.annotations?.[SIGNATURE] ?? '{}');
  return subject === wanted ? { by, reason } : undefined;
}
