// AnalysisTemplates, ClusterAnalysisTemplates and AnalysisRuns.
import { spend } from '../../api/budget.ts';
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import { lookUp, missingReference, type References, UNKNOWN_REFERENCES } from '../../api/references.ts';
import { ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES } from '../../api/resources.ts';
import type { AnalysisRun, AnalysisTemplate, AnalysisTemplateSpec, Argument, Metric } from '../../api/types.ts';
import { evaluateTime } from '../../languages/expression/evaluate.ts';
import { JsonPathError, parseJsonPath } from '../../languages/jsonpath/parse.ts';
import { checkedWithinBudget, OVER_BUDGET, sizeProblems } from '../../validation/budget.ts';
import { pluginNameProblems } from '../../validation/plugin-name.ts';
import { caution, refusal, repeatedAt, stricter } from '../../validation/rule.ts';
import { didYouMean, showValue } from '../../validation/suggest.ts';
import { COMPARE_PLUGIN } from '../compare/metric.ts';
import { LIMIT_FIELDS, limitsOf, parseWholeNumber, plannedCount } from '../limits.ts';
import { resolveMetric, SECRET_STAND_IN, UnresolvedArgument } from '../resolve-metric.ts';
import { checkRun, matchedNames, metricFaults, oversizedList } from '../run-rules.ts';
import { ARGUMENT_PREFIX, findTags, mapStrings } from '../substitute.ts';
import { comparisonProblems } from './compare.ts';
import { conditionProblems } from './conditions.ts';

/** The arguments that a spec's metrics may use. */
interface Declared {
  readonly args: readonly Argument[];
  /** False if a nested template could not be read, so more arguments may exist. */
  readonly complete: boolean;
  /** A run stands alone, whereas a template may be merged with others. */
  readonly isRun: boolean;
}

export function validateAnalysisTemplate(
  template: AnalysisTemplate,
  references: References = UNKNOWN_REFERENCES,
): Problem[] {
  const { spec } = template;
  const tooLarge = sizeProblems(spec);
  if (tooLarge.length > 0) return tooLarge;
  const problems: Problem[] = [];
  const args = [...(spec.args ?? [])];
  let complete = true;
  const seen = new Set<string>();
  const pending = [...(spec.templates ?? [])];
  for (const [index, { templateName = '', clusterScope = false }] of pending.entries()) {
    if (seen.size === seen.add(`${clusterScope}/${templateName}`).size) continue;
    // A cluster template's nested template without `clusterScope` is looked up in the user's namespace, unknown here.
    const source = template.kind === 'ClusterAnalysisTemplate' && !clusterScope ? UNKNOWN_REFERENCES : references;
    const resource = clusterScope ? CLUSTER_ANALYSIS_TEMPLATES : ANALYSIS_TEMPLATES;
    const nested = lookUp<AnalysisTemplate>(source, resource, templateName);
    if (nested.kind === 'found') {
      args.push(...(nested.object.spec?.args ?? []));
      pending.push(...(nested.object.spec?.templates ?? []));
    } else complete = false;
    if (nested.kind === 'absent' && index < (spec.templates?.length ?? 0)) {
      const path = ['spec', 'templates', index, 'templateName'];
      problems.push(
        missingReference(
          path,
          `${resource.kind} '${templateName}' not found`,
          nested.hint ?? 'create it, or correct the name',
        ),
      );
    }
  }
  if (!spec.metrics?.length && !spec.templates?.length && !spec.args?.length) {
    problems.push(caution('NoEffect', ['spec'], 'the template is empty', 'add `metrics` or `templates`'));
  }
  return [...problems, ...specProblems(spec, { args, complete, isRun: false })];
}

