import type { Command } from 'commander';
import { waitsAtZero } from '../../../controller/api/release/wording.ts';
import type { Rollout } from '../../../controller/api/types.ts';
import { followObject } from '../../operations/follow.ts';
import { readWorkload, rolloutTarget } from '../../operations/read.ts';
import { printOutcome, printWarning } from '../../terminal/output.ts';
import { healthOf, type Health } from '../../view/rollout-health.ts';
import { withCluster } from '../shared/session.ts';
import { timeoutSignal } from '../shared/timeout.ts';

interface StatusFlags {
  readonly watch: boolean;
  readonly timeout?: number;
  readonly until: 'healthy' | 'paused' | 'approval';
  readonly detailedExitCode?: boolean;
}

const DETAILED_CODES = { healthy: 0, degraded: 2, timedOut: 3, awaitingApproval: 4, underWay: 5, atZero: 6 };

function endsWait({ status, message, awaitsApproval }: Health, until: StatusFlags['until']): boolean {
  if (status === 'Healthy' || status === 'Degraded' || waitsAtZero({ phase: status, message })) return true;
  return until === 'paused' ? status === 'Paused' : until === 'approval' && awaitsApproval;
}

function endingOf(health: Health | undefined): keyof typeof DETAILED_CODES {
  if (health === undefined) return 'timedOut';
  if (health.status === 'Healthy') return 'healthy';
  if (health.status === 'Degraded') return 'degraded';
  if (waitsAtZero({ phase: health.status, message: health.message })) return 'atZero';
  return health.awaitsApproval ? 'awaitingApproval' : 'underWay';
}

export async function runStatus(command: Command, name: string): Promise<void> {
  const { watch, timeout, until, detailedExitCode } = command.opts<StatusFlags>();
  let last: string | undefined;
  const print = (health: Health): Health => {
    const message = health.message === undefined ? health.status : `${health.status} - ${health.message}`;
    if (message !== last) printOutcome({ message });
    last = message;
    return health;
  };

  const health = await withCluster(command, async ({ client, namespace }) => {
    const target = rolloutTarget({ namespace, name });
    if (!watch) {
      const rollout = await client.get<Rollout>(target);
      return print(healthOf(rollout, await readWorkload(client, rollout)));
    }
    const options = { signal: timeoutSignal(timeout), onTrouble: printWarning };
    for await (const { object, related } of followObject<Rollout>(client, target, [], options)) {
      const now = print(healthOf(object, related.workload));
      if (endsWait(now, until)) return now;
    }
    return undefined;
  });

  const ending = endingOf(health);
  if (detailedExitCode) process.exitCode = DETAILED_CODES[ending];
  if (ending === 'timedOut') throw new Error('Rollout status watch exceeded timeout');
  if (ending === 'atZero' && watch && until !== 'paused')
    throw new Error('The release waits until replicas is above 0');
  if (ending === 'degraded')
    throw new Error(`The rollout is in a degraded state with message: ${health?.message ?? ''}`);
}
