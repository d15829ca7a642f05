import { randomUUID } from 'node:crypto';
import type { Command } from 'commander';
import { jobChecker } from '../../../controller/analysis/controller/job-check.ts';
import type { NoDataPolicy } from '../../../controller/analysis/judge.ts';
import { checkRun, type RunMetric } from '../../../controller/analysis/run-rules.ts';
import { withoutNulls } from '../../../controller/api/json.ts';
import type { KubeObject } from '../../../controller/api/objects.ts';
import type { Target } from '../../../controller/api/plan.ts';
import { describeProblem } from '../../../controller/api/problem.ts';
import { ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES } from '../../../controller/api/resources.ts';
import { DEFAULT_SETTINGS } from '../../../controller/api/settings.ts';
import { formatTime } from '../../../controller/api/time.ts';
import type { AnalysisRun, AnalysisRunSpec, AnalysisTemplate } from '../../../controller/api/types.ts';
import type { Client } from '../../../controller/kube/client.ts';
import { formatPlace } from '../../../controller/languages/yaml/problems.ts';
import { checkObjectStructure } from '../../../controller/schema/object-structure.ts';
import { wholeManifests } from '../../manifests/manifest.ts';
import { readManifests } from '../../manifests/read.ts';
import { type Trial, type TrialOptions, tryMetric } from '../../operations/analyze.ts';
import { readTemplates, runFromTemplate, type RunRequest } from '../../operations/create.ts';
import { type Format, printData, printLines, printNote, printWarning } from '../../terminal/output.ts';
import { renderTable, statusCell, wantsColour } from '../../terminal/style.ts';
import { connectAs } from '../common/session.ts';

interface AnalyzeFlags {
  readonly filename?: readonly string[];
  readonly global?: boolean;
  readonly arg?: RunRequest['args'];
  readonly metric?: readonly string[];
  readonly controllerNamespace: string;
  readonly onNoData: NoDataPolicy;
  readonly keepJobs?: boolean;
  readonly output?: Format;
  readonly color: boolean;
}

export async function runAnalyze(command: Command, name: string | undefined): Promise<void> {
  const flags = command.optsWithGlobals<AnalyzeFlags>();
  // A template that needs no Secret and no Job is tried without a cluster.
  let client: Client | undefined;
  const kube = (): Client => (client ??= connectAs(command));
  const interrupted = new AbortController();
  const interrupt = (): void => interrupted.abort(new Error('interrupted'));
  try {
    const run = await runOf(name, flags, kube);
    const checked = checkRun(run.spec);
    if (!checked.ok) throw new Error(checked.message);
    const checkJob = jobChecker(DEFAULT_SETTINGS);
    const options: TrialOptions = {
      noData: flags.onNoData,
      keepJobs: flags.keepJobs === true,
      dependenciesOf: (request) => ({
        now: Date.now,
        signal: interrupted.signal,
        kube,
        controllerNamespace: flags.controllerNamespace,
        environment: process.env,
        checkJob: checkJob(request),
      }),
      onWait: (metric, metadata) => printNote(`Waiting for "${metric}": ${pairsOf(metadata).join(', ')}`),
      onLeftBehind: printWarning,
    };
    process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
    const trying = chosen(checked.metrics, flags.metric).map((metric) => tryMetric(run, metric, options));
    // Every Job is removed before the first failure ends the command.
    await Promise.allSettled(trying);
    interrupted.signal.throwIfAborted();
    const trials = await Promise.all(trying);

    if (flags.output) await printData({ items: trials }, flags.output);
    else printLines(trials.flatMap((trial) => ['', ...describeTrial(trial, wantsColour(flags.color))]).slice(1));
    if (trials.some(({ phase, dryRun }) => phase !== 'Successful' && !dryRun)) process.exitCode = 1;
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    client?.close();
  }
}

