// A Rollout's use of analysis templates: the arguments that it gives, and whether the templates make a run.
import { aimAt } from '../../analysis/addresses.ts';
import { argumentFault } from '../../analysis/argument-faults.ts';
import { experimentHashes } from '../../analysis/compare/metric.ts';
import { mergeTemplates, type MergeRequest, type TemplateReference } from '../../analysis/merge.ts';
import { resolveRolloutArgs, type RolloutArgument, segmentsOf, withWorkload } from '../../analysis/rollout-args.ts';
import { REVISION } from '../../api/keys.ts';
import type { Workload } from '../../api/objects.ts';
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import { lookUp, missingReference, type Lookup, type References } from '../../api/references.ts';
import { ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES } from '../../api/resources.ts';
import { childSchema, type Schema } from '../../api/schema.ts';
import type { AnalysisTemplate, Rollout } from '../../api/types.ts';
import { rolloutStatus } from '../../schema/kinds/rollout-status.ts';
import { BLUE_GREEN, CANARY, caution, refusal, stricter } from '../../validation/rule.ts';
import { didYouMean, showValue } from '../../validation/suggest.ts';
import { hasCanaryPodsAt } from '../spec/steps.ts';

/** Stands in for the canary's hash. */
const LATEST_HASH = 'latesthash';

interface AnalysisBlock extends Pick<MergeRequest, 'dryRun' | 'measurementRetention' | 'hashes'> {
  readonly templates?: readonly TemplateReference[];
  readonly args?: readonly RolloutArgument[];
}

interface AnalysisUse {
  readonly role: 'step' | 'background' | 'promotion' | 'experiment';
  readonly path: Path;
  readonly block: AnalysisBlock;
}

function analysisUses({ spec }: Rollout): AnalysisUse[] {
  const { canary, blueGreen } = spec.strategy ?? {};
  const uses: AnalysisUse[] = [];
  const add = (role: AnalysisUse['role'], path: Path, block: AnalysisBlock | undefined): void => {
    if (block != null) uses.push({ role, path, block: { hashes: { stable: '1', canary: '1' }, ...block } });
  };
  add('background', [...CANARY, 'analysis'], canary?.analysis);
  for (const [index, { analysis, experiment }] of (canary?.steps ?? []).entries()) {
    const step = [...CANARY, 'steps', index];
    add('step', [...step, 'analysis'], analysis);
    for (const [at, entry] of (experiment?.analyses ?? []).entries()) {
      const hashes = experimentHashes(experiment?.templates);
      add('experiment', [...step, 'experiment', 'analyses', at], { templates: [entry], args: entry.args, hashes });
    }
  }
  add('promotion', [...BLUE_GREEN, 'prePromotionAnalysis'], blueGreen?.prePromotionAnalysis);
  add('promotion', [...BLUE_GREEN, 'postPromotionAnalysis'], blueGreen?.postPromotionAnalysis);
  return uses;
}

export function* analysisArgumentProblems(rollout: Rollout): Generator<Problem> {
  for (const use of analysisUses(rollout)) {
    if (!use.block.templates?.length) {
      // A gate without a template has nothing to pass on, whereas a background block is merely idle.
      const report = use.role === 'background' ? caution : stricter;
      yield report('MissingField', [...use.path, 'templates'], 'no template is named', 'add `- templateName: NAME`');
    }
    for (const [index, arg] of (use.block.args ?? []).entries()) {
      const problem = argumentProblem(arg, [...use.path, 'args', index, 'valueFrom'], use, rollout);
      if (problem !== undefined) yield problem;
    }
  }
}

/** Whether the argument reads what `workloadRef` lends the Rollout. */
function isLent({ spec }: Rollout, { valueFrom }: RolloutArgument): boolean {
  return spec.workloadRef != null && /^spec\.(template|selector)\b/.test(valueFrom?.fieldRef?.fieldPath ?? '');
}

/** Only a warning, since the served CRD may have fields that ours lacks. The gate waits, under the progress deadline. */
function unknownStatusField(name: string, fieldPath: string, path: Path): Problem | undefined {
  const segments = segmentsOf(fieldPath).map((it) => (/^\d+$/.test(it) ? Number(it) : it));
  if (segments.slice(1).reduce<Schema | undefined>(childSchema, rolloutStatus) !== undefined) return undefined;
  const message = `args.${name}: a Rollout has no field ${fieldPath}`;
  return caution('InvalidValue', [...path, 'fieldRef', 'fieldPath'], message, 'correct it, or the run cannot start');
}

function deadEnd(arg: RolloutArgument, path: Path, rollout: Rollout): Problem | undefined {
  const fieldPath = arg.valueFrom?.fieldRef?.fieldPath ?? '';
  // The controller fills in status and the revision later.
  if (fieldPath.startsWith('status.')) return unknownStatusField(arg.name, fieldPath, path);
  if (fieldPath.includes(REVISION)) return undefined;
  const resolved = resolveRolloutArgs([arg], { rollout });
  const hint = 'correct the path, or add the field that it names';
  if (resolved.ok) return undefined;
  const problem = stricter('InvalidValue', [...path, 'fieldRef', 'fieldPath'], resolved.message, hint);
  return { ...problem, harmlessAtRest: true };
}

export function* lentArgumentProblems(rollout: Rollout, workload: Workload): Generator<Problem> {
  for (const { path, block } of analysisUses(rollout)) {
    for (const [index, arg] of (block.args ?? []).entries()) {
      const at = [...path, 'args', index, 'valueFrom'];
      const problem = isLent(rollout, arg) ? deadEnd(arg, at, withWorkload(rollout, workload)) : undefined;
      if (problem !== undefined) yield problem;
    }
  }
}

