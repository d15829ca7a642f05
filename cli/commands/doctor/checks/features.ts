// Features in use that Outrider lacks, or whose proxy is retired.
import { checkRules } from '../../../../controller/admission/validate-object.ts';
import { isFinal } from '../../../../controller/analysis/phase.ts';
import type { KubeObject } from '../../../../controller/api/objects.ts';
import { describeProblem } from '../../../../controller/api/problem.ts';
import { UNKNOWN_REFERENCES } from '../../../../controller/api/references.ts';
import { DEFAULT_SETTINGS } from '../../../../controller/api/settings.ts';
import { trimObject } from '../../../../controller/engine/trim.ts';
import { type Facts, orNone } from '../cluster/facts.ts';
import { type Finding, forEachObject, subjectOf, unchecked } from '../cluster/finding.ts';

function lacking(object: KubeObject): Finding[] {
  const problems = checkRules(trimObject(object, undefined), UNKNOWN_REFERENCES, DEFAULT_SETTINGS);
  return problems.flatMap(({ hint = 'keep it on Argo Rollouts', ...problem }): Finding[] => {
    const finding = { code: problem.code, subject: subjectOf(object), message: describeProblem(problem) };
    if (problem.code === 'RetiredRouter')
      return [{ severity: 'warning', ...finding, remedy: `When you can, ${hint}.` }];
    if (problem.code !== 'Unsupported') return [];
    return [{ severity: 'problem', ...finding, remedy: `Before Outrider takes it: ${hint}.` }];
  });
}

export function checkFeatures({ rollouts, templates, clusterTemplates, runs }: Facts): Finding[] {
  const running = orNone(runs).filter(({ status }) => !isFinal(status?.phase));
  return [
    ...forEachObject([...orNone(rollouts), ...orNone(templates), ...orNone(clusterTemplates), ...running], lacking),
    ...[rollouts, templates, clusterTemplates, runs].flatMap((read) => (read.ok ? [] : unchecked(read.why))),
  ];
}
