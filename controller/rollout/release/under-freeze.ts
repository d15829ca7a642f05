// Which releases a freeze holds: those that take an unproven revision forward.
import { earliest, normal, warning } from '../../api/plan.ts';
import { type FreezeExemption, readFreezeExemption } from '../../api/release/freeze-exemption.ts';
import type { Release } from '../../api/release/release.ts';
import { UNDER_FREEZE } from '../../api/release/wording.ts';
import { describeFreeze, type Freeze, freezeAt } from '../freeze/freeze.ts';
import type { Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';

export function goesForward({ current }: ObservedRollout, release: Release): boolean {
  if (release.kind !== 'fastTrack') return release.kind === 'progressing' && current.stableOrder === undefined;
  // The rollback window of Argo Rollouts also takes in revisions that were never stable, or were rejected.
  const isNoReturn = current.isUntried === true || current.rejection !== undefined;
  return isNoReturn || (release.why === 'fullPromotion' && current.stableOrder === undefined);
}

/** An exemption is for one release, and ends with it. */
export function exemptionOf(
  { rollout, stored, current }: ObservedRollout,
  release: Release,
): FreezeExemption | undefined {
  const isUnderway = release.kind === 'progressing' || release.kind === 'fastTrack';
  return isUnderway && current.hash === stored.currentPodHash ? readFreezeExemption(rollout) : undefined;
}

function inForce(observed: ObservedRollout, release: Release): Freeze | undefined {
  const { snapshot, now } = observed;
  return goesForward(observed, release) ? snapshot.freezes.find((it) => freezeAt(it, now).open) : undefined;
}

export function freezeOn(observed: ObservedRollout, release: Release): Freeze | undefined {
  const freeze = inForce(observed, release);
  return freeze && exemptionOf(observed, release) === undefined ? freeze : undefined;
}

/** Wakes the release when a freeze begins or ends, and puts a freeze that is ignored on the record. */
export function watchFreezes(observed: ObservedRollout, release: Release): Effects {
  const { snapshot, current, now } = observed;
  if (snapshot.freezes.length === 0 || !goesForward(observed, release)) return {};
  const wakeAt = earliest(...snapshot.freezes.map((it) => freezeAt(it, now).changesAt));
  const [freeze, exemption] = [inForce(observed, release), exemptionOf(observed, release)];
  if (freeze === undefined) return { wakeAt };
  const why = describeFreeze(freeze, now);
  const notice = exemption
    ? warning(
        'FreezeIgnored',
        `${exemption.by ?? 'A user'} lets revision ${current.number} through a freeze: ${exemption.reason}. The freeze: ${why}`,
      )
    : normal(UNDER_FREEZE, `Revision ${current.number} is held by a freeze: ${why}`);
  return { wakeAt, notices: [notice] };
}
