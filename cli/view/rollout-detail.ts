// Everything on the dashboard's page of one Rollout.
import type { KubeObject } from '../../controller/api/objects.ts';
import { abortStands, readRelease } from '../../controller/api/release/read.ts';
import { readRevisionRecord } from '../../controller/api/release/revision-record.ts';
import type { TimelineEntry } from '../../controller/api/release/timeline.ts';
import type { CanaryStep, Pod, Rollout } from '../../controller/api/types.ts';
import type { ContainerSummary } from '../../controller/pods/pod-summary.ts';
import { summarizePod } from '../../controller/pods/summarize-pod.ts';
import { describeStep, maxWeightOf } from '../../controller/rollout/spec/steps.ts';
import type { AnalysisRunView, MetricView } from './analysis-run-view.ts';
import type { ExperimentSummary } from './experiment-view.ts';
import { afterUndo, lastGoodRevision, type AfterUndo } from './going-back.ts';
import { historyOf, timelineOf, type HistoryEntry } from './history.ts';
import { holdsOf } from './holds.ts';
import { plotOf, type Plot } from './plot.ts';
import type { Related } from './related.ts';
import type { ContainerView, PodView, ReplicaSetView } from './replica-set-view.ts';
import { invalidSpecOf, isPromoted, positionOf, type Position } from './rollout-health.ts';
import { rolloutRow, type RolloutRow } from './rollout-row.ts';
import { rolloutView, type RevisionView } from './rollout-view.ts';
import { trafficOf, type TrafficView } from './traffic.ts';

export interface KubeEvent extends KubeObject {
  readonly type?: string;
  readonly reason?: string;
  readonly message?: string;
  readonly count?: number;
  readonly lastTimestamp?: string;
  readonly involvedObject: { readonly uid?: string; readonly kind?: string; readonly name?: string };
}

export interface EventView {
  readonly id: string;
  readonly at: string;
  readonly warning: boolean;
  readonly reason?: string;
  readonly message?: string;
  readonly count: number;
  /** Absent for the Rollout's own. */
  readonly about?: string;
}

export interface PodDetail extends PodView {
  readonly containers: readonly ContainerSummary[];
}

export interface RunDetail extends AnalysisRunView {
  readonly metrics: readonly (MetricView & Plot)[];
}

export interface RevisionDetail
  extends
    Pick<HistoryEntry, 'revision' | 'changes' | 'configChanges' | 'changeCause'>,
    Pick<RevisionView, 'proven' | 'rejection'> {
  /** Absent without a ReplicaSet to return to. */
  readonly afterUndo?: AfterUndo;
  /** Known never to have been stable, so `rollback` refuses it. */
  readonly isUntried?: boolean;
  /** The revision that `changes` are against. */
  readonly previous?: number;
  readonly replicaSets: readonly (Omit<ReplicaSetView, 'pods'> & { readonly pods: readonly PodDetail[] })[];
  readonly experiments: readonly ExperimentSummary[];
  readonly runs: readonly RunDetail[];
}

/** What an action is tied to. */
export interface Seen extends Position {
  readonly uid: string;
  readonly revision: number;
  readonly invalidGeneration?: number;
}

export interface RolloutDetail extends RolloutRow {
  readonly seen: Seen;
  readonly updating: boolean;
  readonly aborted: boolean;
  readonly holds: readonly string[];
  readonly steps: readonly string[];
  readonly traffic: TrafficView;
  readonly containers: readonly ContainerView[];
  readonly revisions: readonly RevisionDetail[];
  readonly lastGoodRevision?: number;
  readonly timeline: readonly TimelineEntry[];
  readonly events: readonly EventView[];
}

const MOST_EVENTS = 50;
const MOST_ENTRIES = 100;

function stepLabel(step: CanaryStep, maxWeight: number): string {
  if (step.pause)
    return step.pause.duration == null
      ? 'Wait for approval'
      : `Pause ${step.pause.duration}${/\d$/.test(String(step.pause.duration)) ? 's' : ''}`;
  if (step.setWeight != null) return `Weight ${step.setWeight}${maxWeight === 100 ? '%' : ` of ${maxWeight}`}`;
  if (step.analysis) return `Analysis: ${(step.analysis.templates ?? []).map((it) => it.templateName).join(', ')}`;
  return step.experiment ? 'Experiment' : describeStep(step);
}

