// Argo Rollouts knows no freezes, so after a hand-back the releases that they hold would go on.
import { describeFreeze, freezeAt, readFreeze } from '../../../../controller/rollout/freeze/freeze.ts';
import { type Facts, need } from '../cluster/facts.ts';
import type { Finding } from '../cluster/finding.ts';

export function checkFreezes({ freezes, now }: Facts): Finding[] {
  return (freezes === undefined ? [] : need(freezes)).map(readFreeze).flatMap((freeze): Finding[] => {
    const { open, changesAt } = freezeAt(freeze, now);
    if (!open && changesAt === undefined) return [];
    return [
      {
        severity: open ? 'problem' : 'warning',
        code: 'FreezeIsIgnored',
        subject: `ConfigMap ${freeze.namespace}/${freeze.name}`,
        message: `Argo Rollouts would ignore this freeze: ${describeFreeze(freeze, now)}`,
        remedy: open
          ? 'Lift it, or pause the Rollouts that it holds, before the hand-back'
          : 'Stop releases at that time in another way',
      },
    ];
  });
}