async function templatesIn(files: readonly string[]): Promise<AnalysisTemplate[]> {
  const kinds: readonly unknown[] = [ANALYSIS_TEMPLATES.kind, CLUSTER_ANALYSIS_TEMPLATES.kind];
  const manifests = wholeManifests(await readManifests(files)).filter(({ object }) => kinds.includes(object.kind));
  if (manifests.length === 0) throw new Error(`${files.join(', ')} holds no ${kinds.join(' or ')}`);
  const faults = manifests.flatMap((manifest) =>
    checkObjectStructure(manifest.object)
      .filter(({ severity }) => severity === 'error')
      .map(
        (problem) =>
          `${formatPlace({ file: manifest.file, position: manifest.locate(problem.path) })} ${describeProblem(problem)}`,
      ),
  );
  if (faults.length > 0) throw new Error(faults.join('\n'));
  return manifests.map(({ object }) => {
    const template = withoutNulls(object) as Partial<AnalysisTemplate>;
    return { spec: {}, ...template, metadata: { name: 'template', ...template.metadata } };
  });
}

async function runOf(name: string | undefined, flags: AnalyzeFlags, kube: () => Client): Promise<AnalysisRun> {
  const known = flags.filename === undefined ? [] : await templatesIn(flags.filename);
  const inFile = known.find(({ metadata }) => name === undefined || metadata.name === name);
  const templateName = name ?? inFile?.metadata.name;
  if (templateName === undefined) throw new Error('name a file with -f, or a template in the cluster');
  const clusterScope = inFile === undefined ? flags.global === true : inFile.kind === CLUSTER_ANALYSIS_TEMPLATES.kind;

  const namespace = namespaceOf(kube);
  const lazily = { find: <Item extends KubeObject>(target: Target) => kube().find<Item>(target) };
  const { find } = await readTemplates(lazily, namespace, [{ templateName, clusterScope }], known);
  const { arg: args = [] } = flags;
  const { body, notes } = runFromTemplate({ templateName, clusterScope, args }, find);
  notes.forEach(printNote);
  return {
    metadata: { name: templateName, namespace, uid: randomUUID() },
    spec: withoutOverriddenSecrets(body.spec, args),
    status: { phase: 'Running', startedAt: formatTime(Date.now()) },
  };
}

function namespaceOf(kube: () => Client): string {
  try {
    return kube().namespace;
  } catch {
    // Whatever needs the cluster meets this failure again, and reports it.
    return 'default';
  }
}

/** In a run a Secret wins over a value. Here the user may have no right to read it, or no cluster. */
function withoutOverriddenSecrets(spec: AnalysisRunSpec, given: RunRequest['args']): AnalysisRunSpec {
  return { ...spec, args: spec.args?.map((arg) => given.findLast(({ name }) => name === arg.name) ?? arg) };
}

function chosen(metrics: readonly RunMetric[], names: readonly string[] | undefined): readonly RunMetric[] {
  const all = metrics.map(({ metric }) => metric.name);
  const unknown = names?.find((name) => !all.includes(name));
  if (unknown !== undefined) throw new Error(`there is no metric "${unknown}": the template has ${all.join(', ')}`);
  return metrics.filter(({ metric }) => names?.includes(metric.name) ?? true);
}

const pairsOf = (map: object): string[] => Object.entries(map).map((pair) => pair.join(' '));

function describeTrial(trial: Trial, coloured: boolean): string[] {
  const { name, provider, dryRun, phase, value, successCondition, failureCondition, message, metadata } = trial;
  const details = Object.entries({ value, successCondition, failureCondition, message, ...metadata });
  const rows = details.flatMap(([label, text]) =>
    text ? [[`  ${label}:`, text.trim().replace(/\s*\n\s*/g, ' ')]] : [],
  );
  const heading = [`${name} (${provider}${dryRun ? ', dry run' : ''})`, statusCell(phase)];
  return [...renderTable([heading], coloured), ...renderTable(rows, coloured)];
}