function revisionDetail(view: RevisionView, history: readonly HistoryEntry[], pods: Map<string, Pod>): RevisionDetail {
  const index = history.findIndex((entry) => entry.revision === view.revision);
  const podDetail = (pod: PodView): PodDetail => ({
    ...pod,
    containers: summarizePod(pods.get(pod.name) as Pod).containers,
  });
  return {
    revision: view.revision,
    proven: view.proven,
    rejection: view.rejection,
    previous: history[index - 1]?.revision,
    changes: history[index]?.changes,
    configChanges: history[index]?.configChanges,
    changeCause: history[index]?.changeCause,
    replicaSets: [...view.replicaSets, ...view.experiments.flatMap((it) => it.replicaSets)].map((it) => ({
      ...it,
      pods: it.pods.map(podDetail),
    })),
    experiments: view.experiments.map(({ name, status, message, endsAt }) => ({ name, status, message, endsAt })),
    runs: [...view.analysisRuns, ...view.experiments.flatMap((it) => it.analysisRuns)].map((run) => ({
      ...run,
      metrics: run.metrics.map((metric) => ({ ...metric, ...plotOf(metric) })),
    })),
  };
}

/** The Rollout's own, and the warnings about its parts. Newest first. */
function eventViews(rollout: Rollout, revisions: readonly RevisionDetail[], events: readonly KubeEvent[]): EventView[] {
  const parts = revisions.flatMap((it) => [
    ...it.replicaSets,
    ...it.replicaSets.flatMap(({ pods }) => pods),
    ...it.runs,
  ]);
  const names = new Set(parts.map((part) => part.name));
  const isOwn = (event: KubeEvent): boolean => event.involvedObject.uid === rollout.metadata.uid;
  return events
    .filter((event) => isOwn(event) || (event.type === 'Warning' && names.has(event.involvedObject.name ?? '')))
    .sort((a, b) => Number(b.metadata.resourceVersion) - Number(a.metadata.resourceVersion))
    .slice(0, MOST_EVENTS)
    .map((event) => ({
      id: event.metadata.name,
      at: event.lastTimestamp ?? event.metadata.creationTimestamp ?? '',
      warning: event.type === 'Warning',
      reason: event.reason,
      message: event.message,
      count: event.count ?? 1,
      about: isOwn(event) ? undefined : event.involvedObject.name,
    }));
}

export function rolloutDetail(
  rollout: Rollout,
  related: Related,
  events: readonly KubeEvent[],
  now: number,
): RolloutDetail {
  const { metadata, spec, status } = rollout;
  const { actualWeight, containers, revisions: views, images, ...summary } = rolloutView(rollout, related, now);
  const history = historyOf(rollout, related.replicaSets);
  const pods = new Map(related.pods.map((pod) => [pod.metadata.name, pod]));
  const revisions = views.map((view) => {
    const own = related.replicaSets.find((it) => it.metadata.name === view.replicaSets[0]?.name);
    return {
      ...revisionDetail(view, history, pods),
      isUntried: own && !view.proven && readRevisionRecord(own).isUntried,
      afterUndo: own && afterUndo(rollout, related.replicaSets, own, now),
    };
  });
  const canary = spec.strategy?.canary ?? {};
  const invalid = invalidSpecOf(rollout) !== undefined;
  const aborted = abortStands(readRelease(rollout));
  const row = rolloutRow(rollout, summary);
  const holds = invalid || aborted || row.stopped ? [] : holdsOf(rollout, related, now);
  // The status gives a pod a few seconds to recover. Someone who is about to approve is told at once.
  const held = holds.length > 0 && (row.standing === 'approval' || row.standing === 'paused');
  return {
    ...row,
    standing: held ? 'held' : row.standing,
    seen: {
      ...positionOf(rollout),
      uid: metadata.uid ?? '',
      revision: summary.revision ?? 0,
      invalidGeneration: invalid ? metadata.generation : undefined,
    },
    updating: Boolean(status?.stableRS) && !isPromoted(rollout),
    aborted,
    holds,
    steps: (canary.steps ?? []).map((step) => stepLabel(step, maxWeightOf(canary))),
    traffic: trafficOf(rollout, related.replicaSets),
    containers,
    revisions,
    lastGoodRevision: lastGoodRevision(rollout, related.replicaSets),
    timeline: timelineOf(rollout, related.replicaSets).slice(-MOST_ENTRIES),
    events: eventViews(rollout, revisions, events),
  };
}
