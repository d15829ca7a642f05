import type { ReplicaSet, Workload } from '../../controller/api/objects.ts';
import { templateWasNotTaken } from '../../controller/api/release/wording.ts';
import { POD_TEMPLATES, ROLLOUTS } from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { byRevision } from '../view/history.ts';
import { templateOf } from '../view/related.ts';
import { authoredTemplate, standsFor } from '../view/revision-template.ts';
import { isObserved, revisionOf } from '../view/rollout-health.ts';
import { readForEdit, retryOnConflict } from './guarded-write.ts';
import { Refusal, type Expecting, type Named, type OperationResult } from './operation.ts';
import { readReplicaSets, templateTarget } from './read.ts';

export interface UndoOptions extends Expecting {
  /** 0 or absent for the one before the present template. */
  readonly toRevision?: number;
}

/** The ReplicaSet to return to, and whether the present template already is its template. */
export function undoTarget(
  rollout: Rollout,
  workload: Workload | undefined,
  replicaSets: readonly ReplicaSet[],
  toRevision = 0,
): { readonly replicaSet: ReplicaSet; readonly isPresent: boolean } {
  const history = byRevision(rollout, replicaSets);
  const template = templateOf(rollout, workload) ?? {};
  const newest = history.at(-1);
  // A template that is refused or not yet seen has no revision, so the one before it is the newest.
  const accepted = isObserved(rollout, workload) && !templateWasNotTaken(rollout);
  const isPresent = (it: ReplicaSet): boolean => (accepted && it === newest) || standsFor(rollout, it, template);
  const previous = newest === undefined || isPresent(newest) ? history.at(-2) : newest;

  const replicaSet = toRevision === 0 ? previous : history.find((it) => revisionOf(it) === toRevision);
  if (replicaSet !== undefined) return { replicaSet, isPresent: isPresent(replicaSet) };
  if (toRevision === 0) throw new Refusal(`no revision found for rollout "${rollout.metadata.name}"`);
  throw new Refusal(`unable to find specified revision ${toRevision} in history`);
}

export function undo(client: KubeClient, named: Named, options: UndoOptions = {}): Promise<OperationResult> {
  return retryOnConflict(async () => {
    const rollout = await readForEdit(client, named, options);
    const target = templateTarget(rollout);
    const workload = target.resource === ROLLOUTS ? undefined : await client.get<Workload>(target);
    const replicaSets = await readReplicaSets(client, named.namespace);
    const { replicaSet, isPresent } = undoTarget(rollout, workload, replicaSets, options.toRevision);
    if (isPresent)
      return { message: `skipped rollback (current template already matches revision ${revisionOf(replicaSet)})` };

    const template = authoredTemplate(replicaSet, templateOf(rollout, workload));
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: (workload ?? rollout).metadata.resourceVersion },
      { op: 'add', path: target.resource === POD_TEMPLATES ? '/template' : '/spec/template', value: template },
    ];
    await client.patch(target, patch, { type: 'json' });
    return { message: `rollout '${named.name}' undo` };
  });
}
