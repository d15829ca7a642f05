// Who gave a command, and why. It goes on the record, and decides nothing.
import { TEMPLATE_DIGEST } from '../../api/keys.ts';
import { readRollbackRequest } from '../../api/release/rollback-request.ts';
import { readSignature, templateSubject } from '../../api/release/signed-request.ts';
import type { Requesters } from '../../api/requesters.ts';
import { type Signature, signatureIn } from '../../api/signature.ts';
import { templateDigest } from '../../pods/identity/hashes.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { annotationOf } from '../observe/revision.ts';

export function signatureOn({ rollout, snapshot }: ObservedRollout, field: keyof Requesters): Signature {
  const manager = snapshot.requesters?.[field];
  return manager === undefined ? {} : { ...signatureIn(manager), ...readSignature(rollout, manager) };
}

/** Then it is the configuration that changed, and not by whoever wrote the template. */
function keepsItsTemplate({ revisions, current, stored, matched }: ObservedRollout): boolean {
  const before = revisions.find((it) => it !== current && it.hash === stored.currentPodHash);
  return !!before && !!matched && !!annotationOf(before, TEMPLATE_DIGEST)?.includes(templateDigest(matched.template));
}

export function templateSignature(observed: ObservedRollout): Signature {
  const { rollout, current, matched } = observed;
  // Not `observed.rollback`: after an abort the request has nothing left to do, but it still says who went back.
  const rollback = readRollbackRequest(rollout);
  if (rollback?.to === current.hash) return { by: rollback.by, reason: rollback.reason };
  const signed = matched && readSignature(rollout, templateSubject(current.number, templateDigest(matched.template)));
  return signed ?? (keepsItsTemplate(observed) ? {} : signatureOn(observed, 'template'));
}
