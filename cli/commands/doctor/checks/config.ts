// ConfigMaps and Secrets that a stable revision has lost, and the copies that Argo Rollouts would not keep up.
import { isVersioned, nameSource } from '../../../../controller/api/config-records.ts';
import { CONFIG } from '../../../../controller/api/keys.ts';
import { ROLLOUTS } from '../../../../controller/api/resources.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import { copiedSources } from '../../../../controller/pods/config-references.ts';
import { describeMissing } from '../../../operations/missing-config.ts';
import { hashOf } from '../../../view/replica-set-view.ts';
import { type Facts, need } from '../cluster/facts.ts';
import { crdName, type Finding, forEachObject, listed, subjectOf, unchecked } from '../cluster/finding.ts';
import { ownedBy } from '../cluster/sources.ts';
import { kubectl } from './shell.ts';

export function checkConfig({ rollouts, replicaSets, stableConfig }: Facts): Finding[] {
  need(replicaSets);
  const unread = new Set<string>();
  const findings = forEachObject(need(rollouts), (rollout): Finding[] => {
    const needed = stableConfig?.get(rollout.metadata.uid ?? '') ?? [];
    for (const it of needed) if (!it.gone.ok) unread.add(`${it.kind} ${rollout.metadata.namespace}/${it.name}`);
    const missing = needed.filter(({ gone }) => gone.ok && gone.value);
    if (missing.length === 0) return [];
    const prevention = isVersioned(rollout)
      ? ''
      : ` With \`${CONFIG}: versioned\`, each revision keeps its own copies.`;
    const remedy = `Restore what is gone before a pod is replaced or an update is aborted.${prevention}`;
    const [subject, message, items] = [subjectOf(rollout), describeMissing(missing), missing.map(nameSource)];
    return [{ severity: 'warning', code: 'StableLacksConfig', subject, message, items, remedy }];
  });
  const items = [...unread];
  return items.length === 0
    ? findings
    : [...findings, { ...unchecked(`whether these exist: ${listed(items)}`), items }];
}

/** Argo Rollouts would find no ReplicaSet for the template, and replace every pod. */
export function stillVersioned(facts: Facts, rollout: Rollout): Omit<Finding, 'subject'>[] {
  const { metadata, status } = rollout;
  const runsOnCopies = ownedBy(rollout, need(facts.replicaSets)).some(
    (it) =>
      [status?.stableRS, status?.currentPodHash].includes(hashOf(it)) &&
      copiedSources(it.spec.template, it.metadata.name).length > 0,
  );
  const finding = { severity: 'problem', code: 'ConfigIsVersioned' } as const;
  if (isVersioned(rollout)) {
    const target = [crdName(ROLLOUTS), metadata.name, '-n', metadata.namespace ?? ''];
    const message = 'its configuration is versioned, which Argo Rollouts cannot do';
    const remedy = 'While Outrider still runs, turn that off, also in Git, and let the release that follows finish:';
    return [{ ...finding, message, remedy, commands: [kubectl(facts, 'annotate', ...target, `${CONFIG}-`)] }];
  }
  const message = 'its stable revision still runs on copies of its configuration';
  return runsOnCopies ? [{ ...finding, message, remedy: 'Let the release finish that turns versioning off.' }] : [];
}
