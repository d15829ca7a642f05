import type { Command } from 'commander';
import { followGroup, isGroupPaused, outcomeOfGroup } from '../../operations/await-group.ts';
import { type AwaitOptions, followRelease, type Outcome, type ReleaseReport } from '../../operations/await-release.ts';
import type { GroupChoice } from '../../operations/group.ts';
import type { Images } from '../../operations/set-image.ts';
import { type Format, printData, printNote, printOutcome, printWarning } from '../../terminal/output.ts';
import { withCluster } from '../common/session.ts';
import { timeoutSignal } from '../common/timeout.ts';

interface StatusFlags {
  readonly watch: boolean;
  readonly timeout?: number;
  readonly until: 'healthy' | 'paused' | 'approval';
  readonly image?: Images;
  readonly revision?: number;
  readonly detailedExitCode?: boolean;
  readonly output?: Format;
}

const DETAILED_CODES: Readonly<Record<Outcome, number>> = {
  healthy: 0,
  degraded: 2,
  timedOut: 3,
  awaitingApproval: 4,
  underWay: 5,
  atZero: 6,
  superseded: 7,
};

function endsWait(
  { outcome, status }: Pick<ReleaseReport, 'outcome' | 'status'>,
  until: StatusFlags['until'],
): boolean {
  if (until === 'paused' && status === 'Paused') return true;
  return outcome === 'awaitingApproval' ? until === 'approval' : outcome !== 'underWay';
}

function failureOf(
  outcome: Outcome,
  last: ReleaseReport | undefined,
  { watch, until }: StatusFlags,
): string | undefined {
  const { message = '', notBegun } = last ?? {};
  if (outcome === 'timedOut') return 'Rollout status watch exceeded timeout';
  if (outcome === 'degraded') return `The rollout is in a degraded state with message: ${message}`;
  if (outcome === 'superseded') return `The release was superseded: ${message}`;
  if (notBegun) return 'The release has not begun';
  return outcome === 'atZero' && watch && until !== 'paused'
    ? 'The release waits until replicas is above 0'
    : undefined;
}

function optionsOf({ watch, until, image, revision, timeout }: StatusFlags): AwaitOptions {
  return {
    awaited: image ? { images: image } : revision === undefined ? undefined : { revision },
    checksPods: until === 'approval',
    once: !watch,
    signal: timeoutSignal(timeout),
    onTrouble: printWarning,
  };
}

function printChange(
  report: ReleaseReport,
  last: ReleaseReport | undefined,
  { output }: StatusFlags,
  prefix = '',
): void {
  if (report.status === last?.status && report.message === last.message) return;
  const message = prefix + (report.message === undefined ? report.status : `${report.status} - ${report.message}`);
  if (output === undefined) printOutcome({ message });
  else printNote(message);
}

async function conclude(
  result: { outcome: Outcome },
  last: ReleaseReport | undefined,
  flags: StatusFlags,
): Promise<void> {
  if (flags.output !== undefined) await printData(result, flags.output);
  if (flags.detailedExitCode) process.exitCode = DETAILED_CODES[result.outcome];
  const failure = failureOf(result.outcome, last, flags);
  if (failure !== undefined) throw new Error(failure);
}

export async function runStatus(command: Command, name: string): Promise<void> {
  const flags = command.opts<StatusFlags>();
  const { watch, until } = flags;
  const options = optionsOf(flags);
  let last: ReleaseReport | undefined;
  const outcome = await withCluster(command, async ({ client, namespace }): Promise<Outcome> => {
    for await (const report of followRelease(client, { namespace, name }, options)) {
      printChange(report, last, flags);
      last = report;
      if (!watch || endsWait(report, until)) return report.outcome;
    }
    return 'timedOut';
  });

  const result = { name, ...last, outcome };
  await conclude(result, last, flags);
}

export async function runGroupStatus(command: Command, choice: GroupChoice): Promise<void> {
  const flags = command.opts<StatusFlags>();
  const { watch, until } = flags;
  const options = optionsOf(flags);
  const { findGroup } = await import('../../operations/group.ts');
  const result = await withCluster(command, async ({ client, namespace }) => {
    const group = await findGroup(client, namespace, choice);
    let members: ReleaseReport[] = [];
    for await (const reports of followGroup(client, group, options)) {
      reports.forEach((report, index) => printChange(report, members[index], flags, `${report.name}: `));
      members = reports;
      const outcome = outcomeOfGroup(reports);
      const status = isGroupPaused(reports) ? 'Paused' : '';
      if (!watch || endsWait({ outcome, status }, until)) return { group: group.name, outcome, members };
    }
    return { group: group.name, outcome: 'timedOut' as const, members };
  });
  // A member that was only stopped is not the cause.
  const failed = result.members.filter(({ outcome }) => outcome === result.outcome);
  const cause = failed.find(({ stopped }) => !stopped) ?? failed[0];
  await conclude(result, cause && { ...cause, message: `${cause.name}: ${cause.message}` }, flags);
}
