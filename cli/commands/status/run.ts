import type { Command } from 'commander';
import { followRelease, type Outcome, type ReleaseReport } from '../../operations/await-release.ts';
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

function endsWait({ outcome, status }: ReleaseReport, until: StatusFlags['until']): boolean {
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

export async function runStatus(command: Command, name: string): Promise<void> {
  const flags = command.opts<StatusFlags>();
  const { watch, until, image, revision, detailedExitCode, output } = flags;
  const options = {
    awaited: image ? { images: image } : revision === undefined ? undefined : { revision },
    checksPods: until === 'approval',
    once: !watch,
    signal: timeoutSignal(flags.timeout),
    onTrouble: printWarning,
  };

  let last: ReleaseReport | undefined;
  const outcome = await withCluster(command, async ({ client, namespace }): Promise<Outcome> => {
    for await (const report of followRelease(client, { namespace, name }, options)) {
      if (report.status !== last?.status || report.message !== last.message) {
        const message = report.message === undefined ? report.status : `${report.status} - ${report.message}`;
        if (output === undefined) printOutcome({ message });
        else printNote(message);
      }
      last = report;
      if (!watch || endsWait(report, until)) return report.outcome;
    }
    return 'timedOut';
  });

  if (output !== undefined) await printData({ name, ...last, outcome }, output);
  if (detailedExitCode) process.exitCode = DETAILED_CODES[outcome];
  const failure = failureOf(outcome, last, flags);
  if (failure !== undefined) throw new Error(failure);
}