function argumentProblem(arg: RolloutArgument, path: Path, use: AnalysisUse, rollout: Rollout): Problem | undefined {
  const { podTemplateHashValue: hash, fieldRef } = arg.valueFrom ?? {};
  if (hash != null) {
    if (hash === 'Stable' || hash === 'Latest') return undefined;
    const message = `${showValue(hash)} is not a revision`;
    return stricter('InvalidValue', [...path, 'podTemplateHashValue'], message, 'write Stable or Latest');
  }
  if (fieldRef?.fieldPath == null) return undefined;
  if (!fieldRef.fieldPath.startsWith('metadata') || resolveRolloutArgs([arg], { rollout, lenient: true }).ok)
    return isLent(rollout, arg) ? undefined : deadEnd(arg, path, rollout);
  const message = `Analyses arguments must refer to valid object metadata supported by downwardAPI, found ${showValue(fieldRef.fieldPath)}`;
  const hint = "write metadata.name, .namespace, .uid, .labels['key'] or .annotations['key']";
  const report = use.role === 'step' || use.role === 'experiment' ? refusal : stricter;
  return report('InvalidValue', [...path, 'fieldRef', 'fieldPath'], message, hint);
}

export function* analysisTemplateProblems(rollout: Rollout, references: References): Generator<Problem> {
  for (const use of analysisUses(rollout)) {
    const problems = [...mergeProblems(use, rollout, references)];
    // Argo Rollouts finds out about an experiment's templates only when the step has started.
    yield* use.role === 'experiment' ? problems.map((problem) => ({ ...problem, stricterThanArgo: true })) : problems;
  }
}

function* mergeProblems(
  { role, path, block }: AnalysisUse,
  rollout: Rollout,
  references: References,
): Generator<Problem> {
  const templates = block.templates ?? [];
  const where = role === 'experiment' ? [...path, 'templateName'] : [...path, 'templates'];
  const find = (name: string, clusterScope: boolean): Lookup<AnalysisTemplate> =>
    lookUp(references, clusterScope ? CLUSTER_ANALYSIS_TEMPLATES : ANALYSIS_TEMPLATES, name);

  const lookups = templates.map((it) => find(it.templateName ?? '', it.clusterScope === true));
  for (const [index, { templateName = '', clusterScope = false }] of templates.entries()) {
    const lookup = lookups[index];
    if (lookup?.kind !== 'absent') continue;
    const message = `${clusterScope ? 'Cluster' : ''}AnalysisTemplate '${templateName}' not found`;
    const hint =
      find(templateName, !clusterScope).kind === 'found'
        ? `it exists with \`clusterScope: ${!clusterScope}\``
        : (lookup.hint ?? 'create it, or correct the name');
    yield missingReference(role === 'experiment' ? where : [...where, index, 'templateName'], message, hint);
  }
  if (templates.length === 0 || lookups.some((lookup) => lookup.kind !== 'found')) return;

  // What `valueFrom` yields is known only when the run starts. A 1 stands in, so that a count from it is finite.
  const args = (block.args ?? []).map(({ name, value, valueFrom }) => ({
    name,
    value: valueFrom ? (valueFrom.podTemplateHashValue === 'Latest' ? LATEST_HASH : '1') : (value ?? ''),
  }));
  let lastLookup: Lookup<AnalysisTemplate> | undefined;
  const merged = mergeTemplates({ ...block, templates, args }, (name, clusterScope) => {
    lastLookup = find(name, clusterScope);
    return lastLookup.kind === 'found' ? lastLookup.object : undefined;
  });
  if (!merged.ok) {
    if (lastLookup?.kind === 'unknown') return;
    if (merged.cause === 'missingTemplate')
      yield missingReference(where, merged.message, 'one of these templates names it; create it');
    else if (merged.cause === 'unresolvedArgument') {
      const message = `missing analysis arguments in rollout spec: ${merged.message}`;
      yield refusal('MissingArgument', [...path, 'args'], message, 'give it here, or give it a value in the template');
    } else yield refusal('Conflict', where, merged.message, 'change one of the templates');
    return;
  }

  for (const { template, metric } of role === 'step' || role === 'promotion' ? merged.endless : []) {
    const count = merged.spec.metrics?.find(({ name }) => name === metric)?.count ?? 0;
    const message = `AnalysisTemplate ${template} has metric ${metric} which runs indefinitely. Invalid value for count: ${count}`;
    yield refusal('EndlessMetric', where, message, 'give the metric a `count`, or use it as background analysis');
  }

  // These two are warnings, since the gate itself stops a release, and one that is past it must go on.
  const fault = argumentFault(merged.spec);
  if (fault !== undefined) yield caution('InvalidValue', [...path, 'args'], fault, 'every run would end in Error');
  const { canary = {} } = rollout.spec.strategy ?? {};
  if ((role === 'step' || role === 'experiment') && !hasCanaryPodsAt(canary, Number(path[CANARY.length + 1]))) {
    const hash = role === 'step' ? LATEST_HASH : undefined;
    const aim = aimAt(merged.spec, { services: canary.canaryService ? [canary.canaryService] : [], hash });
    const hint = 'the step would never start: put a setWeight or setCanaryScale step before it';
    if (aim !== undefined) yield caution('NoCanaryYet', path, `${aim}, but the canary has no pod at this step`, hint);
  }

  const declared = (merged.spec.args ?? []).map(({ name }) => name);
  for (const [index, { name }] of args.entries()) {
    if (declared.includes(name)) continue;
    const hint = didYouMean(name, declared) ?? "declare it in a template's `args`, or remove it";
    yield caution(
      'NoEffect',
      [...path, 'args', index, 'name'],
      `no template takes the argument ${showValue(name)}`,
      hint,
    );
  }
}
