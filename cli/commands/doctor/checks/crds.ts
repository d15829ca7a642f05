// CRDs that are missing, stale or another project's, and what they would prune on this cluster.
import { ROLLOUTS } from '../../../../controller/api/resources.ts';
import { compareWithServed } from '../../../../controller/schema/crd-skew.ts';
import { KINDS } from '../../../../controller/schema/kinds/index.ts';
import { type Facts, need, type Objects, orNone } from '../cluster/facts.ts';
import { crdName, type Finding, listed } from '../cluster/finding.ts';
import { applyCrds } from './shell.ts';

const POD_FIELD = /^.*\.(template|job)\.spec\./;

/** Sidecar fields come first, because pods do not start without them. Then the outer fields, which are better known. */
const rank = (path: string): number => (path.endsWith('initContainers[].restartPolicy') ? 0 : path.length);

export function crdRemedy(facts: Objects): Pick<Finding, 'remedy' | 'commands'> {
  const kstatus = orNone(facts.installations).some(({ settings }) => settings.statusConvention === 'kstatus');
  return {
    remedy:
      "Upgrade Outrider's Helm release with installCRDs=true, or apply the CRDs. In a migration, swap the controller first.",
    commands: [applyCrds(facts, kstatus)],
  };
}

export function checkCrds(facts: Facts): Finding[] {
  return KINDS.flatMap(({ resource }): Finding[] => {
    const about = { subject: `CRD ${crdName(resource)}`, ...crdRemedy(facts) };
    const served = need(facts.served).get(resource.kind);
    if (served === undefined)
      return [{ ...about, severity: 'problem', code: 'CrdMissing', message: 'it is not installed' }];

    const { version, pruned, closed } = compareWithServed(resource, served, need(facts.podSchema));
    if (version !== undefined && pruned.length === 0 && !closed) return [];
    const podFields = pruned.filter((path) => POD_FIELD.test(path)).sort((a, b) => rank(a) - rank(b));
    const others = pruned.filter((path) => !POD_FIELD.test(path));
    const message = [
      version === undefined ? "it is not Outrider's" : `it is from Outrider ${version}`,
      podFields.length > 0 &&
        `it prunes pod fields that this cluster has: ${listed(podFields.map((path) => path.replace(POD_FIELD, '')))}`,
      others.length > 0 && `it prunes ${listed(others)}`,
      podFields.length === 0 && closed && 'it will prune the pod fields of newer Kubernetes releases',
    ];
    const harmful = podFields.length > 0 || (resource === ROLLOUTS && others.some((path) => path.startsWith('spec')));
    return [
      {
        ...about,
        severity: harmful ? 'problem' : 'warning',
        code: version === undefined ? 'CrdForeign' : 'CrdStale',
        message: message.filter(Boolean).join('; '),
        items: [...podFields, ...others],
      },
    ];
  });
}
