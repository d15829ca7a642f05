import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import type { BlueGreenStrategy, CanaryStrategy, RolloutSpec } from '../../api/types.ts';
import { annotationProblems, labelProblems } from '../../validation/names.ts';
import { BLUE_GREEN, CANARY, caution, negatives, refusal, stricter } from '../../validation/rule.ts';
import { showValue } from '../../validation/suggest.ts';
import { routingProblems } from './routing.ts';
import { stepProblems } from './steps.ts';

const DEFAULT_REVISION_HISTORY = 10;
const DELAYS = ['scaleDownDelaySeconds', 'scaleDownDelayRevisionLimit', 'abortScaleDownDelaySeconds'] as const;

export function* strategyProblems(spec: RolloutSpec): Generator<Problem> {
  const { canary, blueGreen } = spec.strategy ?? {};
  if (canary == null && blueGreen == null) {
    const message = "Rollout has missing field '.spec.strategy.canary or .spec.strategy.blueGreen'";
    yield refusal('MissingField', ['spec', 'strategy'], message, 'for a plain rolling update, write `canary: {}`');
  } else if (canary != null && blueGreen != null) {
    const hint = 'remove `canary` or `blueGreen`';
    yield refusal('Conflict', ['spec', 'strategy'], 'Multiple Strategies can not be listed', hint);
  }
  if (canary != null) yield* canaryProblems(canary, spec);
  if (blueGreen != null) yield* blueGreenProblems(blueGreen, spec);
}

function* canaryProblems(canary: CanaryStrategy, spec: RolloutSpec): Generator<Problem> {
  yield* sameService(canary.stableService, canary.canaryService, [...CANARY, 'stableService'], 'stable and canary');
  const { pingService, pongService } = canary.pingPong ?? {};
  yield* sameService(pingService, pongService, [...CANARY, 'pingPong', 'pingService'], 'ping and pong');

  yield* amountProblems(canary.maxSurge, [...CANARY, 'maxSurge']);
  yield* amountProblems(canary.maxUnavailable, [...CANARY, 'maxUnavailable']);
  if ([canary.maxSurge, canary.maxUnavailable].every((amount) => /^0+%?$/.test(String(amount)))) {
    const message = 'MaxSurge and MaxUnavailable both can not be zero';
    yield refusal('Conflict', [...CANARY, 'maxSurge'], message, 'raise one of them, or no pod can ever be replaced');
  }

  yield* negatives(canary, CANARY, [...DELAYS, 'minPodsPerReplicaSet'], stricter);
  yield* negatives(canary.analysis, [...CANARY, 'analysis'], ['startingStep'], stricter);
  const [startingStep, stepCount] = [canary.analysis?.startingStep ?? 0, canary.steps?.length ?? 0];
  if (startingStep > 0 && startingStep >= stepCount) {
    const message = `step ${startingStep} does not exist, so the analysis watches none of the ${stepCount} steps`;
    yield caution('NoEffect', [...CANARY, 'analysis', 'startingStep'], message, 'steps count from 0');
  }

  yield* thresholdProblems(canary.replicaProgressThreshold);
  yield* antiAffinityProblems(canary.antiAffinity, [...CANARY, 'antiAffinity']);
  yield* podMetadataProblems(canary.canaryMetadata, [...CANARY, 'canaryMetadata'], spec);
  yield* podMetadataProblems(canary.stableMetadata, [...CANARY, 'stableMetadata'], spec);
  yield* routingProblems(canary);
  yield* stepProblems(canary);
}

function* blueGreenProblems(blueGreen: BlueGreenStrategy, spec: RolloutSpec): Generator<Problem> {
  const { activeService, previewService, scaleDownDelayRevisionLimit: waiting } = blueGreen;
  const active = [...BLUE_GREEN, 'activeService'];
  if (!activeService) {
    const message = "Rollout has missing field '.spec.strategy.blueGreen.activeService'";
    yield refusal('MissingField', active, message, 'name the Service that carries production traffic');
  }
  yield* sameService(activeService, previewService, active, 'active and preview');

  const history = spec.revisionHistoryLimit ?? DEFAULT_REVISION_HISTORY;
  if (waiting != null && waiting > history) {
    const message = `This rollout's revision history limit can not be smaller than the rollout's scale down limit, found ${history} and ${waiting}`;
    const hint = 'lower this, or raise `spec.revisionHistoryLimit`';
    yield refusal('OutOfRange', [...BLUE_GREEN, 'scaleDownDelayRevisionLimit'], message, hint);
  }
  if (blueGreen.autoPromotionEnabled === false && blueGreen.autoPromotionSeconds) {
    const message = 'this is ignored while autoPromotionEnabled is false';
    yield caution('NoEffect', [...BLUE_GREEN, 'autoPromotionSeconds'], message, 'remove one of the two');
  }

  yield* negatives(blueGreen, BLUE_GREEN, [...DELAYS, 'previewReplicaCount', 'autoPromotionSeconds'], stricter);
  yield* amountProblems(blueGreen.maxUnavailable, [...BLUE_GREEN, 'maxUnavailable']);
  yield* antiAffinityProblems(blueGreen.antiAffinity, [...BLUE_GREEN, 'antiAffinity']);
  yield* podMetadataProblems(blueGreen.previewMetadata, [...BLUE_GREEN, 'previewMetadata'], spec);
  yield* podMetadataProblems(blueGreen.activeMetadata, [...BLUE_GREEN, 'activeMetadata'], spec);
}

