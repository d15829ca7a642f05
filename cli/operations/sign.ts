// Puts the user's name and reason on the record. Nothing here may fail a verb.
import { withoutNulls } from '../../controller/api/json.ts';
import type { StringMap } from '../../controller/api/objects.ts';
import { signatureAnnotation, templateSubject } from '../../controller/api/release/signed-request.ts';
import { CLI_MANAGER, type Signature, signatureIn, signedManager } from '../../controller/api/signature.ts';
import type { PodTemplateSpec, Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { templateDigest } from '../../controller/pods/identity/hashes.ts';
import { revisionOf } from '../view/rollout-health.ts';
import type { Named } from './operation.ts';
import { rolloutTarget } from './read.ts';

/** An approver may lack the right to. */
export async function tryToAnnotate(client: KubeClient, named: Named, annotations: StringMap): Promise<void> {
  await client.patch(rolloutTarget(named), { metadata: { annotations } }).catch(() => undefined);
}

/** The field manager for a verb's patch. Call it before reading the Rollout, since it may write to that. */
export async function managerFor(client: KubeClient, named: Named, signature: Signature = {}): Promise<string> {
  const manager = signedManager(signature);
  const carried = signatureIn(manager);
  const isWhole = carried.by === (signature.by ?? CLI_MANAGER) && carried.reason === (signature.reason || undefined);
  if (!isWhole) await tryToAnnotate(client, named, signatureAnnotation(manager, signature));
  return manager;
}

/** The annotation for the Rollout that signs its next revision, if that has this template. */
export function signTemplate(rollout: Rollout, template: PodTemplateSpec, signature: Signature = {}): StringMap {
  const subject = templateSubject((revisionOf(rollout) ?? 0) + 1, templateDigest(withoutNulls(template)));
  return signatureAnnotation(subject, { ...signature, by: signature.by ?? CLI_MANAGER });
}
