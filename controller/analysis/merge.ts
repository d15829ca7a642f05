// Merges analysis templates and a caller's arguments into the spec of an AnalysisRun.
import { spend, spendOnText } from '../api/budget.ts';
import type { AnalysisRunSpec, AnalysisTemplate, Argument, Metric } from '../api/types.ts';
import { type Hashes, impliedArguments } from './compare/metric.ts';
import { plannedCount } from './limits.ts';
import { ARGUMENT_PREFIX, fillTags, findTags } from './substitute.ts';

export interface TemplateReference {
  readonly templateName?: string;
  readonly clusterScope?: boolean;
}

export interface MergeRequest {
  readonly templates: readonly TemplateReference[];
  readonly args: readonly Argument[];
  readonly dryRun?: Readonly<AnalysisRunSpec['dryRun']>;
  readonly measurementRetention?: Readonly<AnalysisRunSpec['measurementRetention']>;
  /** The sides that a comparison takes, unless arguments name others. */
  readonly hashes?: Hashes;
}

export type FindTemplate = (name: string, clusterScope: boolean) => AnalysisTemplate | undefined;

/** A metric that runs until it is stopped, which only background analysis may have. */
export interface EndlessMetric {
  readonly template: string;
  readonly metric: string;
}

interface MergeFailure {
  readonly ok: false;
  readonly message: string;
  /** A missing template may still be created. The others need an edit. */
  readonly cause: 'missingTemplate' | 'unresolvedArgument' | 'conflict';
}

export type MergeResult =
  { readonly ok: true; readonly spec: AnalysisRunSpec; readonly endless: readonly EndlessMetric[] } | MergeFailure;

const invalid = (message: string): MergeFailure => ({ ok: false, message, cause: 'conflict' });

export function mergeTemplates(request: MergeRequest, findTemplate: FindTemplate): MergeResult {
  spend(
    50 +
      2 * [request.args, request.dryRun, request.measurementRetention].reduce((sum, it) => sum + (it?.length ?? 0), 0),
  );
  const templates = expand(request.templates, findTemplate);
  if (!Array.isArray(templates)) return templates;

  const metrics = templates.flatMap(({ spec }) => spec?.metrics ?? []);
  const dryRun = [request, ...templates.map(({ spec }) => spec)].flatMap((source) => source?.dryRun ?? []);
  const retention = [request, ...templates.map(({ spec }) => spec)].flatMap((it) => it?.measurementRetention ?? []);
  for (const [what, names] of [
    ['metrics', metrics.map((metric) => metric.name)],
    ['Dry-Run metric rules', dryRun.map((rule) => rule.metricName)],
    ['Measurement Retention metric rules', retention.map((rule) => rule.metricName)],
  ] as const) {
    const repeated = firstRepeated(names);
    if (repeated !== undefined) return invalid(`two ${what} have the same name '${repeated}'`);
  }

  const args = uniteArguments(templates, request.args, impliedArguments(metrics, request.hashes));
  if (!Array.isArray(args)) return args;

  const spec: AnalysisRunSpec = {
    metrics,
    ...(args.length > 0 && { args }),
    ...(dryRun.length > 0 && { dryRun }),
    ...(retention.length > 0 && { measurementRetention: retention }),
  };
  const endless = templates.flatMap((template) =>
    (template.spec?.metrics ?? [])
      .filter((metric) => isEndless(metric, args))
      .map((metric) => ({ template: template.metadata.name, metric: metric.name })),
  );
  return { ok: true, spec, endless };
}

/** Depth first, each template once, and the namespaced ones before the cluster's. */
function expand(roots: readonly TemplateReference[], findTemplate: FindTemplate): AnalysisTemplate[] | MergeFailure {
  const namespaced = new Map<string, AnalysisTemplate>();
  const clusterWide = new Map<string, AnalysisTemplate>();
  const pending = roots.toReversed();
  for (let reference = pending.pop(); reference !== undefined; reference = pending.pop()) {
    spend(10);
    const { templateName = '', clusterScope = false } = reference;
    const seen = clusterScope ? clusterWide : namespaced;
    if (seen.has(templateName)) continue;
    const template = findTemplate(templateName, clusterScope);
    if (template === undefined) {
      const kind = clusterScope ? 'ClusterAnalysisTemplate' : 'AnalysisTemplate';
      return { ok: false, message: `${kind} '${templateName}' not found`, cause: 'missingTemplate' };
    }
    const { metrics = [], args = [], dryRun = [], measurementRetention = [] } = template.spec ?? {};
    spend(10 * metrics.length + 2 * (args.length + dryRun.length + measurementRetention.length));
    seen.set(templateName, template);
    for (const nested of (template.spec?.templates ?? []).toReversed()) pending.push(nested);
  }
  return [...namespaced.values(), ...clusterWide.values()];
}

function uniteArguments(
  templates: readonly AnalysisTemplate[],
  given: readonly Argument[],
  implied: readonly Argument[],
): Argument[] | MergeFailure {
  const args = new Map<string, Argument>();
  for (const arg of templates.flatMap(({ spec }) => spec?.args ?? [])) {
    const earlier = args.get(arg.name)?.value;
    if (earlier == null) args.set(arg.name, arg);
    else if (arg.value != null && arg.value !== earlier) {
      return invalid(
        `Argument \`${arg.name}\` specified multiple times with different values: '${earlier}', '${arg.value}'`,
      );
    }
  }
  for (const arg of implied) if (!args.get(arg.name)?.value) args.set(arg.name, arg);
  for (const { name, value, valueFrom } of given) {
    const declared = args.get(name);
    if (declared === undefined) continue;
    if (value != null) args.set(name, { ...declared, value });
    else if (valueFrom != null) args.set(name, { name, valueFrom });
  }
  const unresolved = [...args.values()].find((arg) => arg.value == null && arg.valueFrom == null);
  return unresolved === undefined
    ? [...args.values()]
    : { ok: false, message: `args.${unresolved.name} was not resolved`, cause: 'unresolvedArgument' };
}

function isEndless(metric: Metric, args: readonly Argument[]): boolean {
  const fill = (text: string): string =>
    fillTags(text, ({ name }) => {
      spend(args.length / 2);
      const arg = args.find((candidate) => ARGUMENT_PREFIX + candidate.name === name);
      spendOnText(arg?.value?.length ?? 0);
      return (arg?.valueFrom?.secretKeyRef === undefined ? arg?.value : undefined) ?? `{{${name}}}`;
    });
  const count = fill(String(metric.count ?? 0));
  // A count that comes from a Secret cannot be judged here.
  if (findTags(count).length > 0) return false;
  return plannedCount({ ...metric, count, interval: fill(metric.interval ?? '') }) === Infinity;
}

function firstRepeated(names: readonly string[]): string | undefined {
  const seen = new Set<string>();
  return names.find((name) => seen.has(name) || !seen.add(name));
}
