// Follows the releases of all members of a group, for `status --group`.
import { EventEmitter, on } from 'node:events';
import { blamesRollback, waitsForGroup } from '../../controller/api/release/wording.ts';
import type { Client } from '../../controller/kube/client.ts';
import { type AwaitOptions, followRelease, type Outcome, type ReleaseReport } from './await-release.ts';
import type { FoundGroup } from './group.ts';

const waitsForOthers = ({ status, message }: ReleaseReport): boolean => waitsForGroup({ phase: status, message });

/** Nothing moves in this member until a person, or another member, does something. */
const standsStill = (report: ReleaseReport): boolean => report.outcome !== 'underWay' || waitsForOthers(report);

/** No member is on its way, and one is at a pause of its own. */
export function isGroupPaused(reports: readonly ReleaseReport[]): boolean {
  const paused = reports.filter(({ outcome }) => outcome !== 'healthy');
  return paused.every(({ status }) => status === 'Paused') && !paused.every(waitsForOthers);
}

/** A stopped member lags a moment behind the one that stopped it, whose own report says whether that is still aborted. */
function isAboutToStart({ stopped, message }: ReleaseReport, all: readonly ReleaseReport[]): boolean {
  return stopped === true && !(blamesRollback(message) && all.some((it) => it.rolledBack && it.outcome === 'healthy'));
}

/** A group awaits an approval only once one approval can be given for all, with no member still on its way to a pause. */
export function outcomeOfGroup(all: readonly ReleaseReport[]): Outcome {
  const reports = all.map((it): ReleaseReport => (isAboutToStart(it, all) ? { ...it, outcome: 'underWay' } : it));
  const has = (outcome: Outcome): boolean => reports.some((it) => it.outcome === outcome);
  const failure = (['degraded', 'superseded', 'atZero'] as const).find(has);
  if (failure !== undefined) return failure;
  if (has('awaitingApproval') && reports.every(standsStill)) return 'awaitingApproval';
  return reports.every(({ outcome }) => outcome === 'healthy') ? 'healthy' : 'underWay';
}

/** The latest report of every member, once each has one and then after each change. */
export async function* followGroup(
  client: Client,
  { namespace, members }: FoundGroup,
  options: AwaitOptions,
): AsyncGenerator<ReleaseReport[]> {
  const done = new AbortController();
  const signal = AbortSignal.any([done.signal, ...(options.signal ? [options.signal] : [])]);
  const changes = new EventEmitter();
  const latest = members.map((): ReleaseReport | undefined => undefined);
  const followers = members.map(async ({ metadata: { name } }, index) => {
    for await (const report of followRelease(client, { namespace, name }, { ...options, signal, followsOn: true })) {
      latest[index] = report;
      changes.emit('report');
    }
  });
  Promise.all(followers).then(
    () => changes.emit('end'),
    (error: unknown) => done.signal.aborted || changes.emit('error', error),
  );
  try {
    const reports = on(changes, 'report', { close: ['end'] });
    while ((await reports.next()).done !== true) {
      if (latest.every((it) => it !== undefined)) yield [...latest];
    }
  } finally {
    done.abort();
  }
}
