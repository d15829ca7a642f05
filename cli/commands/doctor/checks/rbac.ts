// Rights that a controller's service account lacks.
import { type Facts, type Grants, need } from '../cluster/facts.ts';
import { type Finding, unchecked } from '../cluster/finding.ts';
import { describeInstallation } from '../cluster/installations.ts';
import type { Permission } from '../cluster/permissions.ts';
import { kubectl } from './shell.ts';

/** As `kubectl create role` takes it: `rollouts.argoproj.io/status`. */
function resourceOf({ group, resource }: Permission): string {
  return group === '' ? resource : resource.replace(/^[^/]+/, `$&.${group}`);
}

function findingsOf(facts: Facts, { installation, denied }: Grants): Finding[] {
  const subject = describeInstallation(installation);
  if (!denied.ok) return [unchecked(denied.why, subject)];
  const account = `${installation.namespace}:${installation.serviceAccount}`;
  return [...new Set(denied.value.map(resourceOf))].map((resource) => {
    const permissions = denied.value.filter((it) => resourceOf(it) === resource);
    const verbs = permissions.map(({ verb }) => verb);
    const namespace = permissions[0]?.namespace;
    const [role, ...where] = namespace === undefined ? ['clusterrole'] : ['role', '-n', namespace];
    const name = `${account}:${resource.replace('/', '-')}:${verbs.join('-')}`;
    return {
      severity: 'problem',
      code: 'PermissionMissing',
      subject,
      message: `service account ${account} may not ${verbs.join(', ')} ${resource} in ${namespace ?? 'all namespaces'}`,
      items: verbs.map((verb) => `${verb} ${resource}`),
      remedy: "Upgrade its Helm release, with a router's entry under providerRBAC turned on, or grant the right:",
      commands: [
        kubectl(facts, 'create', role, name, ...where, `--verb=${verbs.join(',')}`, `--resource=${resource}`),
        kubectl(facts, 'create', `${role}binding`, name, ...where, `--${role}=${name}`, `--serviceaccount=${account}`),
      ],
    };
  });
}

export function checkRbac(facts: Facts): Finding[] {
  need(facts.installations);
  const findings = facts.grants.flatMap((grants) => findingsOf(facts, grants));
  if (!facts.rollouts.ok) findings.push(unchecked(`the rights over routers: ${facts.rollouts.why}`));
  if (facts.grants.length > 0) return findings;
  const remedy = 'Run this again once Outrider is installed.';
  return [{ ...unchecked('no Deployment runs Outrider, so there is no service account to review'), remedy }];
}
