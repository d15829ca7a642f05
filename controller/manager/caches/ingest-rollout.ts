// Prepares a Rollout for the cache, and detects fields that an outdated CRD has pruned. That needs the last-applied
// configuration, which the cache does not keep, so it has to happen here.
import { crc32 } from 'node:zlib';
import { LAST_APPLIED } from '../../api/keys.ts';
import { type Requesters, requestersOf } from '../../api/requesters.ts';
import type { Rollout, RolloutSpec } from '../../api/types.ts';
import { trimObject } from '../../engine/trim.ts';
import { findGaps, type Gaps, ownsLastApplied } from '../../pods/template/manifest-gaps.ts';
import { lastAppliedOf, pathsMissingFrom } from '../../schema/crd-skew.ts';

interface Losses {
  /** What the last-applied configuration has and the object lacks. */
  readonly sinceApply?: Gaps;
  /** Paths that disappeared without a change of generation. Only pruning does that, never a user's edit. */
  readonly vanished: readonly string[];
  /** The spec before those paths disappeared. */
  readonly whole?: RolloutSpec;
  /** A checksum of the last-applied configuration. It is all that changes when an apply adds only pruned fields. */
  readonly applied: number;
}

const NO_LOSSES: Losses = { vanished: [], applied: 0 };
const losses = new WeakMap<Rollout, Losses>();

export function lossesOf(rollout: Rollout): Losses {
  return losses.get(rollout) ?? NO_LOSSES;
}

const requesters = new WeakMap<Rollout, Requesters>();

export const requestersBehind = (rollout: Rollout): Requesters | undefined => requesters.get(rollout);

export function ingestRollout(stored: Rollout, cached: Rollout | undefined): Rollout {
  const before = cached?.metadata.uid === stored.metadata.uid ? cached : undefined;
  // The CRD lets a Rollout without a spec in.
  const rollout = trimObject({ ...stored, spec: stored.spec ?? {} }, before);
  requesters.set(rollout, requestersOf(stored));
  const known = before && lossesOf(before);
  const applied = crc32(stored.metadata.annotations?.[LAST_APPLIED] ?? '');
  const unchanged = before?.spec === rollout.spec && known?.applied === applied;
  const found = unchanged
    ? known
    : {
        applied,
        sinceApply: findGaps(lastAppliedOf(stored), stored, ownsLastApplied),
        ...vanishedFrom(before, rollout),
      };
  if (found.applied !== 0 || found.vanished.length > 0) losses.set(rollout, found);
  return rollout;
}

function vanishedFrom(before: Rollout | undefined, rollout: Rollout): Pick<Losses, 'vanished' | 'whole'> {
  if (before === undefined) return { vanished: [] };
  const { whole } = lossesOf(before);
  if (before.metadata.generation === rollout.metadata.generation) {
    return comparedWith(whole ?? before.spec, rollout);
  }
  // An autoscaler's write raises the generation but does not restore the template, so keep reporting its lost paths.
  if (whole === undefined || before.spec.template !== rollout.spec.template) return { vanished: [] };
  return comparedWith({ ...rollout.spec, template: whole.template }, rollout);
}

function comparedWith(whole: RolloutSpec, rollout: Rollout): Pick<Losses, 'vanished' | 'whole'> {
  const vanished = pathsMissingFrom({ spec: whole }, rollout);
  return vanished.length === 0 ? { vanished } : { vanished, whole };
}
