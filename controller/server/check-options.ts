import { parseLabelSelector } from '../api/label-selector.ts';
import { addressRules } from '../clients/http/addresses.ts';
import { messageOf } from '../kube/errors.ts';
import type { ControllerOptions } from '../manager/options.ts';

/** Throws for flags that each parse, but whose values or combination cannot work. */
export function checkOptions(options: ControllerOptions): void {
  const { leaderElectionLeaseDuration: lease, leaderElectionRenewDeadline: renew } = options;
  const { leaderElectionRetryPeriod: retry, instanceId, selector = '', controllers = [] } = options;
  if (options.leaderElect && !(lease > renew && renew > retry && retry > 0)) {
    throw new Error(
      `the Lease needs lease-duration > renew-deadline > retry-period > 0, and has ${[lease, renew, retry].map((ms) => `${ms / 1000}s`).join(', ')}`,
    );
  }
  if (instanceId && !/^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i.test(instanceId)) {
    throw new Error(
      `--instance-id ${JSON.stringify(instanceId)} is not a label value: write up to 63 letters, digits, "-", "_" and "."`,
    );
  }
  const unknown = controllers.find((name) => name !== 'analysis');
  if (unknown !== undefined) {
    throw new Error(
      `--controllers ${JSON.stringify(unknown)} is not known: write "analysis", or leave the flag out to run all`,
    );
  }
  addressRules(options);
  try {
    parseLabelSelector(selector);
  } catch (error) {
    throw new Error(`--selector ${messageOf(error)}`, { cause: error });
  }
}
