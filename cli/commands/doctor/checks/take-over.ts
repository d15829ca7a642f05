// What Outrider's first pass over each Rollout would do, by the controller's own plan.
import { isVersioned, readConfigRecord } from '../../../../controller/api/config-records.ts';
import { managedFieldsOf } from '../../../../controller/api/objects.ts';
import { valueAt } from '../../../../controller/api/paths.ts';
import type { Write } from '../../../../controller/api/plan.ts';
import { describeProblem, isError, type Problem } from '../../../../controller/api/problem.ts';
import { REPLICA_SETS } from '../../../../controller/api/resources.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import type { ObservedRollout } from '../../../../controller/rollout/observe/observed-rollout.ts';
import { plan } from '../../../../controller/rollout/plan.ts';
import { type Facts, need } from '../cluster/facts.ts';
import { type Finding, forEachObject, listed, subjectOf, unchecked } from '../cluster/finding.ts';
import { podsOf, restoredRollout, observedRolloutOf } from '../cluster/preview.ts';

type TakeOverFinding = Omit<Finding, 'subject'>;

function isTakenOver(rollout: Rollout): boolean {
  const writers = managedFieldsOf(rollout).filter(
    ({ fieldsV1 }) => valueAt(fieldsV1, ['f:status', 'f:observedGeneration']) !== undefined,
  );
  return writers.length > 0 && writers.every(({ manager }) => manager === 'outrider');
}

function refusal(problems: readonly Problem[], hasLostFields: boolean): TakeOverFinding[] {
  // The `features` check reports what is unsupported.
  const others = problems.filter(({ code }) => code !== 'Unsupported');
  if (others.length === 0) return [];
  const items = others.map(describeProblem);
  const waivable = others.every(({ stricterThanArgo }) => stricterThanArgo);
  const action = hasLostFields
    ? 'It has lost fields, which may be the cause: restore those first'
    : `Correct the manifest${waivable ? ', or run Outrider with --compat=argo' : ''}`;
  const remedy = `${action}. Its pods keep running, and no update starts.`;
  return [
    { severity: 'problem', code: 'InvalidSpec', message: `Outrider refuses it: ${listed(items)}`, items, remedy },
  ];
}

function removalBy(write: Write, { revisions }: ObservedRollout): string[] {
  if (write.verb === 'evict') return [`pod ${write.name}`];
  const revision = write.resource === REPLICA_SETS ? revisions.find(({ name }) => name === write.name) : undefined;
  const size = write.verb === 'delete' ? 0 : valueAt(write, ['patch', 'spec', 'replicas']);
  if (revision === undefined || typeof size !== 'number' || size >= revision.size) return [];
  return [`${revision.size - size} of the ${revision.size} pods of ${revision.name}`];
}

function changes(observed: ObservedRollout): TakeOverFinding[] {
  const { specState, current, stored, snapshot, now } = observed;
  const pods = podsOf(observed);
  if (pods.length === 0) return [];
  if (specState.kind === 'unchecked' || (specState.kind === 'sound' && current.hash !== stored.currentPodHash)) {
    const message = `its template is not that of its current ReplicaSet, so a take-over starts an update that replaces ${listed(pods)}`;
    const remedy = 'Let the present controller start that update first, or take the edit back.';
    return [{ severity: 'problem', code: 'WouldReplacePods', message, items: pods, remedy }];
  }

  const { writes } = plan(snapshot, now);
  const remedy = 'Take it over once it is Healthy.';
  const step = writes.map((it) => valueAt(it, ['patch', 'status', 'currentStepIndex'])).find((it) => it !== undefined);
  if (typeof step === 'number' && step < (stored.currentStepIndex ?? 0) && !stored.abort) {
    const message = `a take-over would send it back from step ${stored.currentStepIndex} to step ${step}`;
    return [{ severity: 'problem', code: 'WouldRepeatSteps', message, remedy }];
  }
  const items = writes.flatMap((write) => removalBy(write, observed));
  if (items.length === 0) return [];
  const message = `a take-over would go on with the work under way, and remove ${listed(items)}`;
  return [{ severity: 'warning', code: 'WouldRemovePods', message, items, remedy }];
}

/** Doctor does not compare sources with copies, so it knows only that the first revision with copies is a new one. */
function withVersionedConfig(observed: ObservedRollout, rollout: Rollout): TakeOverFinding[] {
  const items = podsOf(observed);
  const message = `its configuration is to be versioned, so a take-over starts an update that replaces ${listed(items)}`;
  const remedy = 'Add the annotation outrider/config after the take-over, at a time that suits.';
  const hasCopies = observed.revisions.some(({ replicaSet }) => replicaSet && readConfigRecord(replicaSet));
  const replaces = !hasCopies && !isTakenOver(rollout) && items.length > 0;
  return [
    ...refusal(observed.snapshot.problems.filter(isError), false),
    ...(replaces ? [{ severity: 'problem', code: 'WouldReplacePods', message, items, remedy } as const] : []),
  ];
}

export function checkTakeOver(facts: Facts): Finding[] {
  const rollouts = need(facts.rollouts).filter(({ metadata }) => metadata.deletionTimestamp === undefined);
  return forEachObject(rollouts, (rollout) => {
    const observed = observedRolloutOf(facts, rollout);
    const { specState } = observed;
    if (isVersioned(rollout) && specState.kind === 'unchecked' && specState.error === undefined)
      return withVersionedConfig(observed, rollout).map((verdict) => ({ ...verdict, subject: subjectOf(rollout) }));
    return [
      ...(specState.kind === 'invalid'
        ? refusal(specState.problems, restoredRollout(facts, rollout) !== undefined)
        : []),
      ...(specState.kind === 'unchecked' ? [unchecked(`whether its template is valid: ${specState.error}`)] : []),
      ...(isTakenOver(rollout) ? [] : changes(observed)),
    ].map((verdict) => ({ ...verdict, subject: subjectOf(rollout) }));
  });
}
