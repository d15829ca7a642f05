// Who works on the Rollouts: nobody, another controller, or two at once.
import { managedFieldsOf } from '../../../../controller/api/objects.ts';
import { valueAt } from '../../../../controller/api/paths.ts';
import { type Facts, type Lease, need } from '../cluster/facts.ts';
import { type Finding, nameOf } from '../cluster/finding.ts';
import { describeInstallation, type Installation, isOutrider } from '../cluster/installations.ts';
import { shardOverlap } from './shards.ts';
import { kubectl } from './shell.ts';

/** Allows for a difference between the holder's clock and ours. */
const CLOCK_SLACK_MS = 30_000;

function isHeld({ spec }: Lease, now: number): boolean {
  const expiry = Date.parse(spec?.renewTime ?? '') + (spec?.leaseDurationSeconds ?? 0) * 1000;
  return Boolean(spec?.holderIdentity) && now < expiry + CLOCK_SLACK_MS;
}

/** Both programs name holders alike, but the API server records which one renewed. */
function isOurs(lease: Lease): boolean {
  return managedFieldsOf(lease).some(
    ({ manager, fieldsV1 }) => manager === 'outrider' && valueAt(fieldsV1, ['f:spec', 'f:renewTime']) !== undefined,
  );
}

const leaseOf = ({ lease }: Installation): string | undefined => lease && `${lease.namespace}/${lease.name}`;

function standingOf(
  facts: Facts,
  controller: Installation,
  held: readonly Lease[],
  all: readonly Installation[],
): Finding[] {
  const name = leaseOf(controller);
  if (name === undefined) return [];
  const about = { severity: 'problem', subject: describeInstallation(controller) } as const;
  const lease = held.find((it) => nameOf(it) === name);
  if (lease === undefined) {
    const message = `nobody holds its Lease ${name}, so its Rollouts stand still`;
    const commands = [kubectl(facts, 'logs', '-n', controller.namespace, `deployment/${controller.name}`)];
    return [{ ...about, code: 'NoLeader', message, remedy: 'See that its pods run, and read their log:', commands }];
  }
  if (isOurs(lease)) return [];
  const holders = all.filter((it) => !isOutrider(it) && it.replicas > 0 && it.namespace === lease.metadata.namespace);
  return [
    {
      ...about,
      code: 'LeaseHeldByOther',
      message: `it stands by, since another controller holds the Lease ${name}: ${lease.spec?.holderIdentity}`,
      remedy: 'To let Outrider take over, stop the other controller.',
      commands: holders.map((it) =>
        kubectl(facts, 'scale', '-n', it.namespace, `deployment/${it.name}`, '--replicas=0'),
      ),
    },
  ];
}

function areRivals(a: Installation, b: Installation): boolean {
  const overlap = a.watched === undefined || b.watched === undefined || a.watched === b.watched;
  const excluded = leaseOf(a) !== undefined && leaseOf(a) === leaseOf(b);
  return a.instanceId === b.instanceId && overlap && !excluded;
}

function rivalries(facts: Facts, running: readonly Installation[]): Finding[] {
  const pairs = running.flatMap((a, index) => running.slice(index + 1).map((b) => [a, b] as const));
  return pairs
    .filter(([a, b]) => (isOutrider(a) || isOutrider(b)) && areRivals(a, b))
    .flatMap(([a, b]) =>
      a.selector && b.selector && a.selector !== b.selector
        ? shardOverlap(facts, a, b)
        : {
            severity: 'problem',
            code: 'TwoControllers',
            message: `${describeInstallation(a)} and ${describeInstallation(b)} serve the same Rollouts and share no Lease, so both write to them`,
            remedy:
              "Stop one, give Outrider an instance id, or set its controller.leaseNamespace to the other's namespace.",
          },
    );
}

export function checkLease(facts: Facts): Finding[] {
  const all = need(facts.installations);
  const held = need(facts.leases).filter((lease) => isHeld(lease, facts.now));
  const ours = all.filter(isOutrider);
  const others = held.filter((lease) => !isOurs(lease) && !ours.some((it) => leaseOf(it) === nameOf(lease)));
  return [
    ...ours.flatMap((controller) => standingOf(facts, controller, held, all)),
    ...rivalries(
      facts,
      all.filter(({ replicas }) => replicas > 0),
    ),
    ...others.map((lease): Finding => ({
      severity: 'note',
      code: 'OtherController',
      subject: `Lease ${nameOf(lease)}`,
      message: `another controller holds it: ${lease.spec?.holderIdentity}`,
      remedy: `To replace that controller, give Outrider controller.leaseNamespace=${lease.metadata.namespace}.`,
    })),
  ];
}