export function validateAnalysisRun({ spec }: AnalysisRun): Problem[] {
  const checked = checkRun({ ...spec, metrics: spec.metrics ?? [] });
  if (!checked.ok && checked.isOverBudget) return [refusal(OVER_BUDGET, ['spec'], checked.message, 'split the run')];
  const problems = [...specProblems(spec, { args: spec.args ?? [], complete: true, isRun: true })];
  if (!spec.metrics?.length)
    problems.push(refusal('MissingField', ['spec', 'metrics'], 'no metrics specified', 'add one'));
  for (const [index, { name, value, valueFrom }] of (spec.args ?? []).entries()) {
    if (value !== undefined || valueFrom?.secretKeyRef !== undefined) continue;
    const hint = 'give it a `value` or a `secretKeyRef`';
    problems.push(refusal('MissingArgument', ['spec', 'args', index], `argument "${name}" was not supplied`, hint));
  }
  return problems;
}

function* specProblems(spec: AnalysisTemplateSpec, declared: Declared): Generator<Problem> {
  const oversized = oversizedList(spec);
  if (oversized !== undefined) {
    yield refusal('TooLarge', ['spec', oversized.field], oversized.cause, 'spread them over several analysis steps');
    return;
  }
  const metrics = spec.metrics ?? [];
  const names = metrics.map(({ name }) => name);
  for (const index of repeatedAt(names)) {
    yield refusal(
      'Duplicate',
      ['spec', 'metrics', index, 'name'],
      `duplicate name '${names[index]}'`,
      'rename one of them',
    );
  }
  for (const [index, { value, valueFrom }] of (spec.args ?? []).entries()) {
    if (valueFrom?.fieldRef === undefined || value !== undefined) continue;
    const message = 'a `fieldRef` is resolved only in the `args` of a Rollout';
    yield caution('NoEffect', ['spec', 'args', index, 'valueFrom', 'fieldRef'], message, 'move it there');
  }
  for (const [index, metric] of metrics.entries()) yield* metricProblems(metric, ['spec', 'metrics', index], declared);

  if (!spec.templates?.length && !names.some(hasTag))
    yield* checkedWithinBudget(() => [...unmatchedRules(spec, names, declared)]);
}

function* unmatchedRules(spec: AnalysisTemplateSpec, names: readonly string[], declared: Declared): Generator<Problem> {
  for (const field of ['dryRun', 'measurementRetention'] as const) {
    for (const [index, { metricName }] of (spec[field] ?? []).entries()) {
      if (matchedNames(metricName, names).length > 0) continue;
      const hint = 'it is a regular expression: write a name, or `.*` for all';
      const message = `Rule didn't match any metric name(s): ${showValue(metricName)}`;
      yield (declared.isRun ? refusal : caution)('NoEffect', ['spec', field, index, 'metricName'], message, hint);
    }
  }
}

const hasTag = (text: unknown): boolean => typeof text === 'string' && findTags(text).length > 0;

function* metricProblems(written: Metric, path: Path, declared: Declared): Generator<Problem> {
  const tags: { name: string; at: Path }[] = [];
  mapStrings(written, (text, at) => {
    for (const { name } of findTags(text)) tags.push({ name, at: [...path, ...at] });
    return text;
  });
  for (const { name, at } of tags) yield* tagProblems(name, at, declared);
  if (tags.some(({ name }) => !name.startsWith(ARGUMENT_PREFIX))) return;

  const used = new Set(tags.map(({ name }) => name.slice(ARGUMENT_PREFIX.length)));
  const knownValue = (name: string): string | undefined => {
    spend(declared.args.length / 4);
    const arg = declared.args.find((it) => it.name === name && (it.value ?? it.valueFrom?.secretKeyRef) !== undefined);
    // In a template, `value: ""` is a placeholder for the caller to fill, so the real value is unknown.
    return arg?.valueFrom?.secretKeyRef === undefined && (declared.isRun || arg?.value !== '') ? arg?.value : undefined;
  };
  /** The metric with `standIn` in place of each argument whose value is unknown. */
  const assuming = (standIn: string): Metric =>
    resolveMetric(written, new Map([...used].map((name) => [name, knownValue(name) ?? standIn])));
  try {
    yield* limitProblems(assuming(SECRET_STAND_IN), path);
    yield* conditionProblems(written, assuming, path);
    yield* comparisonProblems(assuming(SECRET_STAND_IN), path);
    yield* providerProblems(assuming(SECRET_STAND_IN), [...path, 'provider']);
  } catch (error) {
    if (!(error instanceof UnresolvedArgument)) throw error;
    yield refusal('TooLarge', path, error.message, 'shorten the values');
  }
}

