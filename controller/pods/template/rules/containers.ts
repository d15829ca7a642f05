import type { Container, PodSpec } from '../../../api/types.ts';
import { dnsLabelFault, portNameFault } from '../../../validation/names.ts';
import type { Checker } from './checker.ts';
import { checkEnvironment } from './env.ts';
import { checkProbesAndHooks, forbidProbesAndHooks } from './probes.ts';
import { checkResources } from './resources.ts';
import { checkRestarts, forbidRestartOnResize } from './restarts.ts';
import { checkContainerSecurity } from './security.ts';
import type { VolumesByName } from './volume-references.ts';
import { checkMounts } from './volumes.ts';

export function checkContainers(pod: PodSpec, at: Checker, volumes: VolumesByName): void {
  const names = new Set<string>();
  const checkAny = (container: Container, here: Checker): void => {
    here.at('name').name(container.name, 'container name', dnsLabelFault);
    here.at('name').unique(container.name, names, 'container name');
    here.at('image').require(container.image);
    checkEnvironment(container, here, volumes);
    checkMounts(container, here, volumes);
    checkResources(container.resources, here.at('resources'));
    checkContainerSecurity(container.securityContext, here.at('securityContext'), pod);
  };

  const hostPorts = new Set<string>();
  at.at('containers').require(pod.containers, 'add at least one container');
  at.at('containers').each(pod.containers, (container, here) => {
    checkAny(container, here);
    checkPorts(container, here, pod, hostPorts);
    checkProbesAndHooks(container, here, pod.terminationGracePeriodSeconds);
    checkRestarts(container, here, 'containers');
  });

  at.at('initContainers').each(pod.initContainers, (container, here) => {
    checkAny(container, here);
    // Init containers run one after another, so they may share a host port.
    checkPorts(container, here, { hostNetwork: false }, new Set());
    checkRestarts(container, here, 'initContainers');
    if (container.restartPolicy === 'Always') checkProbesAndHooks(container, here, pod.terminationGracePeriodSeconds);
    else {
      forbidProbesAndHooks(container, here);
      forbidRestartOnResize(container, here);
    }
  });

  at.at('ephemeralContainers').forbid(
    pod.ephemeralContainers,
    'ephemeral containers are not allowed in a template',
    'add one to a running pod with `kubectl debug`, or use a sidecar',
  );
}

function checkPorts(container: Container, at: Checker, { hostNetwork }: PodSpec, hostPorts: Set<string>): void {
  const names = new Set<string>();
  at.at('ports').each(container.ports, ({ name, containerPort, hostPort, hostIP, protocol }, here) => {
    here.at('name').name(name || undefined, 'port name', portNameFault);
    here.at('name').unique(name, names, 'port name');
    here.at('containerPort').range(containerPort, 1, 65535);
    if (hostPort === undefined || hostPort === 0) return;
    here.at('hostPort').range(hostPort, 1, 65535);
    here.at('hostPort').unique(`${hostIP ?? ''}:${hostPort}/${protocol || 'TCP'}`, hostPorts, 'host port');
    if (hostNetwork === true && hostPort !== containerPort) {
      here.at('hostPort').error('Conflict', 'must equal containerPort with `hostNetwork: true`');
    }
  });
}
