// The rules that tie a Rollout to other objects. A reference that cannot be seen is given the benefit of the doubt.
import { HASH_LABEL, MANAGED_BY } from '../../api/keys.ts';
import type { Service, StringMap, Workload } from '../../api/objects.ts';
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import { lookUp, missingReference, type References } from '../../api/references.ts';
import { SERVICES, workloadResource } from '../../api/resources.ts';
import type { PodTemplateSpec, Rollout } from '../../api/types.ts';
import { checkedWithinBudget, sizeProblems } from '../../validation/budget.ts';
import { BLUE_GREEN, CANARY, refusal } from '../../validation/rule.ts';
import { showValue } from '../../validation/suggest.ts';
import { analysisTemplateProblems, lentArgumentProblems } from './analysis.ts';
import { configSourceProblems } from './config.ts';
import { labelMismatches } from './selector.ts';

export function validateReferences(rollout: Rollout, references: References): Problem[] {
  // `validateRollout` has refused such a spec.
  if (sizeProblems(rollout.spec).length > 0) return [];
  return checkedWithinBudget(() => referenceProblems(rollout, references));
}

function referenceProblems(rollout: Rollout, references: References): Problem[] {
  const { template, problems } = resolveTemplate(rollout, references);
  const labels = template == null ? undefined : (template.metadata?.labels ?? {});
  return [
    ...problems,
    ...namedServices(rollout).flatMap((named) => [...serviceProblems(named, rollout, labels, references)]),
    ...analysisTemplateProblems(rollout, references),
  ];
}

function resolveTemplate(
  rollout: Rollout,
  references: References,
): { template?: PodTemplateSpec; problems: Problem[] } {
  const { spec } = rollout;
  const reference = spec.workloadRef;
  if (reference == null) return { template: spec.template, problems: [] };
  const resource = workloadResource(reference);
  if (resource === undefined || !reference.name) return { problems: [] };

  const lookup = lookUp<Workload>(references, resource, reference.name);
  if (lookup.kind === 'unknown') return { problems: [] };
  if (lookup.kind === 'absent') {
    const message = `${[resource.plural, resource.group].filter(Boolean).join('.')} "${reference.name}" not found`;
    const hint = lookup.hint ?? "create it in the Rollout's namespace, or correct the name";
    return { problems: [missingReference(['spec', 'workloadRef', 'name'], message, hint)] };
  }
  const template = lookup.object.spec?.template ?? lookup.object.template;
  const selector = spec.selector ?? {};
  return {
    template,
    problems: [
      ...sizeProblems(template, "the workload's template"),
      ...labelMismatches(selector, template?.metadata?.labels, ['spec', 'selector']),
      ...lentArgumentProblems(rollout, lookup.object),
      ...configSourceProblems(rollout, template),
    ],
  };
}

export interface NamedService {
  readonly name: string;
  readonly path: Path;
}

/** The Services whose selectors this Rollout manages. */
export function namedServices({ spec }: Rollout): NamedService[] {
  const { canary, blueGreen } = spec.strategy ?? {};
  const fields: [string | undefined, Path][] = [
    [canary?.stableService, [...CANARY, 'stableService']],
    [canary?.canaryService, [...CANARY, 'canaryService']],
    [canary?.pingPong?.pingService, [...CANARY, 'pingPong', 'pingService']],
    [canary?.pingPong?.pongService, [...CANARY, 'pingPong', 'pongService']],
    [blueGreen?.activeService, [...BLUE_GREEN, 'activeService']],
    [blueGreen?.previewService, [...BLUE_GREEN, 'previewService']],
  ];
  return fields.flatMap(([name, path]) => (name ? [{ name, path }] : []));
}

function* serviceProblems(
  { name, path }: NamedService,
  rollout: Rollout,
  podLabels: StringMap | undefined,
  references: References,
): Generator<Problem> {
  const lookup = lookUp<Service>(references, SERVICES, name);
  if (lookup.kind === 'absent') {
    const hint = lookup.hint ?? "create it in the Rollout's namespace, or correct the name";
    yield missingReference(path, `service "${name}" not found`, hint);
  }
  if (lookup.kind !== 'found') return;

  const { metadata, spec } = lookup.object;
  for (const [key, value] of Object.entries(podLabels === undefined ? {} : (spec?.selector ?? {}))) {
    if (key === HASH_LABEL || podLabels?.[key] === value) continue;
    const hint = `it selects ${key}: ${showValue(value)}; give the pod template that label, or change the Service`;
    yield refusal('SelectorMismatch', path, `Service "${name}" has unmatch label "${key}" in rollout`, hint);
  }
  const manager = metadata.annotations?.[MANAGED_BY];
  if (manager && manager !== rollout.metadata.name) {
    const hint = `take it out of Rollout ${showValue(manager)}, or give this one a Service of its own`;
    yield refusal('ServiceTaken', path, `Service "${name}" is managed by another Rollout`, hint);
  }
}
