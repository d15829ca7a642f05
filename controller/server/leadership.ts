import { createHash, randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { parseLabelSelector } from '../api/label-selector.ts';
import { formatSelector } from '../api/selector.ts';
import { type Logger, worthLogging } from '../engine/log.ts';
import type { Client } from '../kube/client.ts';
import type { Clock } from '../kube/clock.ts';
import { messageOf } from '../kube/errors.ts';
import { Election } from '../kube/lease.ts';
import type { ControllerOptions } from '../manager/options.ts';

/** The name that Argo Rollouts uses, so that each controller excludes the other. */
const LEASE_NAME = 'argo-rollouts-controller-lock';

const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 10);

export function leaseName({ instanceId, selector }: Pick<ControllerOptions, 'instanceId' | 'selector'>): string {
  // A label value may hold capitals and "_", which a name may not.
  const instance =
    instanceId && (/^[a-z\d]+([.-][a-z\d]+|-+[a-z\d]+)*$/.test(instanceId) ? instanceId : digest(instanceId));
  const shard = selector && `shard-${digest(formatSelector(parseLabelSelector(selector)))}`;
  return [LEASE_NAME, instance, shard].filter(Boolean).join('-');
}

export function createElection(
  options: ControllerOptions,
  ownNamespace: string,
  client: Client,
  clock: Clock,
  log: Logger,
): Election {
  const namespace = options.leaderElectionNamespace || ownNamespace;
  const name = leaseName(options);
  const lease = `${namespace}/${name}`;
  const identity = `${hostname()}_${randomUUID()}`;
  log.info({ lease, identity }, 'Asking for the Lease');
  return new Election({
    client,
    clock,
    namespace,
    name,
    identity,
    leaseDurationMs: options.leaderElectionLeaseDuration,
    renewDeadlineMs: options.leaderElectionRenewDeadline,
    retryPeriodMs: options.leaderElectionRetryPeriod,
    onOtherLeader: (leader) => log.info({ lease, leader }, 'Standing by'),
    onError: (error, failures) =>
      worthLogging(failures) && log.warn({ lease, failures }, `Cannot reach the Lease: ${messageOf(error)}`),
  });
}
