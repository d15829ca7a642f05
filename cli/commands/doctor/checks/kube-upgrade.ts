// The pod templates that this cluster takes, and that the release of `--kube-version` would refuse or change.
import { templateOptions } from '../../../../controller/admission/validate-object.ts';
import type { KubeObject } from '../../../../controller/api/objects.ts';
import { describeProblem, isError, type Problem } from '../../../../controller/api/problem.ts';
import { UNKNOWN_REFERENCES } from '../../../../controller/api/references.ts';
import { DEFAULT_SETTINGS, settingsFor } from '../../../../controller/api/settings.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import { checkEmbeddedTemplates, checkPodTemplate } from '../../../../controller/pods/template/check.ts';
import type { Target } from '../../lint/choose-schema.ts';
import { type Facts, need, orNone } from '../cluster/facts.ts';
import { type Finding, forEachObject, listed, subjectOf, unchecked } from '../cluster/finding.ts';

/** Checks one object's pod templates for a release. */
type TemplateCheck = (options: ReturnType<typeof templateOptions>) => Problem[];

const identity = ({ severity, code, path }: Problem): string => JSON.stringify([severity, code, path]);

/** Lint only warns of what the API server takes and no node runs, but here it stops pods that run today. */
const breaks = (problem: Problem): boolean => isError(problem) || problem.code === 'Unsupported';

function newProblems(object: KubeObject, check: TemplateCheck, from: Target, to: Target): Problem[] {
  const settings = settingsFor(object.metadata.annotations, DEFAULT_SETTINGS);
  const on = (target: Target): Problem[] =>
    check(templateOptions({ ...target, settings, references: UNKNOWN_REFERENCES }, settings));
  const known = new Set(on(from).map(identity));
  return on(to).filter((problem) => !known.has(identity(problem)));
}

function findingsFor(object: KubeObject, problems: readonly Problem[], { minor }: Target, where = ''): Finding[] {
  const subject = subjectOf(object);
  const refused = problems.filter(breaks).map(describeProblem);
  const changed = problems.filter((problem) => !breaks(problem)).map(describeProblem);
  const findings: Finding[] = [
    {
      severity: 'problem',
      code: 'WouldBreakOnUpgrade',
      subject,
      message: `its pod template${where} does not work on Kubernetes ${minor}: ${listed(refused)}`,
      items: refused,
      remedy: 'Correct the template, and release that change before you upgrade the cluster.',
    },
    {
      severity: 'warning',
      code: 'MayChangeOnUpgrade',
      subject,
      message: `its pod template${where} may not work as it does now on Kubernetes ${minor}: ${listed(changed)}`,
      items: changed,
      remedy: 'Find out whether the pods need these fields before you upgrade the cluster.',
    },
  ];
  return findings.filter(({ items }) => items?.length);
}

export function checkKubeUpgrade(facts: Facts): Finding[] {
  const { upgrade: to, workloads, templates, clusterTemplates } = facts;
  if (to === undefined) return [];
  const from = { podSchema: need(facts.podSchema) };

  const ownTemplates = (object: KubeObject): Finding[] =>
    findingsFor(
      object,
      newProblems(object, (options) => checkEmbeddedTemplates(object, options), from, to),
      to,
    );

  const rolloutTemplate = (rollout: Rollout): Finding[] => {
    const read = workloads.get(rollout.metadata.uid ?? '');
    if (read === undefined) return ownTemplates(rollout);
    if (!read.ok) return [unchecked(read.why, subjectOf(rollout))];
    if (read.value === undefined) return [];
    const { spec, template = spec?.template, metadata } = read.value;
    const path = spec?.template === undefined ? ['template'] : ['spec', 'template'];
    const problems = newProblems(rollout, (options) => checkPodTemplate(template, path, options), from, to);
    return findingsFor(rollout, problems, to, `, in the ${rollout.spec.workloadRef?.kind} ${metadata.name},`);
  };

  const tooNew: Finding = {
    ...unchecked(
      `what changed after Kubernetes ${to.podSchema.kubernetes}, the newest release that this program knows`,
    ),
    remedy: `Run it again with a release of Outrider that knows Kubernetes ${to.minor}.`,
  };
  return [
    ...forEachObject(need(facts.rollouts), rolloutTemplate),
    // A Job metric has a pod template too, and a release stops if its Job is refused.
    ...forEachObject([...orNone(templates), ...orNone(clusterTemplates)], ownTemplates),
    ...[templates, clusterTemplates].flatMap((read) => (read.ok ? [] : unchecked(read.why))),
    ...(to.schemaIsOlder ? [tooNew] : []),
  ];
}
