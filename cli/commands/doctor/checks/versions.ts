// Skew between this program, the controllers and the CRDs.
import { VERSION } from '../../../../controller/api/version.ts';
import { compareWithServed } from '../../../../controller/schema/crd-skew.ts';
import { KINDS } from '../../../../controller/schema/kinds/index.ts';
import { type Facts, need } from '../cluster/facts.ts';
import { type Finding, unchecked } from '../cluster/finding.ts';
import { describeInstallation, isOutrider } from '../cluster/installations.ts';

const isOlder = (a: string, b: string): boolean => a.localeCompare(b, 'en', { numeric: true }) < 0;

export function checkVersions(facts: Facts): Finding[] {
  const crdVersions = new Set(
    KINDS.flatMap(({ resource }) => {
      const served = need(facts.served).get(resource.kind);
      return (served && compareWithServed(resource, served).version) ?? [];
    }),
  );
  const controllers = need(facts.installations).filter(isOutrider);
  const findings = controllers.flatMap((controller): Finding[] => {
    const { version } = controller;
    const subject = describeInstallation(controller);
    if (version === undefined) {
      return [{ ...unchecked('its version cannot be told', subject), remedy: 'Tag its image with the version.' }];
    }
    return [...crdVersions]
      .filter((it) => it !== version)
      .map((crds) => ({
        severity: isOlder(crds, version) ? 'problem' : 'warning',
        code: 'ControllerSkew',
        subject,
        message: `it is version ${version}, and the CRDs are from ${crds}`,
        remedy: isOlder(crds, version)
          ? `Upgrade its Helm release with installCRDs=true, or apply what outrider crds prints in version ${version}.`
          : 'Upgrade the controller. Leave the CRDs as they are: older ones may prune.',
      }));
  });

  const others = new Set([...crdVersions, ...controllers.flatMap(({ version }) => version ?? [])]);
  others.delete(VERSION);
  if (others.size > 0) {
    const message = `this program is version ${VERSION}, and the cluster has ${[...others].join(' and ')}`;
    const remedy = 'Use the same version as the controller: the checks go by the rules and the CRDs of this one.';
    findings.push({ severity: 'warning', code: 'CliSkew', message, remedy });
  }
  return findings;
}
