// Once the CRD keeps them, the next apply brings back fields that may have been pruned for years.
import { describeProblem } from '../../../../controller/api/problem.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import { type Facts, need } from '../cluster/facts.ts';
import { type Finding, forEachObject, listed, nameOf, subjectOf, unchecked } from '../cluster/finding.ts';
import { podsOf, restoredRollout, observedRolloutOf } from '../cluster/preview.ts';
import { isUntraceable } from '../cluster/sources.ts';

const WHEN = 'once its lost fields are back';

function afterRestoring(facts: Facts, rollout: Rollout): Finding[] {
  const restored = restoredRollout(facts, rollout);
  if (restored === undefined) return [];
  const subject = subjectOf(rollout);
  const observed = observedRolloutOf(facts, restored);
  const { specState, current, stored } = observed;
  if (specState.kind === 'invalid') {
    const items = specState.problems.map(describeProblem);
    const remedy = 'Correct the manifest before the CRDs are upgraded. Its pods keep running meanwhile.';
    const message = `${WHEN}, it would be refused: ${listed(items)}`;
    return [{ severity: 'problem', code: 'WouldBeRefused', subject, message, items, remedy }];
  }
  if (specState.kind === 'sound' && current.hash === stored.currentPodHash) return [];

  const items = podsOf(observed);
  const message = `${WHEN}, it gains a revision${items.length > 0 ? `, which replaces ${listed(items)}` : ''}`;
  const remedy = 'Choose a time for that release, or remove the fields from the manifest if they were never meant.';
  return [
    { severity: 'warning', code: 'WouldGainRevision', subject, message, items, remedy },
    ...(specState.kind === 'unchecked'
      ? [unchecked(`whether it would be refused: ${specState.error ?? 'its configuration is not read'}`, subject)]
      : []),
  ];
}

export function checkRestoredFields(facts: Facts): Finding[] {
  need(facts.served);
  const items: string[] = [];
  const findings = forEachObject(need(facts.rollouts), (rollout) => {
    if (isUntraceable(facts, rollout)) items.push(nameOf(rollout));
    return afterRestoring(facts, rollout);
  });
  if (items.length === 0) return findings;
  const remedy = 'Pass the rendered manifests with -f.';
  return [...findings, { ...unchecked(`what the next apply would bring back to ${listed(items)}`), items, remedy }];
}
