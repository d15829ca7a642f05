// Features in use that Outrider lacks, that need a plugin, or whose proxy is retired.
import { checkRules } from '../../../../controller/admission/validate-object.ts';
import { isFinal } from '../../../../controller/analysis/phase.ts';
import type { KubeObject } from '../../../../controller/api/objects.ts';
import { goPluginOf, PLUGIN_CONFIG_MAP } from '../../../../controller/api/plugins.ts';
import { describeProblem } from '../../../../controller/api/problem.ts';
import { UNKNOWN_REFERENCES } from '../../../../controller/api/references.ts';
import { DEFAULT_SETTINGS } from '../../../../controller/api/settings.ts';
import type { AnalysisTemplate, Rollout } from '../../../../controller/api/types.ts';
import { trimObject } from '../../../../controller/engine/trim.ts';
import { goRouterNames } from '../../../../controller/traffic/routers/plugin.ts';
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

function pluginsNeeded(object: KubeObject): Finding[] {
  const canary = (object as Partial<Rollout>).spec?.strategy?.canary;
  const names = [
    ...goRouterNames(canary?.trafficRouting),
    ...(canary?.steps ?? []).flatMap(({ plugin }) => plugin?.name ?? []),
    ...((object as AnalysisTemplate).spec?.metrics ?? []).flatMap((metric) => goPluginOf(metric) ?? []),
  ];
  return [...new Set(names)].map((name) => ({
    severity: 'warning',
    code: 'PluginNeeded',
    subject: subjectOf(object),
    message: `it needs the Go plugin ${JSON.stringify(name)}`,
    remedy: `See that the ConfigMap ${PLUGIN_CONFIG_MAP} in Outrider's namespace lists it (docs/plugins.md).`,
  }));
}

export function checkFeatures({ rollouts, templates, clusterTemplates, runs }: Facts): Finding[] {
  const running = orNone(runs).filter(({ status }) => !isFinal(status?.phase));
  return [
    ...forEachObject([...orNone(rollouts), ...orNone(templates), ...orNone(clusterTemplates), ...running], (it) => [
      ...lacking(it),
      ...pluginsNeeded(it),
    ]),
    ...[rollouts, templates, clusterTemplates, runs].flatMap((read) => (read.ok ? [] : unchecked(read.why))),
  ];
}
