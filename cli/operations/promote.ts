import type { JsonObject } from '../../controller/api/json.ts';
import { abortStands, readRelease } from '../../controller/api/release/read.ts';
import { isStopped } from '../../controller/api/release/release.ts';
import { abortCauseIn, isUnderFreeze, waitsAtZero, waitsForGroup } from '../../controller/api/release/wording.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { describeStep } from '../../controller/rollout/spec/steps.ts';
import { holdsOf, isHeldByCrashLoop } from '../view/holds.ts';
import { isPromoted, policyOf, positionOf, revisionOf, type Position } from '../view/rollout-health.ts';
import { patchAsRead, readForRequest, retryOnConflict } from './guarded-write.ts';
import { Refusal, type Expecting, type Named, type OperationResult } from './operation.ts';
import { readRelated, rolloutTarget } from './read.ts';
import { managerFor } from './sign.ts';

/**
 * `next` ends one pause. `pauseOrStep` is that of Argo Rollouts, which also skips a running step. `fullOverAbort` also
 * lifts an abort. `skipStep` and `skipAllSteps` move the step index and do nothing else.
 */
export type Promotion = 'next' | 'pauseOrStep' | 'full' | 'fullOverAbort' | 'skipStep' | 'skipAllSteps';

export interface PromoteOptions extends Expecting {
  /** Defaults to `next`. */
  readonly promotion?: Promotion;
  /** Promote only from here, so that one approval never passes a gate that its user has not seen. */
  readonly ifPosition?: Position;
  /** The same by the step index alone. Past that step, there is nothing left to do. */
  readonly ifStep?: number;
}

const isFull = (promotion: Promotion): boolean => promotion === 'full' || promotion === 'fullOverAbort';

function abortRefusal(rollout: Rollout): Refusal {
  const { metadata, status = {} } = rollout;
  const [when, why] = [status.abortedAt, abortCauseIn(status)];
  return new Refusal(
    `revision ${revisionOf(rollout)} of rollout '${metadata.name}' was aborted${when ? ` at ${when}` : ''}` +
      `${why ? ` (${why})` : ''}; nothing was changed. "retry rollout ${metadata.name}" starts it again, ` +
      'and "promote --full --override-abort" releases it without its gates',
  );
}

/** The change of status that a promotion asks for, if any. */
export function promotionPatch(rollout: Rollout, promotion: Promotion, held: boolean): JsonObject | undefined {
  const { spec } = rollout;
  const stored = readRelease(rollout);
  const { release } = stored;
  if (isFull(promotion)) {
    if (release.kind === 'stable') return undefined;
    if (isStopped(release) && !abortStands(stored)) {
      const { name } = rollout.metadata;
      const why = abortCauseIn(rollout.status ?? {}) ?? 'stopped with its group';
      throw new Refusal(
        `rollout '${name}' is ${why}; nothing was changed. "retry rollout ${name} --group" starts the group's release again`,
      );
    }
    if (!abortStands(stored)) return { promoteFull: true };
    if (promotion === 'full' && policyOf(rollout).keepsRejections) throw abortRefusal(rollout);
    return { abort: false, promoteFull: true };
  }

  const steps = spec.strategy?.canary?.steps?.length ?? 0;
  const index = release.stepIndex ?? 0;
  const currentStepIndex = promotion === 'skipAllSteps' ? steps : Math.min(index + 1, steps);
  if (promotion === 'skipStep' || promotion === 'skipAllSteps') {
    if (spec.strategy?.canary == null)
      throw new Refusal('Cannot skip steps of a bluegreen rollout. Run without a flags');
    if (steps === 0) throw new Refusal('Cannot skip steps of a rollout without steps');
    return { currentStepIndex };
  }

  if (release.kind !== 'progressing' || waitsAtZero(rollout.status)) return undefined;
  if (promotion === 'next' && spec.paused) return undefined;
  if (release.pauses.length > 0) {
    const inconclusive = release.runs.Step?.status === 'Inconclusive';
    // The API server notes who set a field, and not who removed one. Hence an empty list in place of null.
    return { pauseConditions: [], ...(inconclusive && { controllerPause: false, currentStepIndex }) };
  }
  // Ending the user's own pause, or repeating a promotion that is still under way, is no reason to skip a step.
  if (isUnderFreeze(rollout.status) || waitsForGroup(rollout.status)) return undefined;
  if (spec.paused || release.resumed || abortStands(stored) || held || index >= steps) return undefined;
  if (promotion === 'pauseOrStep') return { pauseConditions: null, currentStepIndex };
  throw new Refusal(
    `rollout '${rollout.metadata.name}' is not paused: it is running step ${index} ` +
      `(${describeStep(spec.strategy?.canary?.steps?.[index] ?? {})}); nothing was changed. --skip-current-step skips it`,
  );
}

