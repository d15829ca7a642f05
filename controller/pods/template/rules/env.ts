import type {
  Container,
  EnvVarSource,
  FileKeySelector,
  ObjectFieldSelector,
  ResourceFieldSelector,
} from '../../../api/types.ts';
import { dnsSubdomainFault, labelKeyFault } from '../../../validation/names.ts';
import { isSet, type Checker } from './checker.ts';
import { checkVolumeName, hasParentStep, type VolumesByName } from './volume-references.ts';

const METADATA_FIELDS = ['metadata.name', 'metadata.namespace', 'metadata.uid'];
const ENV_FIELDS = [
  ...METADATA_FIELDS,
  'spec.nodeName',
  'spec.serviceAccountName',
  'status.hostIP',
  'status.hostIPs',
  'status.podIP',
  'status.podIPs',
];
export const VOLUME_FIELDS = [...METADATA_FIELDS, 'metadata.labels', 'metadata.annotations'];
const RESOURCE_FIELDS = ['limits', 'requests'].flatMap((side) =>
  ['cpu', 'memory', 'ephemeral-storage'].map((resource) => `${side}.${resource}`),
);

export function checkEnvironment({ env, envFrom }: Container, at: Checker, volumes: VolumesByName): void {
  const nameFault = at.isBefore('1.32') ? strictNameFault : relaxedNameFault;
  at.at('env').each(env, ({ name, value, valueFrom }, atVariable) => {
    atVariable.at('name').name(name, 'variable name', nameFault);
    if (valueFrom === undefined) return;
    if (isSet(value)) atVariable.at('valueFrom').error('Conflict', 'cannot be set beside value', 'keep only one');
    checkSource(valueFrom, atVariable.at('valueFrom'));
    checkFileKeyRef(valueFrom.fileKeyRef, atVariable.at('valueFrom', 'fileKeyRef'), volumes);
  });
  at.at('envFrom').each(envFrom, (source, atSource) => {
    atSource.exactlyOne(source, ['configMapRef', 'secretRef'], ['prefix']);
    atSource.at('prefix').name(source.prefix || undefined, 'variable prefix', nameFault);
    for (const field of ['configMapRef', 'secretRef'] as const) {
      // A trailing dash passes here, as it does for a generated name.
      const name = source[field] && (source[field].name ?? '').replace(/(?<=.)-$/, 'a');
      atSource.at(field, 'name').name(name, 'name', dnsSubdomainFault);
    }
  });
}

function checkSource(source: EnvVarSource, at: Checker): void {
  at.exactlyOne(source, at.fieldsOf('EnvVarSource'));
  // `spec.host` is an old name for `spec.nodeName`.
  if (source.fieldRef?.fieldPath !== 'spec.host') checkFieldRef(source.fieldRef, at.at('fieldRef'), ENV_FIELDS);
  checkResourceFieldRef(source.resourceFieldRef, at.at('resourceFieldRef'));
  for (const field of ['configMapKeyRef', 'secretKeyRef'] as const) {
    const reference = source[field];
    if (reference === undefined) continue;
    at.at(field, 'name').name(reference.name ?? '', 'name', dnsSubdomainFault);
    at.at(field, 'key').name(reference.key, 'key', dataKeyFault);
  }
}

function checkFileKeyRef(selector: FileKeySelector | undefined, at: Checker, volumes: VolumesByName): void {
  if (selector === undefined || at.isBefore('1.34')) return;
  const { key, path, volumeName } = selector;
  at.at('key').name(key, 'variable name', relaxedNameFault);
  at.at('path').require(path);
  if (hasParentStep(path ?? '')) at.at('path').error('InvalidPath', "must not contain '..'");
  checkVolumeName(volumeName, at.at('volumeName'), volumes);
  const volume = volumes.get(volumeName ?? '');
  // A volume with nothing but a name is an emptyDir too.
  if (volume !== undefined && volume.emptyDir === undefined && Object.keys(volume).length > 1) {
    at.at('volumeName').error('Conflict', 'must name an emptyDir volume');
  }
}

export function checkFieldRef(
  selector: ObjectFieldSelector | undefined,
  at: Checker,
  allowed: readonly string[],
): void {
  const key = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(selector?.fieldPath ?? '');
  at.at('apiVersion').choice(selector?.apiVersion || undefined, ['v1']);
  if (key === null) at.at('fieldPath').choice(selector?.fieldPath, allowed);
  else at.at('fieldPath').name(key[1] === 'labels' ? key[2] : key[2]?.toLowerCase(), 'key', labelKeyFault);
}

export function checkResourceFieldRef(selector: ResourceFieldSelector | undefined, at: Checker): void {
  if (/^(limits|requests)\.hugepages-/.test(selector?.resource ?? '')) return;
  at.at('resource').choice(selector?.resource, RESOURCE_FIELDS);
}

function dataKeyFault(text: string): string | undefined {
  return /^(?!\.$|\.\.)[-._a-zA-Z0-9]{1,253}$/.test(text) ? undefined : "use letters, digits, '-', '_' or '.'";
}

function relaxedNameFault(text: string): string | undefined {
  return /^[ -<>-~]+$/.test(text) ? undefined : "use printable ASCII characters other than '='";
}

function strictNameFault(text: string): string | undefined {
  if (/^(?!\.$|\.\.)[-._a-zA-Z][-._a-zA-Z0-9]*$/.test(text)) return undefined;
  return (
    relaxedNameFault(text) ??
    "needs Kubernetes 1.32; before it, use letters, digits, '-', '_' or '.', and no digit first"
  );
}
