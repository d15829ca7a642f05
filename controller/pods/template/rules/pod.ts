// The rules for a pod template that a schema cannot express. They follow the API server, and never refuse what it accepts.
import type { PodSpec, PodTemplateSpec } from '../../../api/types.ts';
import {
  annotationProblems,
  dnsLabelFault,
  dnsSubdomainFault,
  labelKeyFault,
  labelProblems,
} from '../../../validation/names.ts';
import type { Checker } from './checker.ts';
import { checkContainers } from './containers.ts';
import { checkScheduling } from './scheduling.ts';
import { checkPodSecurity } from './security.ts';
import { checkVolumes } from './volumes.ts';

export function checkTemplate({ metadata, spec }: PodTemplateSpec, at: Checker, owner: 'ReplicaSet' | 'Job'): void {
  at.add(labelProblems(metadata?.labels, [...at.path, 'metadata', 'labels']));
  at.add(annotationProblems(metadata?.annotations, [...at.path, 'metadata', 'annotations']));
  const atSpec = at.at('spec');
  atSpec.require(spec);
  if (spec === undefined) return;

  checkContainers(spec, atSpec, checkVolumes(spec.volumes, atSpec.at('volumes')));
  checkPodSecurity(spec, atSpec);
  checkScheduling(spec, atSpec);
  checkNames(spec, atSpec);
  checkHostnameOverride(spec, atSpec.at('hostnameOverride'));
  checkNetwork(spec, atSpec);

  const [atPolicy, atDeadline] = [atSpec.at('restartPolicy'), atSpec.at('activeDeadlineSeconds')];
  atPolicy.choice(spec.restartPolicy || undefined, owner === 'Job' ? ['Never', 'OnFailure'] : ['Always']);
  if (owner === 'Job') {
    atPolicy.require(spec.restartPolicy, 'write Never or OnFailure');
    atDeadline.range(spec.activeDeadlineSeconds, 1, 2 ** 31 - 1);
  } else {
    atDeadline.forbid(spec.activeDeadlineSeconds, 'is not allowed on pods that are kept running', 'remove it');
  }
}

function checkNames(pod: PodSpec, at: Checker): void {
  const account = pod.serviceAccountName ? 'serviceAccountName' : 'serviceAccount';
  for (const field of [account, 'nodeName', 'priorityClassName'] as const) {
    at.at(field).name(pod[field] || undefined, 'name', dnsSubdomainFault);
  }
  for (const field of ['hostname', 'subdomain'] as const) {
    at.at(field).name(pod[field] || undefined, 'host name', dnsLabelFault);
  }
  at.at('runtimeClassName').name(pod.runtimeClassName, 'name', dnsSubdomainFault);
  at.at('os', 'name').choice(pod.os?.name, ['linux', 'windows']);
  at.at('readinessGates').each(pod.readinessGates, ({ conditionType }, here) => {
    here.at('conditionType').name(conditionType, 'condition type', labelKeyFault);
  });
}

function checkHostnameOverride(pod: PodSpec, at: Checker): void {
  if (pod.hostnameOverride === undefined || at.isBefore('1.34')) return;
  at.name(pod.hostnameOverride, 'host name', (name) =>
    name.length > 64 ? 'use at most 64 characters' : dnsSubdomainFault(name),
  );
  for (const field of ['hostNetwork', 'setHostnameAsFQDN'] as const) {
    if (pod[field] === true) at.error('Conflict', `cannot be set with \`${field}: true\``, 'keep only one');
  }
}

function addressFault(text: string): string | undefined {
  const isV4 = /^\d+(\.\d+){3}$/.test(text) && text.split('.').every((part) => Number(part) <= 255);
  const isV6 = /^[\da-f:.]+$/i.test(text) && URL.canParse(`http://[${text}]`);
  return isV4 || isV6 ? undefined : 'write an address such as 10.0.0.1 or fd00::1';
}

/** Programs disagree on which address these forms mean, so Kubernetes refuses them from 1.36. */
function ambiguousAddressFault(text: string): string | undefined {
  if (!text.includes(':')) return /(^|\.)0\d/.test(text) ? 'from Kubernetes 1.36, write no leading zeros' : undefined;
  const mapsV4 = /^\[::ffff:[\da-f]+:[\da-f]+\]$/.test(new URL(`http://[${text}]`).hostname);
  return mapsV4 ? 'from Kubernetes 1.36, write an IPv4 address without ::ffff:' : undefined;
}

function checkAddress(address: string, at: Checker): void {
  at.name(
    address,
    'IP address',
    (text) => addressFault(text) ?? (at.isBefore('1.36') ? undefined : ambiguousAddressFault(text)),
  );
}

function checkNetwork({ dnsPolicy, dnsConfig, hostAliases }: PodSpec, at: Checker): void {
  const atServers = at.at('dnsConfig', 'nameservers');
  if (dnsPolicy === 'None') atServers.require(dnsConfig?.nameservers, '`dnsPolicy: None` needs a name server');
  atServers.atMost(dnsConfig?.nameservers, 3, 'name servers');
  atServers.each(dnsConfig?.nameservers, checkAddress);
  at.at('dnsConfig', 'searches').each(dnsConfig?.searches, (domain, here) => {
    // Newer releases also take underscores and a lone dot.
    if (domain === '.' && !at.isBefore('1.33')) return;
    const plain = (text: string): string => (at.isBefore('1.33') ? text : text.replaceAll('_', 'a')).replace(/\.$/, '');
    here.name(domain, 'domain', (text) => dnsSubdomainFault(plain(text)));
  });
  at.at('dnsConfig', 'options').each(dnsConfig?.options, ({ name }, here) => here.at('name').require(name));

  at.at('hostAliases').each(hostAliases, ({ ip = '', hostnames }, here) => {
    checkAddress(ip, here.at('ip'));
    here.at('hostnames').each(hostnames, (name, atName) => atName.name(name, 'host name', dnsSubdomainFault));
  });
}
