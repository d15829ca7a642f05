// Why a Rollout is where it is, for people. `status.message` is worded for programs written for Argo Rollouts.
import { isFinal } from '../../controller/analysis/phase.ts';
import { readRelease } from '../../controller/api/release/read.ts';
import { experimentOf, isStopped, pausesOf, type Release } from '../../controller/api/release/release.ts';
import { detailOf, UNDER_FREEZE, WAITING_FOR_GROUP } from '../../controller/api/release/wording.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { Health } from './rollout-health.ts';

const PAUSES = new Map([
  ['CanaryPauseStep', 'Waiting to be promoted to the next step'],
  ['BlueGreenPause', 'The preview is waiting to be promoted'],
  ['InconclusiveAnalysisRun', 'An analysis was inconclusive: promote or abort'],
  ['InconclusiveExperiment', 'An experiment was inconclusive: promote or abort'],
]);

const HEADLINES = new Map([
  ['more replicas need to be updated', 'Moving to the new revision'],
  ['updated replicas are still becoming available', 'Waiting for pods to become available'],
  ['old replicas are pending termination', 'Waiting for old pods to stop'],
  ['active service cutover pending', 'Waiting to switch the active Service'],
  ['waiting for rollout spec update to be observed', 'Waiting for the controller to see the latest change'],
  ['waiting for rollout to unpause', 'Waiting for the controller to end the pause'],
  ['rollout is restarting', 'Restarting its pods'],
  ['ScaledToZero', 'Scaled to zero'],
  [UNDER_FREEZE, 'Frozen'],
  [WAITING_FOR_GROUP, 'Waiting for its group'],
  ['InvalidSpec', 'The spec is invalid'],
  ['ProgressDeadlineExceeded', 'Past its deadline'],
]);

/** It would fill the row and hide the cause. */
const ABORT_PREAMBLE = /^RolloutAborted: Rollout aborted update to revision \d+(: )?(?:[\w -]+ error\/failed: )?/;

const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

function runningGate(release: Release): string | undefined {
  if (release.kind !== 'progressing') return undefined;
  const { Step, PrePromotion, PostPromotion } = release.runs;
  if ([Step, PrePromotion, PostPromotion].some((run) => run && !isFinal(run.status))) return 'An analysis is running';
  return experimentOf(release) ? 'An experiment is running' : undefined;
}

/** Every reason for the pause, where the message has only the first. */
function pauseReasons(rollout: Rollout, release: Release): string[] {
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const timed = new Map([
    ['CanaryPauseStep', canary?.steps?.[release.stepIndex ?? 0]?.pause?.duration != null],
    ['BlueGreenPause', blueGreen?.autoPromotionEnabled !== false],
  ]);
  const reasons = pausesOf(release).map(({ reason }) => (timed.get(reason) ? 'In a timed pause' : reason));
  return [...(rollout.spec.paused ? ['Paused by hand'] : []), ...reasons.map((it) => PAUSES.get(it) ?? it)];
}

export function whyOf(rollout: Rollout, { status, message = '' }: Health): string {
  const { release } = readRelease(rollout);
  if (ABORT_PREAMBLE.test(message))
    return capitalize(message.replace(ABORT_PREAMBLE, isStopped(release) ? '' : 'aborted$1'));
  const [headline = ''] = message.split(/[:;] /);
  const pauses = status === 'Paused' ? pauseReasons(rollout, release) : [];
  if (pauses.length > 0) {
    const cause = detailOf({ message });
    const lead = cause && (headline === UNDER_FREEZE ? `Frozen: ${cause}` : capitalize(cause));
    return [...(lead ? [lead] : []), ...pauses].join('. ');
  }
  const isStored = status === 'Progressing' && message === rollout.status?.message;
  const opening = (isStored && runningGate(release)) || (HEADLINES.get(headline) ?? capitalize(headline));
  return opening + message.slice(headline.length);
}
