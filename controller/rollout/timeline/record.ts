// Stores the timeline with writes that are made anyway. Only filing a release that was superseded may cost its own.
import { jsonEqual } from '../../api/json.ts';
import { TIMELINE } from '../../api/keys.ts';
import { type LogLine, type Write } from '../../api/plan.ts';
import {
  entriesInStatus,
  filedEntries,
  formatEntries,
  readTimeline,
  TIMELINE_CONDITION,
  type TimelineEntry,
} from '../../api/release/timeline.ts';
import { REPLICA_SETS } from '../../api/resources.ts';
import { formatTime } from '../../api/time.ts';
import type { RolloutStatus } from '../../api/types.ts';
import { type ReplicaSetChange, replicaSetWriteId, STATUS_WRITE } from '../observe/effects.ts';
import type { ObservedRollout } from '../observe/observed-rollout.ts';
import type { Revision } from '../observe/revision.ts';
import type { ReleaseState } from '../release/state.ts';
import { withoutCondition, withStatement } from '../status/conditions.ts';
import { draftEntries } from './entries.ts';

export interface Recorded {
  readonly status: RolloutStatus;
  readonly changes: readonly ReplicaSetChange[];
  /** For when the status is stored. */
  readonly logs: readonly LogLine[];
  /** To follow the status, where that holds no timeline. */
  readonly writes?: readonly Write[];
}

const LONGEST_NAME = 256;
const LONGEST_WHY = 1000;

function newEntries(observed: ObservedRollout, state: ReleaseState, status: RolloutStatus): TimelineEntry[] {
  const { stored, revisions, current, now } = observed;
  let known: TimelineEntry[] | undefined;
  const timeline = (): TimelineEntry[] =>
    (known ??= readTimeline(
      stored,
      revisions.flatMap((it) => it.replicaSet ?? []),
    ));
  const drafts = draftEntries(observed, state, status, (...events) =>
    timeline().findLast((it) => events.includes(it.event)),
  );
  return drafts.map((draft, index) => ({
    sequence: (timeline().at(-1)?.sequence ?? 0) + index + 1,
    at: formatTime(now),
    revision: current.number,
    hash: current.hash,
    ...draft,
    by: draft.by?.slice(0, LONGEST_NAME),
    why: draft.why?.slice(0, LONGEST_WHY),
  }));
}

function unfiled({ hash, replicaSet }: Revision, entries: readonly TimelineEntry[]): TimelineEntry[] {
  const own = entries.filter((entry) => entry.hash === hash);
  const last = own.length === 0 ? 0 : (filedEntries(replicaSet).at(-1)?.sequence ?? 0);
  return own.filter(({ sequence }) => sequence > last);
}

function file(revision: Revision, entries: readonly TimelineEntry[]): ReplicaSetChange[] {
  const { name, replicaSet } = revision;
  const due = unfiled(revision, entries);
  if (due.length === 0) return [];
  return [{ name, annotations: { [TIMELINE]: formatEntries([...filedEntries(replicaSet), ...due]) } }];
}

/** A crash between the status and these writes loses the entries. */
function fileAtOnce(
  { rollout, revisions, creation, current }: ObservedRollout,
  entries: readonly TimelineEntry[],
): Write[] {
  return revisions
    .filter((revision) => revision.replicaSet !== undefined || (revision === current && creation !== undefined))
    .flatMap((revision) => file(revision, entries))
    .map(({ name, annotations }) => ({
      id: `timeline/${name}`,
      resource: REPLICA_SETS,
      namespace: rollout.metadata.namespace,
      name,
      verb: 'patch',
      patch: { metadata: { annotations } },
      after: [STATUS_WRITE, replicaSetWriteId(name)],
      tolerate: [404],
    }));
}

export function recordTimeline(observed: ObservedRollout, state: ReleaseState, status: RolloutStatus): Recorded {
  const { stored, revisions, current, now } = observed;
  const waiting = entriesInStatus(stored);
  const added = newEntries(observed, state, status);
  const all = [...waiting, ...added];

  // Only what status has stored may be filed. A promotion is stored first, so its entries can go with the same pass.
  const isPromoted = added.some(({ event }) => event === 'promoted');
  const changes = revisions.flatMap((revision) => {
    if (revision === current && isPromoted) return file(revision, all);
    return revision === current ? [] : file(revision, waiting);
  });
  const logs = added.map(({ event, sequence: _sequence, ...fields }) => ({
    message: `Revision ${fields.revision}: ${event}`,
    fields: { timeline: event, ...fields },
  }));
  if (!observed.settings.policy.statusExplains) {
    const conditions = withoutCondition(status.conditions ?? [], TIMELINE_CONDITION);
    return { status: { ...status, conditions }, changes: [], logs, writes: fileAtOnce(observed, all) };
  }
  // Dropping what has been filed is worth no write of its own.
  if (added.length === 0 && jsonEqual(stored, status)) return { status, changes, logs };

  const kept = revisions.flatMap((it) => unfiled(it, all)).sort((a, b) => a.sequence - b.sequence);
  const { conditions: others = [] } = status;
  const wanted = {
    type: TIMELINE_CONDITION,
    status: 'True',
    reason: 'Recorded',
    message: formatEntries(kept),
  } as const;
  const conditions =
    kept.length === 0 ? withoutCondition(others, TIMELINE_CONDITION) : withStatement(others, wanted, now);
  return { status: { ...status, conditions }, changes, logs };
}