/** Throws unless the release is at the step, or past it. */
export function isPastStep(rollout: Rollout, step: number): boolean {
  const { metadata, spec } = rollout;
  const count = spec.strategy?.canary?.steps?.length ?? 0;
  const refusal = (what: string): Refusal => new Refusal(`rollout '${metadata.name}' ${what}; nothing was changed`);
  if (step >= count) throw refusal(`has no step ${step}: it has ${count} steps, which count from 0`);
  if (abortStands(readRelease(rollout))) throw abortRefusal(rollout);
  const { release } = readRelease(rollout);
  const { step: at, inconclusive } = positionOf(rollout);
  if (isPromoted(rollout) || at > step) return true;
  if (at < step) throw refusal(`is at step ${at}, and has not reached step ${step} (steps count from 0)`);
  if (spec.paused) throw refusal('was stopped with "pause", which "resume" lifts');
  if (inconclusive && release.kind === 'progressing' && release.runs.Background?.status === 'Inconclusive')
    throw refusal('has an inconclusive background analysis, which needs "retry", "abort" or a plain "promote"');
  return false;
}

/** What has happened since `expected` that the user must see first. A full promotion holds for any step. */
function changeSince(expected: Position, rollout: Rollout, promotion: Promotion): string | undefined {
  const { step, paused, pausedByUser, inconclusive } = positionOf(rollout);
  if (pausedByUser && !expected.pausedByUser) return 'has been paused by hand since';
  if (inconclusive && !expected.inconclusive) return 'has had an inconclusive result since';
  if (isFull(promotion)) return undefined;
  if (step !== expected.step)
    return isPromoted(rollout) ? 'has finished its release' : `has moved on to step ${step + 1}`;
  if (paused !== expected.paused) return paused ? 'has paused since' : 'is no longer paused';
  return undefined;
}

export async function promote(
  client: KubeClient,
  named: Named,
  options: PromoteOptions = {},
): Promise<OperationResult> {
  const { promotion = 'next' } = options;
  let first: Rollout | undefined;
  let approved = false;
  const manager = await managerFor(client, named, options.signature);

  return retryOnConflict(async () => {
    const { rollout, notes } = await readForRequest(client, named, options);
    if (options.ifStep !== undefined && !approved && isPastStep(rollout, options.ifStep))
      return { message: `rollout '${named.name}' is already past step ${options.ifStep}` };
    first ??= rollout;
    const sameStep = approved || isFull(promotion) || positionOf(first).step === positionOf(rollout).step;
    if (!sameStep || first.status?.currentPodHash !== rollout.status?.currentPodHash) {
      throw new Refusal(`rollout '${named.name}' moved on while it was being promoted; look at it and try again`);
    }
    // The dashboard offers no promotion beside an abort, so its user has not seen this one, whatever the policy.
    const mayOverride = isFull(promotion) && options.ifUid === undefined;
    if (options.ifRevision !== undefined && abortStands(readRelease(rollout)) && !mayOverride)
      throw abortRefusal(rollout);

    const change = options.ifPosition && !approved && changeSince(options.ifPosition, rollout, promotion);
    if (change) throw new Refusal(`rollout '${named.name}' ${change}; nothing was changed`);

    const now = Date.now();
    const workers = await readRelated(client, named.namespace, isFull(promotion) ? [] : ['replicaSets', 'pods']);
    const patch = approved ? undefined : promotionPatch(rollout, promotion, isHeldByCrashLoop(rollout, workers, now));
    // Lifting `spec.paused` needs a right of its own. An empty patch is refused first, so that no approval stays behind.
    if (patch !== undefined && rollout.spec.paused) await client.patch(rolloutTarget(named), {});
    const latest = patch === undefined ? rollout : await patchAsRead(client, rollout, 'status', patch, manager);
    approved = true;
    if (latest.spec.paused) await patchAsRead(client, latest, 'spec', { paused: false }, manager);

    const holds = holdsOf(latest, workers, now);
    const stillWaits =
      latest.spec.paused === true && promotion === 'next' && Boolean(latest.status?.pauseConditions?.length);
    if (stillWaits) holds.push('it was only resumed, and another "promote" ends the pause of its own');
    return {
      message: `rollout '${named.name}' ${isFull(promotion) ? 'fully promoted' : 'promoted'}`,
      notes: [...notes, ...holds.map((hold) => `The release is still held: ${hold}`)],
    };
  });
}
