// Features in use that Outrider lacks.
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
  return checkRules(trimObject(object, undefined), UNKNOWN_REFERENCES, DEFAULT_SETTINGS)
    .filter(({ code }) => code === 'Unsupported')
    .map(({ hint = 'keep it on Argo Rollouts', ...problem }) => ({
      severity: 'problem',
      code: 'Unsupported',
      subject: subjectOf(object),
      message: describeProblem(problem),
      remedy: `Before Outrider takes it: ${hint}.`,
    }));
}

export function checkFeatures({ rollouts, templates, clusterTemplates, runs }: Facts): Finding[] {
  const running = orNone(runs).filter(({ status }) => !isFinal(status?.phase));
  return [
    ...forEachObject([...orNone(rollouts), ...orNone(templates), ...orNone(clusterTemplates), ...running], lacking),
    ...[rollouts, templates, clusterTemplates, runs].flatMap((read) => (read.ok ? [] : unchecked(read.why))),
  ];
}
