// Sizes and Services of a canary without a router.
import type { Release } from '../../api/release/release.ts';
import type { CanaryStrategy } from '../../api/types.ts';
import type { Hold } from '../gates/hold.ts';
import { combine, type Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { newestFirst, type Revision, sizedFor } from '../observe/revision.ts';
import { stepsAreUnchanged } from '../release/commands.ts';
import { isHalted } from '../release/state.ts';
import { followWhenReady } from '../revisions/services.ts';
import { meetsThreshold, updateLimits } from '../spec/spec.ts';
import { stepWeight } from '../spec/steps.ts';
import { type Counts, nextCounts, targetCounts } from './basic-counts.ts';

export interface CanaryMove {
  readonly effects: Effects;
  /** Pods and traffic are where the step wants them. */
  readonly reached: boolean;
  /** Past the last step: the revision may become stable. */
  readonly complete: boolean;
}

export function moveBasicCanary(
  observed: ObservedRollout,
  canary: CanaryStrategy,
  release: Release,
  hold: Hold,
): CanaryMove {
  const { current, stable, replicas } = observed;
  const abandoned = release.kind === 'aborted';
  const services = combine(
    followWhenReady(observed, canary.stableService, stable),
    followWhenReady(observed, canary.canaryService, abandoned ? stable : current),
  );
  const suspended = observed.specState.kind !== 'sound' && !abandoned && release.kind !== 'stable';
  if (isHalted(observed, release) || suspended) {
    return { effects: combine(keepSplit(observed, canary), services), reached: false, complete: false };
  }

  const limits = updateLimits(canary, replicas);
  const old = newestFirst(observed.old);
  const alone = stable === current;
  const weight = alone ? 100 : abandoned ? 0 : stepWeight(canary, release.stepIndex ?? 0);
  const target = targetCounts(replicas, weight, limits.surge);
  // Stable may have shrunk while the new pods looked well. Once they are held, it makes up for them.
  const cover = hold.since === undefined ? 0 : replicas - limits.unavailable - hold.available;
  const next = nextCounts({
    replicas,
    limits,
    target: { ...target, stable: Math.max(target.stable, cover) },
    stable: alone ? { size: 0, available: 0 } : stable,
    canary: { size: current.size, available: hold.available },
    old,
  });

  const changes = [
    { name: current.name, size: alone ? Math.min(next.canary, replicas) : next.canary },
    ...(alone ? [] : [{ name: stable.name, size: Math.min(next.stable, replicas) }]),
    ...old.map(({ name }, index) => ({ name, size: next.old[index] })),
  ];
  const enough = (wanted: number): boolean =>
    current.observed && meetsThreshold(hold.available, wanted, canary.replicaProgressThreshold);
  const reached =
    current.size === target.canary &&
    next.stable === stable.size &&
    (stable.size === target.stable || canary.replicaProgressThreshold !== undefined) &&
    enough(target.canary) &&
    (stable.replicaSet?.status?.replicas ?? 0) === stable.size &&
    old.every((revision) => revision.size === 0);
  return { effects: combine({ changes }, services), reached, complete: current.size >= replicas && enough(replicas) };
}

/** While nothing may move, sizes still follow `replicas`, at the split that is in force. */
export function keepSplit(observed: ObservedRollout, canary: CanaryStrategy): Effects {
  const { current, stable, replicas } = observed;
  const old = observed.old.map(({ name, size }) => ({ name, size: Math.min(size, replicas) }));
  if (current.replicaSet === undefined || current === stable || current.size === 0) {
    const untouched = current !== stable && sizedFor(stable, replicas) === replicas && old.some(({ size }) => size > 0);
    return { changes: [{ name: stable.name, size: untouched ? stable.size : replicas }, ...old] };
  }
  if ([stable, current].every((revision) => sizedFor(revision, replicas) === replicas)) return { changes: old };

  const limits = updateLimits(canary, replicas);
  const target = targetCounts(replicas, weightInForce(observed, canary), limits.surge);
  const cover = Math.min(stable.size, replicas - limits.unavailable - Math.min(current.available, target.canary));
  const changes = [
    { name: stable.name, size: Math.max(target.stable, cover) },
    { name: current.name, size: target.canary },
  ];
  return { changes: [...changes, ...old] };
}

/** The weight of a step that explains the sizes, so that rounding does not add up as `replicas` goes up and down. */
function weightInForce(observed: ObservedRollout, canary: CanaryStrategy): number {
  const { current, stable, stored, replicas } = observed;
  const sizedBy = (weight: number, revision: Revision, role: keyof Counts): boolean => {
    const before = sizedFor(revision, replicas);
    return targetCounts(before, weight, updateLimits(canary, before).surge)[role] === revision.size;
  };
  const index = stored.currentStepIndex ?? 0;
  const weights = stepsAreUnchanged(observed) ? [stepWeight(canary, index), stepWeight(canary, index - 1)] : [];
  const share = Math.round((100 * current.size) / (current.size + stable.size));
  return weights.find((it) => sizedBy(it, stable, 'stable') && sizedBy(it, current, 'canary')) ?? share;
}
