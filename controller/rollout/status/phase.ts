// `status.phase` and `status.message`, from the rest of the status. Pipelines and Argo CD decide by these two.
import { isFinal } from '../../analysis/phase.ts';
import type { Rollout, RolloutStatus } from '../../api/types.ts';
import { restartIsPending } from '../revisions/restart.ts';
import { replicasOf } from '../spec/spec.ts';

export interface PhaseReport {
  readonly phase: 'Healthy' | 'Progressing' | 'Paused' | 'Degraded';
  readonly message?: string;
}

function whyProgressing(rollout: Rollout, status: RolloutStatus): string | undefined {
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = status;
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const promoted = status.stableRS !== undefined && status.stableRS === status.currentPodHash;
  if (restartIsPending(rollout, status.restartedAt)) return 'rollout is restarting';
  if (updatedReplicas < replicasOf(rollout)) return 'more replicas need to be updated';
  if (availableReplicas < updatedReplicas) return 'updated replicas are still becoming available';
  if (blueGreen !== undefined) {
    const { activeSelector, postPromotionAnalysisRunStatus: run } = status.blueGreen ?? {};
    // A Service is not taken over for a revision without pods, since it may be serving something else.
    const nothingToServe = activeSelector === undefined && replicasOf(rollout) === 0;
    if (activeSelector !== status.currentPodHash && !nothingToServe) return 'active service cutover pending';
    if (promoted) return undefined;
    const analysing = blueGreen.postPromotionAnalysis !== undefined && !isFinal(run?.status);
    return analysing ? 'waiting for analysis to complete' : 'waiting for post-promotion verification to complete';
  }
  if (canary?.trafficRouting === undefined && replicas > updatedReplicas) return 'old replicas are pending termination';
  return promoted ? undefined : 'waiting for all steps to complete';
}

export function phaseOf(rollout: Rollout, status: RolloutStatus): PhaseReport {
  const conditions = status.conditions ?? [];
  const fault =
    conditions.find(({ type }) => type === 'InvalidSpec') ??
    conditions.find(
      ({ type, reason }) => type === 'Progressing' && /^(RolloutAborted|ProgressDeadlineExceeded)$/.test(reason),
    );
  if (fault !== undefined) return { phase: 'Degraded', message: `${fault.reason}: ${fault.message}` };
  if (rollout.spec.paused === true) return { phase: 'Paused', message: 'manually paused' };
  const [pause] = status.pauseConditions ?? [];
  if (pause !== undefined) return { phase: 'Paused', message: pause.reason };
  const message = whyProgressing(rollout, status);
  return message === undefined ? { phase: 'Healthy' } : { phase: 'Progressing', message };
}
