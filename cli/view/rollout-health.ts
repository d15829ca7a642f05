// What a Rollout's status means right now. The stored phase may describe a spec or a request that is already past.
import { REVISION } from '../../controller/api/keys.ts';
import type { KubeObject, Workload } from '../../controller/api/objects.ts';
import { isObserved } from '../../controller/api/observed.ts';
import { POLICIES, type Policy } from '../../controller/api/policy.ts';
import { readFreezeExemption } from '../../controller/api/release/freeze-exemption.ts';
import { needsAUser, readRelease } from '../../controller/api/release/read.ts';
import { isStopped, pausesOf } from '../../controller/api/release/release.ts';
import { isUnderFreeze, waitsAtZero, waitsForGroup } from '../../controller/api/release/wording.ts';
import type { Rollout } from '../../controller/api/types.ts';

export interface Health {
  /** `Healthy`, `Progressing`, `Paused` or `Degraded`. */
  readonly status: string;
  readonly message?: string;
  /** Paused, and no timer will end the pause. */
  readonly awaitsApproval: boolean;
}

export function revisionOf(object: KubeObject): number | undefined {
  const text = object.metadata.annotations?.[REVISION] ?? '';
  return /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

/** By the Rollout's annotation. The controller's flags cannot be seen from here. */
export function policyOf({ metadata }: Rollout): Policy {
  return metadata.annotations?.['outrider/compat'] === 'argo' ? POLICIES.argo : POLICIES.off;
}

export function isPromoted(rollout: Rollout): boolean {
  return readRelease(rollout).release.kind === 'stable';
}

/** Where a release stands within its revision. */
export interface Position {
  /** From 0. */
  readonly step: number;
  readonly paused: boolean;
  readonly pausedByUser: boolean;
  /** An inconclusive run or Experiment is among the reasons for the pause. */
  readonly inconclusive: boolean;
}

export function positionOf(rollout: Rollout): Position {
  const { release } = readRelease(rollout);
  const [pauses, pausedByUser] = [pausesOf(release), rollout.spec.paused === true];
  return {
    step: release.stepIndex ?? 0,
    paused: pausedByUser || pauses.length > 0,
    pausedByUser,
    inconclusive: pauses.some(({ reason }) => reason.startsWith('Inconclusive')),
  };
}

export function invalidSpecOf(rollout: Rollout): string | undefined {
  return rollout.status?.conditions?.find((condition) => condition.type === 'InvalidSpec')?.message;
}

export function healthOf(rollout: Rollout, workload?: Workload): Health {
  const pending = isObserved(rollout, workload) ? pendingRequest(rollout) : 'rollout spec update to be observed';
  if (pending !== undefined) {
    // A template whose ReplicaSet or copies cannot be made stays unobserved until its deadline.
    const failure = rollout.status?.conditions?.find(({ reason }) => reason === 'ReplicaSetCreateError');
    const message = `waiting for ${pending}${failure === undefined ? '' : `: ${failure.message}`}`;
    return { status: 'Progressing', message, awaitsApproval: false };
  }

  const status = rollout.status?.phase || 'Progressing';
  const message = rollout.status?.message;
  const awaitsApproval =
    status === 'Paused' && !waitsAtZero(rollout.status) && needsAUser(rollout, readRelease(rollout).release);
  return { status, ...(message ? { message } : {}), awaitsApproval };
}

/** `promote`, `abort` and `retry` write to the status, so they raise no generation. */
function pendingRequest(rollout: Rollout): string | undefined {
  const { release, commands } = readRelease(rollout);
  if (release.kind === 'aborted' && invalidSpecOf(rollout) === undefined) {
    if (commands.includes('promoteFull')) return 'full promotion to be observed';
    const isRetried = isStopped(release) ? rollout.status?.abort === false : commands.includes('retry');
    return isRetried ? 'retry to be observed' : undefined;
  }
  if (rollout.status?.phase !== 'Paused' || rollout.spec.paused) return undefined;
  if (commands.includes('abort')) return 'abort to be observed';
  if (waitsForGroup(rollout.status)) return undefined;
  if (isUnderFreeze(rollout.status)) return readFreezeExemption(rollout) && 'the freeze to be ignored';
  const resumed = pausesOf(release).length === 0 && !waitsAtZero(rollout.status);
  return commands.includes('promoteFull') || resumed ? 'rollout to unpause' : undefined;
}
