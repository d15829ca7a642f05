import type { PodSecurityContext, PodSpec, SecurityContext } from '../../../api/types.ts';
import { HOST_NETWORK_IN_USER_NAMESPACE } from '../../../schema/feature-gates.ts';
import { isSet, type Checker } from './checker.ts';
import { innerPathFault } from './volumes.ts';

const LARGEST_ID = 2 ** 31 - 1;
const SYSCTL = /^[a-z0-9]([-_a-z0-9]*[a-z0-9])?$/;

function checkShared(context: PodSecurityContext | SecurityContext, at: Checker): void {
  at.at('runAsUser').range(context.runAsUser, 0, LARGEST_ID);
  at.at('runAsGroup').range(context.runAsGroup, 0, LARGEST_ID);
  for (const field of ['seccompProfile', 'appArmorProfile'] as const) {
    const { type, localhostProfile } = context[field] ?? {};
    const atProfile = at.at(field, 'localhostProfile');
    if (type !== 'Localhost') atProfile.forbid(localhostProfile, 'is allowed only with `type: Localhost`');
    else if (localhostProfile === undefined) atProfile.require(localhostProfile, 'name the profile on the node');
    else if (field === 'seccompProfile') atProfile.name(localhostProfile, 'path', innerPathFault);
  }
}

export function checkContainerSecurity(context: SecurityContext | undefined, at: Checker, pod: PodSpec): void {
  if (context === undefined) return;
  checkShared(context, at);
  const escalates = context.privileged === true || context.capabilities?.add?.includes('CAP_SYS_ADMIN') === true;
  if (escalates && context.allowPrivilegeEscalation === false) {
    at.at('allowPrivilegeEscalation').error('Conflict', 'cannot be false with `privileged` or CAP_SYS_ADMIN');
  }
  if (context.procMount === 'Unmasked' && pod.hostUsers !== false && !at.isBefore('1.33')) {
    at.at('procMount').error('Conflict', 'Unmasked needs a user namespace', 'add `hostUsers: false` to the pod');
  }
}

export function checkPodSecurity(pod: PodSpec, at: Checker): void {
  if (pod.shareProcessNamespace === true && pod.hostPID === true) {
    at.at('shareProcessNamespace').error('Conflict', 'cannot be true beside hostPID', 'keep only one');
  }
  for (const field of ['hostNetwork', 'hostPID', 'hostIPC'] as const) {
    if (pod.hostUsers !== false || pod[field] !== true || at.isBefore('1.33')) continue;
    if (field === 'hostNetwork' && !at.isBefore(HOST_NETWORK_IN_USER_NAMESPACE.since)) {
      at.at(field).needsGate(HOST_NETWORK_IN_USER_NAMESPACE, 'the host network with `hostUsers: false`');
    } else at.at(field).error('Conflict', 'cannot be true with `hostUsers: false`');
  }

  const context = pod.securityContext ?? {};
  const atContext = at.at('securityContext');
  checkShared(context, atContext);
  atContext.at('fsGroupChangePolicy').notBlank(context.fsGroupChangePolicy);
  atContext.at('fsGroup').range(context.fsGroup, 0, LARGEST_ID);
  atContext.at('supplementalGroups').each(context.supplementalGroups, (id, atId) => atId.range(id, 0, LARGEST_ID));
  const seen = new Set<string>();
  atContext.at('sysctls').each(context.sysctls, ({ name }, atSysctl) => {
    atSysctl.at('name').unique(name, seen, 'sysctl');
    atSysctl.at('name').name(name, 'sysctl name', (text) => {
      const valid = isSet(text) && text.length <= 253 && text.split(/[./]/).every((word) => SYSCTL.test(word));
      return valid ? undefined : 'write lower-case words between dots, such as net.core.somaxconn';
    });
  });
}
