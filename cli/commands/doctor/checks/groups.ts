// Argo Rollouts knows no groups, so after a hand-back each member would go on alone.
import { isStopped } from '../../../../controller/api/release/release.ts';
import { readRelease } from '../../../../controller/api/release/read.ts';
import { waitsForGroup } from '../../../../controller/api/release/wording.ts';
import { groupOf } from '../../../../controller/rollout/group/membership.ts';
import { showValue } from '../../../../controller/validation/suggest.ts';
import { type Facts, need } from '../cluster/facts.ts';
import { type Finding, subjectOf } from '../cluster/finding.ts';

export function checkGroups({ rollouts }: Facts): Finding[] {
  return need(rollouts).flatMap((rollout): Finding[] => {
    const group = groupOf(rollout.metadata);
    if (group === undefined) return [];
    const isHeld = waitsForGroup(rollout.status) || isStopped(readRelease(rollout).release);
    return [
      {
        severity: isHeld ? 'problem' : 'warning',
        code: 'GroupIsIgnored',
        subject: subjectOf(rollout),
        message: `Argo Rollouts would release it without its group ${showValue(group)}${isHeld ? ', which holds it now' : ''}`,
        remedy: isHeld
          ? "Let the group's release finish, or abort it with `abort --group`, before the hand-back"
          : 'Order the releases of its members in another way',
      },
    ];
  });
}
