// Returns to the last good revision at once, and rejects the one that it leaves.
import type { StringMap, Workload } from '../../controller/api/objects.ts';
import { describeRejection, LONGEST_REASON, provenFirst } from '../../controller/api/release/revision-record.ts';
import { readRollbackRequest, rollbackAnnotation } from '../../controller/api/release/rollback-request.ts';
import { ROLLOUTS } from '../../controller/api/resources.ts';
import { CLI_MANAGER } from '../../controller/api/signature.ts';
import { formatTime } from '../../controller/api/time.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { templateOf } from '../view/related.ts';
import { containerViews, hashOf } from '../view/replica-set-view.ts';
import { configReturn, templateToReturnTo } from './config-return.ts';
import { type Candidate, candidatesOf, numbered } from './earlier-revisions.ts';
import { patchAsRead, readForRequest, retryOnConflict } from './guarded-write.ts';
import { Refusal, type Expecting, type Named, type OperationResult } from './operation.ts';
import { readReplicaSets, templateTarget } from './read.ts';
import { refuseOtherConfig } from './rollback-config.ts';
import { unseenSource } from './unseen-config.ts';
import { giveTemplateBack, replaceTemplate } from './write-template.ts';

export interface RollbackOptions extends Expecting {
  /** 0 or absent for the last proven one. */
  readonly toRevision?: number;
}

function describe({ revision, replicaSet }: Candidate): string {
  const images = containerViews(replicaSet.spec.template).map(({ image }) => image);
  return `revision ${revision} (${images.join(', ')})`;
}

const isStableIn = ({ status }: Rollout, { replicaSet }: Candidate): boolean => hashOf(replicaSet) === status?.stableRS;

/** A rollback skips every gate and every freeze, so it is no way to release a revision. */
function namedTarget(rollout: Rollout, target: Candidate): Candidate {
  const { name } = rollout.metadata;
  const { revision, rejection } = target;
  if (rejection !== undefined) {
    throw new Refusal(
      `revision ${revision} was ${describeRejection(rejection)}; nothing was changed. ` +
        `To release it again, run "undo ${name} --to-revision ${revision}" and "retry rollout ${name}"`,
    );
  }
  if (target.proven) return target;
  if (target.isPresent)
    throw new Refusal(`revision ${revision} is the one being released; "promote --full" skips its gates`);
  if (target.isUntried) {
    throw new Refusal(
      `revision ${revision} has never been stable; nothing was changed. ` +
        `"undo ${name} --to-revision ${revision}" releases it through its gates`,
    );
  }
  return target;
}

export function rollbackTarget(rollout: Rollout, candidates: readonly Candidate[], toRevision = 0): Candidate {
  const { name } = rollout.metadata;
  if (toRevision !== 0) return namedTarget(rollout, numbered(candidates, toRevision));

  // A command that is repeated before the controller has acted must not go back one further.
  const allowed = candidates.filter(({ rejection }) => rejection === undefined);
  const pending = allowed.find(({ replicaSet }) => hashOf(replicaSet) === readRollbackRequest(rollout)?.to);
  if (pending !== undefined) return pending;

  const earlier = allowed.filter(({ isPresent }) => !isPresent);
  const stable = earlier.find((it) => isStableIn(rollout, it));
  // After an `undo` or a revert in Git, either of the two may be the bad one, and a wrong guess rejects the good one.
  const returning = allowed.find(({ isPresent, proven }) => isPresent && proven);
  if (stable !== undefined && returning !== undefined) {
    throw new Refusal(
      `rollout '${name}' is already on its way back to ${describe(returning)}; nothing was changed. ` +
        `"rollback ${name} --to-revision ${returning.revision}" gets there at once, and ` +
        `"rollback ${name} --to-revision ${stable.revision}" stays with ${describe(stable)}`,
    );
  }
  const target = stable ?? provenFirst(earlier)[0];
  if (target !== undefined) return target;
  const candidate = earlier.find(({ isUntried }) => !isUntried);
  if (candidate === undefined)
    throw new Refusal(`rollout '${name}' has no earlier revision that is not rejected and may have been stable`);
  throw new Refusal(
    `no earlier revision of rollout '${name}' is known to have been stable; nothing was changed. The newest that is ` +
      `not rejected is ${describe(candidate)}: "rollback ${name} --to-revision ${candidate.revision}" goes there`,
  );
}

/** Undefined if no revision is left behind, as when the newest template was refused. */
function requestFor(
  { metadata, status }: Rollout,
  target: Candidate,
  { signature }: RollbackOptions,
): StringMap | undefined {
  const [to = '', current, stable = ''] = [hashOf(target.replicaSet), status?.currentPodHash, status?.stableRS];
  // To hurry a return that is under way is to leave the stable revision.
  const leaves = current === to && target.proven ? stable : current;
  if (!leaves || leaves === to) return undefined;
  return rollbackAnnotation({
    to,
    leaves,
    uid: metadata.uid ?? '',
    stable,
    at: formatTime(Date.now()),
    by: signature?.by ?? CLI_MANAGER,
    reason: signature?.reason?.slice(0, LONGEST_REASON),
  });
}

export async function rollback(
  client: KubeClient,
  named: Named,
  options: RollbackOptions = {},
): Promise<OperationResult> {
  let first: Rollout | undefined;
  const { rollout, chosen, request, config } = await retryOnConflict(async () => {
    const { rollout } = await readForRequest(client, named, options);
    first ??= rollout;
    if (first.status?.currentPodHash !== rollout.status?.currentPodHash) {
      throw new Refusal(`rollout '${named.name}' got another template meanwhile; look at it and try again`);
    }
    const target = templateTarget(rollout);
    const workload = target.resource === ROLLOUTS ? undefined : await client.get<Workload>(target);
    const hasUnseenConfig = (await unseenSource(client, rollout)) !== undefined;
    const candidates = candidatesOf(rollout, workload, await readReplicaSets(client, named.namespace), hasUnseenConfig);
    const chosen = rollbackTarget(rollout, candidates, options.toRevision);
    await refuseOtherConfig(client, rollout, candidates, chosen);
    const request = requestFor(rollout, chosen, options);
    const config = await configReturn(client, rollout, candidates, chosen);
    const annotations = (request ?? config.pin) && { ...request, ...config.pin };
    if (request !== undefined || !chosen.isPresent) {
      const template = templateToReturnTo(rollout, chosen.replicaSet, rollout.spec.template);
      if (workload === undefined) await replaceTemplate(client, target, rollout, template, annotations);
      else if (annotations !== undefined) await patchAsRead(client, rollout, 'metadata', { annotations });
    }
    return { rollout, chosen, request, config };
  });
  if (request === undefined && chosen.isPresent)
    return {
      message: `skipped rollback (current template already matches revision ${chosen.revision})`,
      unchanged: true,
    };

  // The request is stored, so the rollback completes even if this fails.
  const target = templateTarget(rollout);
  const holder =
    target.resource === ROLLOUTS
      ? rollout
      : await retryOnConflict(async () => {
          const workload = await client.get<Workload>(target);
          const template = templateToReturnTo(rollout, chosen.replicaSet, templateOf(rollout, workload));
          await replaceTemplate(client, target, workload, template);
          return workload;
        });
  const otherwise = request === undefined ? '' : ' The template that was left is rejected: applying it aborts at once.';
  return {
    message: `rollout '${named.name}' rolled back to ${describe(chosen)}`,
    notes: [
      `Git must follow: revert the change there too.${otherwise}`,
      ...config.notes,
      ...(await giveTemplateBack(client, target, holder)),
    ],
  };
}
