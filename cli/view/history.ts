import { isJsonObject, jsonEqual, type JsonObject } from '../../controller/api/json.ts';
import { isControlledBy, type ReplicaSet } from '../../controller/api/objects.ts';
import { formatPath, type PathSegment } from '../../controller/api/problem.ts';
import { readRevisionRecord } from '../../controller/api/release/revision-record.ts';
import { readTimeline, type TimelineEntry } from '../../controller/api/release/timeline.ts';
import type { Rollout } from '../../controller/api/types.ts';
import { type ConfigChange, configChangesBetween } from './config-changes.ts';
import { containerViews, hashOf, type ContainerView } from './replica-set-view.ts';
import { standingOf, type RevisionStanding } from './revision-standing.ts';
import { authoredTemplate } from './revision-template.ts';
import { isPromoted, revisionOf } from './rollout-health.ts';
import { tagsOf } from './rollout-view.ts';

export interface Change {
  /** Within the pod template. An item of a list with names goes by its name. */
  readonly path: string;
  readonly from?: unknown;
  readonly to?: unknown;
}

export interface HistoryEntry extends RevisionStanding {
  readonly revision: number;
  readonly replicaSet: string;
  readonly createdAt?: string;
  readonly tags: readonly string[];
  readonly containers: readonly ContainerView[];
  /** Absent for a ReplicaSet that has no record. */
  readonly outcome?: 'releasing' | 'proven' | 'rejected' | 'superseded';
  readonly changeCause?: string;
  /** Against the entry before. Absent for the oldest. */
  readonly changes?: readonly Change[];
  /** Likewise, with versioned configuration. */
  readonly configChanges?: readonly ConfigChange[];
}

/** The Rollout's ReplicaSets, oldest revision first. */
export function byRevision(rollout: Rollout, replicaSets: readonly ReplicaSet[]): ReplicaSet[] {
  return replicaSets
    .filter((replicaSet) => isControlledBy(replicaSet, rollout) && revisionOf(replicaSet) !== undefined)
    .sort((a, b) => (revisionOf(a) ?? 0) - (revisionOf(b) ?? 0));
}

export function timelineOf(rollout: Rollout, replicaSets: readonly ReplicaSet[]): TimelineEntry[] {
  return readTimeline(rollout.status, byRevision(rollout, replicaSets));
}

function outcomeOf(rollout: Rollout, replicaSet: ReplicaSet): HistoryEntry['outcome'] {
  const { proven, rejection } = standingOf(rollout, replicaSet);
  if (rejection !== undefined) return 'rejected';
  if (hashOf(replicaSet) === rollout.status?.currentPodHash && !isPromoted(rollout)) return 'releasing';
  if (proven) return 'proven';
  return readRevisionRecord(replicaSet).isUntried ? 'superseded' : undefined;
}

export function historyOf(rollout: Rollout, replicaSets: readonly ReplicaSet[]): HistoryEntry[] {
  const ordered = byRevision(rollout, replicaSets);
  const templates = ordered.map((replicaSet) => authoredTemplate(replicaSet));
  return ordered.map((replicaSet, index) => ({
    revision: revisionOf(replicaSet) ?? 0,
    replicaSet: replicaSet.metadata.name,
    createdAt: replicaSet.metadata.creationTimestamp,
    tags: tagsOf(rollout, hashOf(replicaSet)),
    ...standingOf(rollout, replicaSet),
    outcome: outcomeOf(rollout, replicaSet),
    containers: containerViews(replicaSet.spec.template),
    changeCause: replicaSet.metadata.annotations?.['kubernetes.io/change-cause'],
    changes: index === 0 ? undefined : changesBetween(templates[index - 1], templates[index]),
    configChanges: configChangesBetween(ordered[index - 1], replicaSet),
  }));
}

export function changesBetween(from: unknown, to: unknown, path: readonly PathSegment[] = []): Change[] {
  if (jsonEqual(from ?? undefined, to ?? undefined)) return [];
  const [before, after] = [membersOf(from ?? emptyLike(to)), membersOf(to ?? emptyLike(from))];
  const wholeItem = (from == null || to == null) && isNamed(from ?? to);
  if (before === undefined || after === undefined || wholeItem) return [{ path: formatPath(path), from, to }];

  const keys = new Set([...before.keys(), ...after.keys()]);
  const changes = [...keys].flatMap((key) => changesBetween(before.get(key), after.get(key), [...path, key]));
  if (changes.length > 0) return changes;
  // The same members in another order, which matters for init containers and variables; or an empty object.
  const shown = (value: unknown): unknown => (Array.isArray(value) ? [...(membersOf(value)?.keys() ?? [])] : value);
  return [{ path: formatPath(path), from: shown(from), to: shown(to) }];
}

const emptyLike = (value: unknown): unknown => (Array.isArray(value) ? [] : {});

const isNamed = (value: unknown): value is JsonObject & { name: string } =>
  isJsonObject(value) && typeof value.name === 'string';

function membersOf(value: unknown): Map<string, unknown> | undefined {
  if (isJsonObject(value)) return new Map(Object.entries(value));
  if (!Array.isArray(value) || !value.every(isNamed)) return undefined;
  const byName = new Map(value.map((item) => [item.name, item]));
  return byName.size === value.length ? byName : undefined;
}
