import type { ReplicaSet, Workload } from '../../controller/api/objects.ts';
import { describeRejection, provenFirst } from '../../controller/api/release/revision-record.ts';
import { ROLLOUTS } from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { templateOf } from '../view/related.ts';
import { policyOf } from '../view/rollout-health.ts';
import { configReturn, templateToReturnTo } from './config-return.ts';
import { type Candidate, candidatesOf, numbered } from './earlier-revisions.ts';
import { readForEdit, retryOnConflict } from './guarded-write.ts';
import { Refusal, type Expecting, type Named, type OperationResult } from './operation.ts';
import { readReplicaSets, rolloutTarget, templateTarget } from './read.ts';
import { signTemplate, tryToAnnotate } from './sign.ts';
import { type Numbering, withRevision } from './started-revision.ts';
import { unseenSource } from './unseen-config.ts';
import { giveTemplateBack, replaceTemplate } from './write-template.ts';

export interface UndoOptions extends Expecting, Numbering {
  /** 0 or absent for the last good one. */
  readonly toRevision?: number;
}

export function undoTarget(
  rollout: Rollout,
  workload: Workload | undefined,
  replicaSets: readonly ReplicaSet[],
  toRevision = 0,
  hasUnseenConfig = false,
): Candidate {
  const candidates = candidatesOf(rollout, workload, replicaSets, hasUnseenConfig);
  if (toRevision !== 0) return numbered(candidates, toRevision);

  const earlier = candidates.filter(({ isPresent }) => !isPresent);
  const [newest] = earlier;
  if (newest === undefined) throw new Refusal(`no revision found for rollout "${rollout.metadata.name}"`);
  if (!policyOf(rollout).rollbacksNeedProof) return newest;
  const allowed = earlier.filter(({ rejection }) => rejection === undefined);
  const target = provenFirst(allowed)[0] ?? allowed[0];
  if (target !== undefined) return target;
  throw new Refusal(
    `no revision found for rollout "${rollout.metadata.name}": every earlier one was rejected, as "history" shows`,
  );
}

function remarksOn(rollout: Rollout, { revision, rejection }: Candidate): string[] {
  if (rejection === undefined || !policyOf(rollout).keepsRejections) return [];
  const retry = `retry rollout ${rollout.metadata.name}`;
  return [`Revision ${revision} was ${describeRejection(rejection)}. It stays aborted until "${retry}".`];
}

export function undo(client: KubeClient, named: Named, options: UndoOptions = {}): Promise<OperationResult> {
  return retryOnConflict(async () => {
    const rollout = await readForEdit(client, named, options);
    const target = templateTarget(rollout);
    const workload = target.resource === ROLLOUTS ? undefined : await client.get<Workload>(target);
    const replicaSets = await readReplicaSets(client, named.namespace);
    const hasUnseenConfig = (await unseenSource(client, rollout)) !== undefined;
    const chosen = undoTarget(rollout, workload, replicaSets, options.toRevision, hasUnseenConfig);
    const notes = remarksOn(rollout, chosen);
    if (chosen.isPresent) {
      const { revision } = chosen;
      return {
        message: `skipped rollback (current template already matches revision ${revision})`,
        revision,
        notes,
        unchanged: true,
      };
    }

    const holder = workload ?? rollout;
    const template = templateToReturnTo(rollout, chosen.replicaSet, templateOf(rollout, workload));
    const config = await configReturn(client, rollout, candidatesOf(rollout, workload, replicaSets), chosen);
    const signed = signTemplate(rollout, template, options.signature);
    if (workload !== undefined) await tryToAnnotate(client, named, signed);
    const written = await replaceTemplate(
      client,
      target,
      holder,
      template,
      workload ? undefined : { ...signed, ...config.pin },
    );
    // After the template, which may conflict. The controller waits a few seconds for the two to come together.
    if (workload && config.pin) await client.patch(rolloutTarget(named), { metadata: { annotations: config.pin } });
    notes.push(...config.notes, ...(await giveTemplateBack(client, target, holder)));
    return withRevision(client, named, written, options, { message: `rollout '${named.name}' undo`, notes });
  });
}
