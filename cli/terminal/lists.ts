// The tables of `list` and `history`.
import { describeRejection } from '../../controller/api/release/revision-record.ts';
import type { TimelineEntry } from '../../controller/api/release/timeline.ts';
import { parseDuration, parseTime } from '../../controller/api/time.ts';
import { formatAge } from '../../controller/pods/format-age.ts';
import { type ConfigChange, nameConfigChange } from '../view/config-changes.ts';
import type { ExperimentSummary } from '../view/experiment-view.ts';
import type { Change, HistoryEntry } from '../view/history.ts';
import type { RolloutSummary } from '../view/rollout-summary.ts';
import { printable } from './printable.ts';
import { renderTable } from './style.ts';
import { ageSince } from './tree.ts';

export const ROLLOUT_COLUMNS = 'NAME STRATEGY STATUS STEP SET-WEIGHT READY DESIRED UP-TO-DATE AVAILABLE'.split(' ');
export const EXPERIMENT_COLUMNS = 'NAME STATUS DURATION REMAINING AGE'.split(' ');

export function rolloutRow({
  name,
  strategy,
  status,
  underFreeze,
  step,
  setWeight,
  replicas,
}: RolloutSummary): string[] {
  const { ready, current, desired, updated, available } = replicas;
  const progress = step && `${step.index}/${step.count}`;
  const cells = [
    name,
    strategy,
    underFreeze ? `${status} (freeze)` : status,
    progress,
    setWeight,
    `${ready}/${current}`,
    desired,
    updated,
    available,
  ];
  return cells.map((cell) => String(cell ?? '-'));
}

export function experimentRow({ name, status, duration, endsAt, createdAt }: ExperimentSummary, now: number): string[] {
  const length = parseDuration(String(duration));
  const end = parseTime(endsAt);
  const remaining = end === undefined || end <= now ? undefined : formatAge(end - now);
  return [name, status, length === undefined ? duration : formatAge(length), remaining, ageSince(createdAt, now)].map(
    (cell) => String(cell ?? '-'),
  );
}

export function describeHistory(entries: readonly HistoryEntry[], now: number): string[] {
  const [header = '', ...lines] = renderTable([
    ['REVISION', 'REPLICASET', 'AGE', 'ROLE', 'IMAGES', 'CHANGE-CAUSE', 'OUTCOME'],
    ...entries.map(({ revision, replicaSet, createdAt, tags, containers, changeCause, outcome, rejection }) => [
      String(revision),
      replicaSet,
      ageSince(createdAt, now),
      tags.join(',') || '-',
      containers.map(({ image }) => image).join(','),
      changeCause ?? '-',
      rejection ? describeRejection(rejection) : (outcome ?? '-'),
    ]),
  ]);
  const details = entries.map(({ changes = [], configChanges = [] }) => [
    ...changes.map(describeChange),
    ...configChanges.map(describeConfigChange),
  ]);
  return [header, ...lines.flatMap((line, index) => [line, ...(details[index] ?? [])])];
}

export function describeTimeline(entries: readonly TimelineEntry[]): string[] {
  const inWords = (event: string): string => event.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  const rows = entries.map(({ at, revision, event, step, by, why }) =>
    [at, revision, inWords(event), step, by, why].map((cell) => String(cell ?? '-')),
  );
  return renderTable([['TIME', 'REVISION', 'EVENT', 'STEP', 'BY', 'WHY'], ...rows]);
}

const SIGNS = { added: '+', changed: '~', removed: '-' };

const describeConfigChange = (it: ConfigChange): string => printable(`  ${SIGNS[it.change]} ${nameConfigChange(it)}`);

function describeChange({ path, from, to }: Change): string {
  const [before, after] = [JSON.stringify(from), JSON.stringify(to)];
  if (from == null) return printable(`  + ${path}: ${after}`);
  return printable(to == null ? `  - ${path}: ${before}` : `  ~ ${path}: ${before} → ${after}`);
}