function* tagProblems(tag: string, path: Path, { args, complete, isRun }: Declared): Generator<Problem> {
  if (!tag.startsWith(ARGUMENT_PREFIX)) {
    yield refusal('UndeclaredArgument', path, `failed to resolve {{${tag}}}`, 'only {{args.NAME}} is filled in here');
    return;
  }
  const name = tag.slice(ARGUMENT_PREFIX.length);
  spend(20 + args.length / 4);
  const names = args.map((arg) => arg.name);
  if (names.includes(name)) return;
  const hint = didYouMean(name, names) ?? `add \`- name: ${name}\` to spec.args`;
  // Argo Rollouts accepts an argument that another template of the same analysis declares.
  const report = isRun ? refusal : complete ? stricter : caution;
  yield report('UndeclaredArgument', path, `the argument ${showValue(name)} is not declared`, hint);
}

const isOpen = (value: unknown): boolean => typeof value === 'string' && value.includes(SECRET_STAND_IN);

function* limitProblems(metric: Metric, path: Path): Generator<Problem> {
  const limitsOpen = LIMIT_FIELDS.some((field) => isOpen(metric[field]));
  for (const {
    path: [field = ''],
    cause,
  } of metricFaults(metric)) {
    const isLimit = LIMIT_FIELDS.some((limit) => limit === field);
    if (isLimit ? limitsOpen : isOpen(metric[field as keyof Metric])) continue;
    yield refusal('InvalidValue', [...path, field], cause, 'every run of this metric would end in Error');
  }
  for (const field of LIMIT_FIELDS) {
    const value = metric[field];
    if (value === undefined || isOpen(value) || parseWholeNumber(value) !== undefined) continue;
    yield stricter('InvalidValue', [...path, field], `${showValue(value)} would count as 0`, 'write a whole number');
  }

  const { failureLimit, consecutiveSuccessLimit } = limitsOf(metric);
  const count = plannedCount(metric);
  if (!limitsOpen && consecutiveSuccessLimit === 0 && failureLimit >= count) {
    const message = `the metric can never fail: it tolerates ${failureLimit} failed measurements and takes ${count}`;
    yield caution('NeverFails', [...path, 'failureLimit'], message, `write ${count - 1} or less, or raise \`count\``);
  }
}

function* providerProblems({ provider }: Metric, path: Path): Generator<Problem> {
  for (const name of Object.keys(provider.plugin ?? {}).filter((it) => it !== COMPARE_PLUGIN)) {
    const at = [...path, 'plugin', name];
    yield* pluginNameProblems(name, at);
    if (!name.startsWith('outrider/')) continue;
    yield refusal(
      'Unsupported',
      at,
      `Outrider has no built-in metric ${showValue(name)}`,
      `the only one is ${COMPARE_PLUGIN}`,
    );
  }
  const jsonPath = provider.web?.jsonPath;
  try {
    if (jsonPath && !isOpen(jsonPath)) parseJsonPath(jsonPath);
  } catch (error) {
    if (!(error instanceof JsonPathError)) throw error;
    yield refusal(
      'InvalidValue',
      [...path, 'web', 'jsonPath'],
      error.message,
      'write it as for kubectl: {$.data.rate}',
    );
  }
  const range = provider.prometheus?.rangeQuery;
  for (const field of ['start', 'end'] as const) {
    const time = range === undefined || isOpen(range[field]) ? undefined : evaluateTime(range[field] ?? '', 0);
    if (time === undefined || time.ok) continue;
    const message = `failed to parse rangeQuery.${field} as time: ${time.message}`;
    const hint = 'write an expression such as now() - duration("5m") or date("2026-01-02T03:04:05Z")';
    yield refusal('InvalidValue', [...path, 'prometheus', 'rangeQuery', field], message, hint);
  }
}
