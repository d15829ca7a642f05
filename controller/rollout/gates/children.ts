// What a Rollout's AnalysisRuns and Experiments have in common: names, labels, look-up, cancelling and history.
import { isBad, isFinal } from '../../analysis/phase.ts';
import { HASH_LABEL, INSTANCE_ID_LABEL, REVISION } from '../../api/keys.ts';
import { byCreation, controllerReference, type KubeObject, type ObjectMeta } from '../../api/objects.ts';
import { answerTo, type ReadQuestion, targetOf, type Write } from '../../api/plan.ts';
import { experimentOf, isOnTrial, type Release } from '../../api/release/release.ts';
import { ANALYSIS_RUNS, EXPERIMENTS, type Resource } from '../../api/resources.ts';
import { SETTING_PREFIX } from '../../api/settings.ts';
import type { AnalysisRun, EphemeralMetadata, Experiment } from '../../api/types.ts';
import type { Effects } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import { hashOf, revisionNumberOf } from '../observe/revision.ts';

const DEFAULT_HISTORY_LIMIT = 5;
const REREAD_MS = 5000;

export function freeChildName(
  { rollout, current }: ObservedRollout,
  suffix: string,
  separator: '.' | '-',
  siblings: readonly KubeObject[],
  alsoTaken?: string,
): string {
  const base = `${rollout.metadata.name}-${current.hash}-${current.number}${suffix}`;
  // Numbers only go up, so that a name which history has freed is not mistaken for the run before.
  const attemptOf = (name: string | undefined): number => {
    if (name === base) return 0;
    const rest = name?.startsWith(base + separator) === true ? name.slice(base.length + 1) : '';
    return /^\d+$/.test(rest) ? Number(rest) : -1;
  };
  const last = Math.max(attemptOf(alsoTaken), ...siblings.map(({ metadata }) => attemptOf(metadata.name)));
  return last < 0 ? base : `${base}${separator}${last + 1}`;
}

export function childMetadata({ rollout, current }: ObservedRollout, name: string, own: EphemeralMetadata): ObjectMeta {
  const { namespace, labels = {}, annotations = {} } = rollout.metadata;
  const instance = labels[INSTANCE_ID_LABEL];
  const settings = Object.entries(annotations).filter(([key]) => key.startsWith(SETTING_PREFIX));
  return {
    name,
    namespace,
    labels: {
      ...own.labels,
      [HASH_LABEL]: current.hash,
      ...(instance !== undefined && { [INSTANCE_ID_LABEL]: instance }),
    },
    annotations: { ...Object.fromEntries(settings), ...own.annotations, [REVISION]: String(current.number) },
    ownerReferences: [controllerReference(rollout, 'Rollout')],
  };
}

export function isForCurrentRevision({ current }: ObservedRollout, child: KubeObject): boolean {
  return revisionNumberOf(child) === current.number;
}

/** A child that status names but the cache lacks is looked up at the API server before another is made. */
export function findChild<Child extends KubeObject>(
  { snapshot, rollout }: ObservedRollout,
  resource: Resource,
  cached: readonly Child[],
  name: string,
): { readonly found: Child | undefined | 'unknown'; readonly question?: ReadQuestion } {
  const child = cached.find(({ metadata }) => metadata.name === name);
  if (child !== undefined) return { found: child };
  const { namespace } = rollout.metadata;
  const key = `${resource.plural}/${name}`;
  const question: ReadQuestion = { kind: 'read', key, resource, namespace, name, refreshMs: REREAD_MS };
  const answer = answerTo<Child | undefined>(snapshot, question);
  return { found: answer?.ok === true ? answer.value : 'unknown', question };
}

/** An Experiment's Service may still get requests, and goes when its pods have drained. */
function hasService(child: AnalysisRun | Experiment): boolean {
  return (child as Experiment).status?.templateStatuses?.some(({ serviceName }) => serviceName) ?? false;
}

function tidy(observed: ObservedRollout, resource: Resource, others: readonly (AnalysisRun | Experiment)[]): Write[] {
  const { revisions, rollout } = observed;
  const limits = rollout.spec.analysis;
  const beyond = (limit: number | undefined, matches: (phase?: string) => boolean): KubeObject[] =>
    others
      .filter((child) => matches(child.status?.phase))
      .sort((a, b) => byCreation(b, a))
      .slice(Math.max(limit ?? DEFAULT_HISTORY_LIMIT, 0));
  const expired = new Set([
    ...others.filter((child) => !revisions.some((revision) => revision.hash === hashOf(child))),
    ...beyond(limits?.successfulRunHistoryLimit, (phase) => phase === 'Successful'),
    ...beyond(limits?.unsuccessfulRunHistoryLimit, isBad),
  ]);

  return others.flatMap((child): Write[] => {
    const { name, uid, deletionTimestamp } = child.metadata;
    const common = { id: `tidy/${resource.plural}/${name}`, ...targetOf(resource, child), tolerate: [404] };
    if (deletionTimestamp !== undefined) return [];
    if (!isFinal(child.status?.phase) && child.spec.terminate !== true) {
      return [{ ...common, verb: 'patch', patch: { spec: { terminate: true } } }];
    }
    if (!expired.has(child) || hasService(child)) return [];
    return [{ ...common, verb: 'delete', preconditions: { uid }, propagation: 'Background' }];
  });
}

/** Cancels what is no longer current, and deletes what history does not keep. */
export function tidyChildren(observed: ObservedRollout, release: Release): Effects {
  const { analysisRuns, experiments } = observed.snapshot;
  // Blue-green keeps naming its runs after an abort or a promotion, but they decide nothing any more.
  const over = !isOnTrial(release);
  const named = Object.values(release.runs).map((run) => run?.name);
  const isCurrent = (run: AnalysisRun): boolean =>
    named.includes(run.metadata.name) && (!over || isFinal(run.status?.phase));
  const runs = analysisRuns.filter((run) => !isCurrent(run));
  const others = experiments.filter(({ metadata }) => metadata.name !== experimentOf(release));
  return { writes: [...tidy(observed, ANALYSIS_RUNS, runs), ...tidy(observed, EXPERIMENTS, others)] };
}