function* sameService(
  one: string | undefined,
  other: string | undefined,
  path: Path,
  roles: string,
): Generator<Problem> {
  if (!one || one !== other) return;
  const message = `This rollout uses the same service for the ${roles} services, but two different services are required.`;
  yield refusal('Conflict', path, message, `create a second Service like ${showValue(one)} under another name`);
}

function* amountProblems(amount: number | string | undefined, path: Path): Generator<Problem> {
  if (amount == null) return;
  if (!/^\+?\d{1,10}%?$/.test(String(amount))) {
    const hint = 'write a number of pods (2) or a whole percentage (25%)';
    yield stricter('InvalidValue', path, `${showValue(amount)} is not an amount of pods`, hint);
  } else if (typeof amount === 'string' && !amount.endsWith('%') && Number(amount) !== 0) {
    const hint = `write ${amount} without quotes for pods, or ${amount}% for a share`;
    yield caution('Ambiguous', path, `${showValue(amount)} is text, so it means ${amount}%`, hint);
  }
}

function* thresholdProblems(threshold: CanaryStrategy['replicaProgressThreshold']): Generator<Problem> {
  if (threshold == null) return;
  const path = [...CANARY, 'replicaProgressThreshold'];
  const { type, value = 0 } = threshold;
  if (type !== 'Percent' && type !== 'Pods') {
    yield stricter(
      'InvalidValue',
      [...path, 'type'],
      `${showValue(type)} is not a threshold type`,
      'write Percent or Pods',
    );
  }
  yield* negatives(threshold, path, ['value'], stricter);
  if (type === 'Percent' && value > 100) {
    yield stricter('OutOfRange', [...path, 'value'], `${value}% can never be reached`, 'write 100 or less');
  }
}

function* antiAffinityProblems(antiAffinity: CanaryStrategy['antiAffinity'], path: Path): Generator<Problem> {
  if (antiAffinity == null) return;
  const required = 'requiredDuringSchedulingIgnoredDuringExecution';
  const preferred = 'preferredDuringSchedulingIgnoredDuringExecution';
  if ((antiAffinity[required] == null) === (antiAffinity[preferred] == null)) {
    const hint = `write either \`${required}: {}\` or \`${preferred}: {weight: 1}\``;
    yield refusal('Conflict', path, 'AntiAffinity must have exactly one strategy listed', hint);
  }
  const weight = antiAffinity[preferred] == null ? 1 : (antiAffinity[preferred].weight ?? 0);
  if (weight < 1 || weight > 100) {
    const message = `AntiAffinity weight must be between 1-100, found ${weight}`;
    yield refusal('OutOfRange', [...path, preferred, 'weight'], message, 'write 1 to 100');
  }
}

/** These go onto ReplicaSets and pods in mid-update, where a refusal by the API server would come too late. */
function* podMetadataProblems(
  metadata: CanaryStrategy['canaryMetadata'],
  path: Path,
  { selector }: RolloutSpec,
): Generator<Problem> {
  const malformed = [
    ...labelProblems(metadata?.labels, [...path, 'labels']),
    ...annotationProblems(metadata?.annotations, [...path, 'annotations']),
  ];
  for (const problem of malformed) yield { ...problem, stricterThanArgo: true };

  const selected = new Map(Object.entries(selector?.matchLabels ?? {}));
  for (const [key, value] of Object.entries(metadata?.labels ?? {})) {
    if ((selected.get(key) ?? value) === value) continue;
    const message = `${showValue(value)} would take the pods out of the Rollout's selector`;
    const hint = 'use a label that `spec.selector` does not name';
    yield stricter('SelectorMismatch', [...path, 'labels', key], message, hint);
  }
}
