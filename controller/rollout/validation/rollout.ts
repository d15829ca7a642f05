// The rules that a Rollout must meet by itself. Its shape and its pod template are checked against schemas elsewhere.
import type { Problem } from '../../api/problem.ts';
import { workloadResource } from '../../api/resources.ts';
import type { Rollout, RolloutSpec } from '../../api/types.ts';
import { routerProblems } from '../../traffic/router-problems.ts';
import { misplacedSettings, settingProblems } from '../../validation/annotations.ts';
import { checkedWithinBudget, sizeProblems } from '../../validation/budget.ts';
import { caution, negatives, refusal, stricter } from '../../validation/rule.ts';
import { showValue } from '../../validation/suggest.ts';
import { membershipProblems } from '../group/problems.ts';
import { analysisArgumentProblems } from './analysis.ts';
import { configSettingProblems, configSourceProblems } from './config.ts';
import { affinityProblems } from './routing.ts';
import { labelMismatches, selectorProblems } from './selector.ts';
import { unroutedExperiments } from './steps.ts';
import { strategyProblems } from './strategy.ts';
import { unsupportedFeatures } from './unsupported.ts';

const DEFAULT_PROGRESS_DEADLINE = 600;
/** A name has at most 253 characters, and that of a ReplicaSet adds a dash and a hash of up to 10. */
const LONGEST_NAME = 242;
const SCALE_DOWN_MODES = ['never', 'onsuccess', 'progressively'];

/** Every problem, not only the first. It relies on the field types that the CRD enforces. */
export function validateRollout(rollout: Rollout): Problem[] {
  const tooLarge = sizeProblems(rollout.spec);
  return tooLarge.length > 0 ? tooLarge : checkedWithinBudget(() => specProblems(rollout));
}

function specProblems(rollout: Rollout): Problem[] {
  const { metadata, spec } = rollout;
  return [
    ...nameProblems(metadata.name),
    ...settingProblems(metadata),
    ...membershipProblems(metadata),
    ...misplacedSettings(spec.template?.metadata?.annotations, ['spec', 'template', 'metadata', 'annotations']),
    ...configSettingProblems(rollout),
    ...configSourceProblems(rollout, spec.workloadRef == null ? spec.template : undefined),
    ...numberProblems(spec),
    ...(spec.workloadRef == null ? ownTemplateProblems(spec) : workloadRefProblems(spec, spec.workloadRef)),
    ...strategyProblems(spec),
    ...routerProblems(rollout),
    ...unroutedExperiments(spec),
    ...affinityProblems(rollout),
    ...analysisArgumentProblems(rollout),
    ...unsupportedFeatures(rollout),
  ];
}

function* nameProblems(name = ''): Generator<Problem> {
  if (name.length <= LONGEST_NAME) return;
  const message = `${name.length} characters leave no room for the hash in the name of a ReplicaSet`;
  yield stricter('OutOfRange', ['metadata', 'name'], message, `use at most ${LONGEST_NAME}`);
}

function* numberProblems(spec: RolloutSpec): Generator<Problem> {
  const counts = ['replicas', 'minReadySeconds', 'revisionHistoryLimit', 'progressDeadlineSeconds'] as const;
  yield* negatives(spec, ['spec'], counts, refusal);
  yield* negatives(spec.rollbackWindow, ['spec', 'rollbackWindow'], ['revisions'], stricter);
  const limits = ['successfulRunHistoryLimit', 'unsuccessfulRunHistoryLimit'] as const;
  yield* negatives(spec.analysis, ['spec', 'analysis'], limits, stricter);

  const deadline = spec.progressDeadlineSeconds ?? DEFAULT_PROGRESS_DEADLINE;
  const minReady = spec.minReadySeconds ?? 0;
  if (deadline >= 0 && deadline <= minReady) {
    const found = spec.progressDeadlineSeconds == null ? `the default is ${deadline}` : `found ${deadline}`;
    const message = `must be greater than minReadySeconds, ${found}`;
    yield refusal('OutOfRange', ['spec', 'progressDeadlineSeconds'], message, `write more than ${minReady}`);
  }
}

function* ownTemplateProblems({ selector, template }: RolloutSpec): Generator<Problem> {
  const malformed = [...selectorProblems(selector)];
  yield* malformed;
  if (template == null) {
    const hint = 'add a pod template, or take one from a Deployment with `workloadRef`';
    yield refusal('MissingField', ['spec', 'template'], "Rollout has missing field '.spec.template'", hint);
  } else if (selector != null && !malformed.some((problem) => problem.severity === 'error')) {
    yield* labelMismatches(selector, template.metadata?.labels, ['spec', 'template', 'metadata', 'labels']);
  }
}

function* workloadRefProblems(
  { selector, template }: RolloutSpec,
  reference: NonNullable<RolloutSpec['workloadRef']>,
): Generator<Problem> {
  const path = ['spec', 'workloadRef'];
  const { apiVersion = '', kind = '', name, scaleDown } = reference;
  const resource = workloadResource(reference);
  if (resource === undefined) {
    const group = apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0));
    const hint = 'set apiVersion and kind to apps/v1 Deployment, apps/v1 ReplicaSet or v1 PodTemplate';
    yield refusal('InvalidWorkload', [...path, 'kind'], `workload of type ${group}/${kind} is not supported`, hint);
  }
  if (!name) yield refusal('MissingField', [...path, 'name'], 'the workload has no name', 'add `name`');

  if (scaleDown && !SCALE_DOWN_MODES.includes(scaleDown)) {
    const hint = `write one of: ${SCALE_DOWN_MODES.join(', ')}`;
    yield stricter('InvalidValue', [...path, 'scaleDown'], `${showValue(scaleDown)} is not a way to scale down`, hint);
  } else if (scaleDown && scaleDown !== 'never' && resource !== undefined && kind !== 'Deployment') {
    yield caution('NoEffect', [...path, 'scaleDown'], `a ${kind} is never scaled down`, 'remove `scaleDown`');
  }

  // A PodTemplate has no selector to lend.
  if (selector != null || kind === 'PodTemplate') yield* selectorProblems(selector);

  const message = 'template must be empty for workload reference rollout';
  const hint = 'remove `template` or `workloadRef`';
  if (Object.keys({ ...template?.metadata?.labels, ...template?.metadata?.annotations }).length > 0) {
    yield refusal('Conflict', ['spec', 'template'], message, hint);
  } else if (template?.spec?.containers?.length) {
    yield caution('NoEffect', ['spec', 'template'], "the workload's template is used, and this one is ignored", hint);
  }
}
