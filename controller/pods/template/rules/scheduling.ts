// Node selectors, affinity, tolerations, spread and eviction.
import type { LabelSelector, NodeSelectorTerm, PodAffinityTerm, PodSpec, Toleration } from '../../../api/types.ts';
import { TOLERATION_COMPARISONS } from '../../../schema/feature-gates.ts';
import {
  dnsLabelFault,
  dnsSubdomainFault,
  labelKeyFault,
  labelProblems,
  labelValueFault,
} from '../../../validation/names.ts';
import { isSet, type Checker } from './checker.ts';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';
const LABEL_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'];

interface Requirement {
  readonly key?: string;
  readonly operator?: string;
  readonly values?: readonly string[];
}

function checkRequirement({ key, operator, values = [] }: Requirement, at: Checker): void {
  at.at('key').name(key, 'label key', labelKeyFault);
  const atValues = at.at('values');
  if (operator === 'In' || operator === 'NotIn') atValues.require(values, `list the values for ${operator}`);
  if (operator === 'Exists' || operator === 'DoesNotExist') atValues.forbid(values, `${operator} takes no values`);
  if ((operator === 'Gt' || operator === 'Lt') && values.length !== 1) {
    atValues.error('Conflict', `${operator} takes exactly one value`);
  }
}

function checkValues({ values }: Requirement, at: Checker): void {
  at.at('values').each(values, (value, here) => here.name(value, 'label value', labelValueFault));
}

function checkSelector(selector: LabelSelector | undefined, at: Checker): void {
  at.add(labelProblems(selector?.matchLabels, [...at.path, 'matchLabels']));
  at.at('matchExpressions').each(selector?.matchExpressions, (requirement, here) => {
    here.at('operator').choice(requirement.operator, LABEL_OPERATORS);
    checkRequirement(requirement, here);
    checkValues(requirement, here);
  });
}

function checkNodeTerm(term: NodeSelectorTerm | undefined, at: Checker): void {
  at.at('matchExpressions').each(term?.matchExpressions, checkRequirement);
  at.at('matchFields').each(term?.matchFields, ({ key, operator, values = [] }, here) => {
    here.at('key').choice(key, ['metadata.name']);
    here.at('operator').choice(operator, ['In', 'NotIn']);
    if (values.length !== 1) here.at('values').error('Conflict', 'takes exactly one node name');
    here.at('values', 0).name(values[0], 'node name', dnsSubdomainFault);
  });
}

function checkPodTerm(term: PodAffinityTerm | undefined, at: Checker): void {
  at.at('topologyKey').name(term?.topologyKey, 'label key', labelKeyFault);
  at.at('namespaces').each(term?.namespaces, (name, here) => here.name(name, 'namespace', dnsLabelFault));
  checkSelector(term?.labelSelector, at.at('labelSelector'));
  checkSelector(term?.namespaceSelector, at.at('namespaceSelector'));
}

function checkAffinity({ affinity }: PodSpec, at: Checker): void {
  const required = affinity?.nodeAffinity?.[REQUIRED];
  const atTerms = at.at('nodeAffinity', REQUIRED, 'nodeSelectorTerms');
  if (required !== undefined) atTerms.require(required.nodeSelectorTerms);
  atTerms.each(required?.nodeSelectorTerms, (term, here) => {
    checkNodeTerm(term, here);
    if (!at.isBefore('1.33')) here.at('matchExpressions').each(term.matchExpressions, checkValues);
  });
  at.at('nodeAffinity', PREFERRED).each(affinity?.nodeAffinity?.[PREFERRED], ({ weight, preference }, here) => {
    here.at('weight').range(weight, 1, 100);
    checkNodeTerm(preference, here.at('preference'));
  });
  for (const field of ['podAffinity', 'podAntiAffinity'] as const) {
    at.at(field, REQUIRED).each(affinity?.[field]?.[REQUIRED], checkPodTerm);
    at.at(field, PREFERRED).each(affinity?.[field]?.[PREFERRED], ({ weight, podAffinityTerm }, here) => {
      here.at('weight').range(weight, 1, 100);
      checkPodTerm(podAffinityTerm, here.at('podAffinityTerm'));
    });
  }
}

function int64Fault(text: string): string | undefined {
  const fits = /^(0|-?[1-9]\d{0,18})$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);
  return fits ? undefined : 'write a whole number in quotes, without leading zeros, such as "950"';
}

function checkEvictionResponders({ evictionResponders, schedulingGroup }: PodSpec, at: Checker): void {
  if (at.isBefore('1.37')) return;
  at.atMost(evictionResponders, 10, 'responders');
  if (schedulingGroup !== undefined) at.forbid(evictionResponders, 'cannot be set beside schedulingGroup');
  const names = new Set<string>();
  at.each(evictionResponders, ({ name }, here) => here.at('name').unique(name, names, 'responder'));
}

function checkToleration({ key, operator, value, effect, tolerationSeconds }: Toleration, at: Checker): void {
  if (isSet(key)) at.at('key').name(key, 'taint key', labelKeyFault);
  else if (operator !== 'Exists') at.at('operator').error('Conflict', 'must be Exists when there is no key');
  if (operator === 'Exists') at.at('value').forbid(value, 'Exists takes no value', 'use `operator: Equal`');
  else if (operator === 'Gt' || operator === 'Lt') {
    at.at('operator').needsGate(TOLERATION_COMPARISONS, `the operator ${operator}`);
    at.at('value').name(value ?? '', 'number', int64Fault);
  } else at.at('value').name(value, 'taint value', labelValueFault);
  if (effect !== 'NoExecute') at.at('tolerationSeconds').forbid(tolerationSeconds, 'needs `effect: NoExecute`');
}

export function checkScheduling(pod: PodSpec, at: Checker): void {
  at.add(labelProblems(pod.nodeSelector, [...at.path, 'nodeSelector']));
  checkAffinity(pod, at.at('affinity'));
  at.at('tolerations').each(pod.tolerations, checkToleration);
  checkEvictionResponders(pod, at.at('evictionResponders'));

  const spreads = new Set<string>();
  at.at('topologySpreadConstraints').each(pod.topologySpreadConstraints, (spread, here) => {
    here.at('maxSkew').range(spread.maxSkew, 1);
    here.at('topologyKey').require(spread.topologyKey);
    here.unique(spread.topologyKey && `${spread.topologyKey}, ${spread.whenUnsatisfiable}`, spreads, 'the pair');
    here.at('minDomains').range(spread.minDomains, 1);
    if (spread.whenUnsatisfiable === 'ScheduleAnyway') {
      here.at('minDomains').forbid(spread.minDomains, 'needs `whenUnsatisfiable: DoNotSchedule`');
    }
    if (spread.labelSelector === undefined) {
      here.at('matchLabelKeys').forbid(spread.matchLabelKeys, 'needs a labelSelector');
    }
    here.at('matchLabelKeys').each(spread.matchLabelKeys, (key, atKey) => atKey.name(key, 'label key', labelKeyFault));
    for (const field of ['nodeAffinityPolicy', 'nodeTaintsPolicy'] as const) here.at(field).notBlank(spread[field]);
    checkSelector(spread.labelSelector, here.at('labelSelector'));
  });

  const gates = new Set<string>();
  at.at('schedulingGates').each(pod.schedulingGates, ({ name }, here) => {
    here.at('name').name(name, 'gate name', labelKeyFault);
    here.at('name').unique(name, gates, 'gate');
  });
}
