// An Experiment's own fields. Its pod templates are checked as a Rollout's is.
import { experimentHashes } from '../analysis/compare/metric.ts';
import { mergeTemplates } from '../analysis/merge.ts';
import { findTags } from '../analysis/substitute.ts';
import { spend } from '../api/budget.ts';
import { HASH_LABEL } from '../api/keys.ts';
import type { Path } from '../api/paths.ts';
import type { Problem } from '../api/problem.ts';
import { lookUp, type Lookup, missingReference, type References, UNKNOWN_REFERENCES } from '../api/references.ts';
import { ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES } from '../api/resources.ts';
import { selectorMatches } from '../api/selector.ts';
import { parseDuration } from '../api/time.ts';
import type { AnalysisTemplate, Experiment, ExperimentAnalysis, ExperimentTemplate } from '../api/types.ts';
import { checkedWithinBudget, sizeProblems } from '../validation/budget.ts';
import { caution, negatives, refusal, repeatedAt, stricter } from '../validation/rule.ts';
import { didYouMean, showValue } from '../validation/suggest.ts';
import { argumentTags, DEFAULT_DEADLINE_SECONDS, serviceNameOf, servicePorts } from './objects.ts';

export function validateExperiment(experiment: Experiment, references: References = UNKNOWN_REFERENCES): Problem[] {
  const tooLarge = sizeProblems(experiment.spec);
  return tooLarge.length > 0 ? tooLarge : checkedWithinBudget(() => specProblems(experiment, references));
}

function specProblems(experiment: Experiment, references: References): Problem[] {
  const { spec } = experiment;
  const { templates = [], analyses = [], duration = '' } = spec;
  const problems = [...negatives(spec, ['spec'], ['progressDeadlineSeconds', 'scaleDownDelaySeconds'], stricter)];
  if (templates.length === 0)
    problems.push(stricter('MissingField', ['spec', 'templates'], 'there is no template', 'add one'));
  if (duration !== '' && parseDuration(duration) === undefined) {
    const hint = 'add a unit, as in 90s or 1h30m; for no time limit, leave it out';
    problems.push(stricter('InvalidDuration', ['spec', 'duration'], `${showValue(duration)} is not a duration`, hint));
  }
  for (const [field, items, report] of [
    ['templates', templates, refusal],
    ['analyses', analyses, stricter],
  ] as const) {
    for (const index of repeatedAt(items.map(({ name }) => name))) {
      const message = `the name ${showValue(items[index]?.name)} is used twice`;
      problems.push(report('Duplicate', ['spec', field, index, 'name'], message, 'rename one of them'));
    }
  }
  return [
    ...problems,
    ...templates.flatMap((template, index) => [
      ...templateProblems(experiment, template, ['spec', 'templates', index]),
    ]),
    ...analyses.flatMap((analysis, index) => [
      ...analysisProblems(experiment, analysis, ['spec', 'analyses', index], references),
    ]),
  ];
}

function* templateProblems(experiment: Experiment, template: ExperimentTemplate, path: Path): Generator<Problem> {
  if (!template.name) yield refusal('MissingField', [...path, 'name'], 'the template has no name', 'give it one');
  yield* negatives(template, path, ['replicas', 'minReadySeconds'], refusal);

  const { matchLabels = {}, matchExpressions = [] } = template.selector ?? {};
  const labels = { ...template.template?.metadata?.labels, [HASH_LABEL]: matchLabels[HASH_LABEL] ?? '' };
  if (Object.keys(matchLabels).length + matchExpressions.length === 0) {
    const message = 'the selector is missing or empty, and would select all pods';
    yield refusal('MissingField', [...path, 'selector'], message, "add `matchLabels` with the template's labels");
  } else if (!selectorMatches(template.selector, labels)) {
    const message = "the selector does not match the template's labels";
    yield refusal('SelectorMismatch', [...path, 'selector'], message, 'give the pod template those labels');
  }

  const deadline = experiment.spec.progressDeadlineSeconds ?? DEFAULT_DEADLINE_SECONDS;
  if ((template.minReadySeconds ?? 0) > deadline) {
    const message = `minReadySeconds (${template.minReadySeconds}) cannot be longer than progressDeadlineSeconds (${deadline})`;
    yield refusal('OutOfRange', [...path, 'minReadySeconds'], message, 'lower it, or raise the deadline');
  }
  if (template.service !== undefined && servicePorts(template).length === 0) {
    const message = `no Service ${showValue(serviceNameOf(experiment, template))} is made, since no container has a port`;
    yield caution('NoEffect', [...path, 'service'], message, 'add `ports` to a container');
  }
}

function* analysisProblems(
  experiment: Experiment,
  analysis: ExperimentAnalysis,
  path: Path,
  references: References,
): Generator<Problem> {
  spend(20 * (experiment.spec.templates?.length ?? 0));
  const known = [...argumentTags(experiment, 0, () => '').keys()];
  for (const [index, { value = '' }] of (analysis.args ?? []).entries()) {
    for (const { name } of findTags(value).filter((tag) => !known.includes(tag.name))) {
      spend(known.length);
      const hint = didYouMean(name, known) ?? `write one of ${known.join(', ')}`;
      yield refusal('UndeclaredArgument', [...path, 'args', index, 'value'], `failed to resolve {{${name}}}`, hint);
    }
  }

  let last: Lookup<AnalysisTemplate> | undefined;
  const { dryRun, measurementRetention } = experiment.spec;
  const hashes = experimentHashes(experiment.spec.templates);
  const merged = mergeTemplates(
    { templates: [analysis], args: analysis.args ?? [], dryRun, measurementRetention, hashes },
    (name, clusterScope) => {
      last = lookUp(references, clusterScope ? CLUSTER_ANALYSIS_TEMPLATES : ANALYSIS_TEMPLATES, name);
      return last.kind === 'found' ? last.object : undefined;
    },
  );
  if (merged.ok) {
    for (const { metric } of analysis.requiredForCompletion ? merged.endless : []) {
      const message = `the metric ${showValue(metric)} runs indefinitely, so the Experiment can never succeed`;
      yield caution('EndlessMetric', [...path, 'requiredForCompletion'], message, 'give the metric a `count`');
    }
  } else if (merged.cause !== 'missingTemplate')
    yield refusal('Conflict', path, merged.message, 'change the arguments or the template');
  else if (last?.kind === 'absent')
    yield missingReference([...path, 'templateName'], merged.message, last.hint ?? 'create it, or correct the name');
}
