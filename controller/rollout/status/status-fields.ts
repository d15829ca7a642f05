// The plain fields of the next status: counts, hashes and control state. Zero, false and empty values are left out.
import { formatSelector } from '../../api/selector.ts';
import type { RolloutStatus } from '../../api/types.ts';
import { selectorOf, type Situation } from '../observe/observed-rollout.ts';
import { type Side, sum } from '../observe/revision.ts';
import { timedOutUnborn } from '../observe/template-not-taken.ts';
import type { Control } from '../release/control.ts';
import { selectedHash } from '../revisions/services.ts';
import { activeHashOf } from '../strategies/blue-green.ts';
import type { Decision } from '../strategies/canary.ts';

/** Everything that a gate stores. Scaling and traffic that follow from a change here wait until it is written. */
export function controlFields(control: Control): RolloutStatus {
  return {
    stableRS: control.stableHash,
    currentStepHash: control.stepHash,
    currentStepIndex: control.stepIndex,
    pauseConditions: control.pauses.length > 0 ? control.pauses : undefined,
    controllerPause: control.pauses.length > 0 || control.resuming || undefined,
    abort: control.abort !== undefined || undefined,
    abortedAt: control.abort?.at,
    promoteFull: control.promoteFull || undefined,
    canary: {
      currentStepAnalysisRunStatus: control.runs.Step,
      currentBackgroundAnalysisRunStatus: control.runs.Background,
      currentExperiment: control.experiment,
      stablePingPong: control.stablePingPong,
    },
    blueGreen: {
      scaleUpPreviewCheckPoint: control.approved || undefined,
      prePromotionAnalysisRunStatus: control.runs.PrePromotion,
      postPromotionAnalysisRunStatus: control.runs.PostPromotion,
    },
  };
}

function count(sides: readonly Side[], field: 'replicas' | 'readyReplicas' | 'availableReplicas'): number | undefined {
  return sum(sides, (side) => side.replicaSet?.status?.[field]) || undefined;
}

/** A generation counts as observed only beside a phase that was worked out for its template. */
function generations(situation: Situation): RolloutStatus {
  if (situation.specState.kind !== 'unchecked') return presentGenerations(situation);
  // What was observed for the sake of a timeout goes with it, or it would vouch for the old ReplicaSet.
  const { observedGeneration, workloadObservedGeneration } = timedOutUnborn(situation.rollout) ? {} : situation.stored;
  return { observedGeneration, workloadObservedGeneration };
}

export function presentGenerations({ rollout, snapshot, settings }: Situation): RolloutStatus {
  const { generation = 0 } = rollout.metadata;
  return {
    observedGeneration: settings.statusConvention === 'kstatus' ? generation : String(generation),
    workloadObservedGeneration: snapshot.workload?.metadata.generation?.toString(),
  };
}

export function statusFields(situation: Situation, { control, routing }: Decision): RolloutStatus {
  const { rollout, snapshot, stored, sides, current, replicas } = situation;
  const blueGreen = control.stepHash === undefined ? rollout.spec.strategy?.blueGreen : undefined;
  const activeSelector = blueGreen === undefined ? undefined : activeHashOf(situation, blueGreen);
  const previewSelector = selectedHash(snapshot.services.get(blueGreen?.previewService ?? ''));
  const active = sides.find((side) => side.hash === activeSelector);
  const serving = active === undefined ? sides : [active];
  const selector = active?.replicaSet?.spec.selector ?? selectorOf(snapshot);
  const { canary: gates, blueGreen: approvals, ...fields } = controlFields(control);
  const lostItsStrategy = situation.specState.kind !== 'sound' && blueGreen === undefined;

  return {
    currentPodHash: current.hash || undefined,
    ...fields,
    ...generations(situation),
    collisionCount: situation.collisionCount,
    replicas: count(sides, 'replicas'),
    updatedReplicas: count([current], 'replicas'),
    readyReplicas: count(serving, 'readyReplicas'),
    availableReplicas: count(serving, 'availableReplicas'),
    // An autoscaler that is content asks for as many pods as it is told there are, so surge would raise `replicas`.
    HPAReplicas: Math.min(count(serving, 'replicas') ?? 0, replicas) || undefined,
    selector: selector === undefined ? stored.selector : formatSelector(selector),
    alb: routing?.alb,
    albs: routing?.albs,
    canary: { weights: routing?.weights, ...gates },
    blueGreen: {
      activeSelector: lostItsStrategy ? stored.blueGreen?.activeSelector : activeSelector,
      previewSelector: lostItsStrategy ? stored.blueGreen?.previewSelector : previewSelector,
      ...approvals,
    },
  };
}

/** Every pod is of the current revision and available, and nothing is left to switch. */
export function isSettled({ rollout, replicas, current, specState }: Situation, status: RolloutStatus): boolean {
  const { updatedReplicas = 0, availableReplicas = 0, currentPodHash } = status;
  const whole = updatedReplicas === replicas && availableReplicas === replicas && current.replicaSet !== undefined;
  if (specState.kind !== 'sound' || !whole || status.stableRS !== currentPodHash) return false;
  const { blueGreen } = rollout.spec.strategy ?? {};
  if (blueGreen === undefined) return (status.replicas ?? 0) === replicas;
  const { activeSelector, previewSelector } = status.blueGreen ?? {};
  const isActive = activeSelector === currentPodHash || (activeSelector === undefined && replicas === 0);
  return isActive && (!blueGreen.previewService || previewSelector === currentPodHash);
}
