// Warnings about commands that were discarded, and about those that only `--compat=argo` let through.
import { type PlannedEvent, warning } from '../../api/plan.ts';
import { waiver } from '../../api/policy.ts';
import { readRelease } from '../../api/release/read.ts';
import { isStopped } from '../../api/release/release.ts';
import { describeRejection } from '../../api/release/revision-record.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { isPausedBySpec, isRetried, type ReleaseState } from './state.ts';
import type { Command } from './transitions.ts';

function waivers(observed: ObservedRollout, { release, happened }: ReleaseState): PlannedEvent[] {
  const { current, settings } = observed;
  const { policy } = settings;
  const revision = `revision ${current.number}`;
  const commands = happened.flatMap((entry) => (entry.kind === 'transition' ? entry.command : []));
  const did = (kind: Command['kind'], why: string): boolean =>
    commands.some((command) => command.kind === kind && 'why' in command && command.why === why);
  const goesOn = release.kind === 'progressing' || release.kind === 'fastTrack';
  return [
    !policy.keepsRejections &&
      goesOn &&
      current.rejection !== undefined &&
      !isRetried(observed) &&
      `${revision} would stay ${describeRejection(current.rejection)}`,
    !policy.lostStableIsNoApproval &&
      did('promote', 'stableIsGone') &&
      `${revision} would not become stable just because the stable ReplicaSet is gone`,
    !policy.rollbacksNeedProof &&
      did('skipGates', 'rollbackWindow') &&
      current.stableOrder === undefined &&
      `${revision} would pass its gates, since it is not known to have been stable`,
    release.kind === 'aborted' &&
      current.size > 0 &&
      isPausedBySpec(observed, release) &&
      'the abort would take effect although the Rollout is paused',
  ].flatMap((text) => (text ? waiver(text) : []));
}

export function releaseNotices(observed: ObservedRollout, state: ReleaseState): PlannedEvent[] {
  const { rollout, current } = observed;
  const { release } = state;
  const stored = readRelease(rollout);
  const asked = stored.commands.includes('promoteFull') && stored.release.kind !== 'fastTrack';
  if (!asked || release.kind !== 'aborted' || release.fullPromotionWaits) return waivers(observed, state);
  const message = isStopped(release)
    ? `Revision ${current.number} is stopped with its group, so its full promotion was discarded`
    : `Revision ${current.number} is aborted, so its full promotion was discarded. "promote --full --override-abort" overrules the abort`;
  return [warning('PromotionDiscarded', message), ...waivers(observed, state)];
}
