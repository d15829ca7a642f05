import { parseQuantity } from '../../../api/quantity.ts';
import type { Container, DownwardAPIVolumeFile, KeyToPath, Volume, VolumeProjection } from '../../../api/types.ts';
import { dnsLabelFault, dnsSubdomainFault } from '../../../validation/names.ts';
import { isSet, type Checker } from './checker.ts';
import { checkFieldRef, checkResourceFieldRef, VOLUME_FIELDS } from './env.ts';
import { checkVolumeName, hasParentStep, type VolumesByName } from './volume-references.ts';

const ACCESS_MODES = ['ReadWriteOnce', 'ReadOnlyMany', 'ReadWriteMany', 'ReadWriteOncePod'];
const BIND_MOUNT_OPTIONS = ['noexec', 'nodev', 'nosuid'];

export function innerPathFault(path: string): string | undefined {
  return path.startsWith('/') || hasParentStep(path) ? "write a relative path without '..'" : undefined;
}

function filePathFault(path: string): string | undefined {
  return path === '' || path.startsWith('..')
    ? "write a file name that does not start with '..'"
    : innerPathFault(path);
}

function checkMode(mode: number | undefined, at: Checker, largest = 0o777): void {
  if (mode === undefined || (mode >= 0 && mode <= largest)) return;
  const hint = `write it in octal with a leading zero, from 0000 to 0${largest.toString(8)}`;
  at.error('OutOfRange', `${mode} is not a file mode`, hint);
}

function checkFiles(files: readonly (KeyToPath & DownwardAPIVolumeFile)[] | undefined, at: Checker): void {
  at.each(files, (file, atFile) => {
    atFile.at('path').name(file.path, 'path', filePathFault);
    if (file.key !== undefined) atFile.at('key').require(file.key);
    checkMode(file.mode, atFile.at('mode'));
  });
}

function checkDownwardFiles(files: readonly DownwardAPIVolumeFile[] | undefined, at: Checker): void {
  checkFiles(files, at);
  at.each(files, (file, atFile) => {
    atFile.exactlyOne(file, ['fieldRef', 'resourceFieldRef'], ['path', 'mode', 'user']);
    checkFieldRef(file.fieldRef, atFile.at('fieldRef'), VOLUME_FIELDS);
    checkResourceFieldRef(file.resourceFieldRef, atFile.at('resourceFieldRef'));
    if (file.resourceFieldRef)
      atFile.at('resourceFieldRef', 'containerName').require(file.resourceFieldRef.containerName);
  });
}

function checkProjection(source: VolumeProjection, at: Checker): void {
  if (Object.keys(source).length > 0) at.exactlyOne(source, at.fieldsOf('VolumeProjection'));
  for (const field of ['configMap', 'secret'] as const) {
    if (source[field] !== undefined) at.at(field, 'name').require(source[field].name);
    checkFiles(source[field]?.items, at.at(field, 'items'));
  }
  at.at('serviceAccountToken', 'path').name(source.serviceAccountToken?.path, 'path', (path) =>
    at.isBefore('1.30') && path !== '' ? undefined : filePathFault(path),
  );
  checkDownwardFiles(source.downwardAPI?.items, at.at('downwardAPI', 'items'));
  at.at('serviceAccountToken', 'expirationSeconds').range(source.serviceAccountToken?.expirationSeconds, 600, 2 ** 32);
}

function checkSource(volume: Volume, at: Checker): void {
  const { configMap, secret, persistentVolumeClaim, hostPath, emptyDir, ephemeral, nfs, csi } = volume;
  // With no source at all it becomes an emptyDir.
  if (Object.keys(volume).length > 1) {
    const sources = at.fieldsOf('Volume').filter((field) => field !== 'name');
    at.exactlyOne(volume, sources, ['name']);
  }
  if (configMap) at.at('configMap', 'name').require(configMap.name);
  if (secret) at.at('secret', 'secretName').require(secret.secretName);
  if (persistentVolumeClaim) at.at('persistentVolumeClaim', 'claimName').require(persistentVolumeClaim.claimName);
  if (hostPath) at.at('hostPath', 'path').require(hostPath.path);
  if (hasParentStep(hostPath?.path ?? '')) at.at('hostPath', 'path').error('InvalidPath', "must not contain '..'");
  if (nfs) at.at('nfs', 'server').require(nfs.server);
  at.at('csi', 'driver').name(csi?.driver, 'driver name', (name) => dnsSubdomainFault(name.toLowerCase()));
  if (csi?.nodePublishSecretRef) {
    at.at('csi', 'nodePublishSecretRef', 'name').name(csi.nodePublishSecretRef.name ?? '', 'name', dnsSubdomainFault);
  }
  if (nfs?.path?.startsWith('/') === false) at.at('nfs', 'path').error('InvalidPath', "must start with '/'");
  if ((parseQuantity(emptyDir?.sizeLimit)?.nanos ?? 0n) < 0n) {
    at.at('emptyDir', 'sizeLimit').error('OutOfRange', `${emptyDir?.sizeLimit} is negative`, 'write 0 or more');
  }
  if (!at.isBefore('1.37')) checkMode(emptyDir?.mode, at.at('emptyDir', 'mode'), 0o1777);
  if (volume.image && !at.isBefore('1.36')) at.at('image', 'reference').require(volume.image.reference);
  if (volume.gitRepo && !at.isBefore('1.36')) {
    const hint = 'clone into an emptyDir from an init container';
    at.at('gitRepo').warning('Unsupported', 'no node mounts this kind of volume from Kubernetes 1.36', hint);
  }
  if (ephemeral) at.at('ephemeral', 'volumeClaimTemplate').require(ephemeral.volumeClaimTemplate);
  const claim = ephemeral?.volumeClaimTemplate?.spec;
  if (claim) {
    const atClaim = at.at('ephemeral', 'volumeClaimTemplate', 'spec');
    atClaim.at('accessModes').require(claim.accessModes);
    atClaim.at('accessModes').each(claim.accessModes, (mode, here) => here.choice(mode, ACCESS_MODES));
    atClaim.at('storageClassName').name(claim.storageClassName || undefined, 'name', dnsSubdomainFault);
    atClaim.at('resources', 'requests', 'storage').require(claim.resources?.requests?.storage);
  }

  for (const field of ['configMap', 'secret', 'downwardAPI', 'projected'] as const) {
    checkMode(volume[field]?.defaultMode, at.at(field, 'defaultMode'));
  }
  checkFiles(configMap?.items, at.at('configMap', 'items'));
  checkFiles(secret?.items, at.at('secret', 'items'));
  checkDownwardFiles(volume.downwardAPI?.items, at.at('downwardAPI', 'items'));
  at.at('projected', 'sources').each(volume.projected?.sources, checkProjection);
}

export function checkVolumes(volumes: readonly Volume[] | undefined, at: Checker): VolumesByName {
  const names = new Set<string>();
  at.each(volumes, (volume, atVolume) => {
    atVolume.at('name').name(volume.name, 'volume name', dnsLabelFault);
    atVolume.at('name').unique(volume.name, names, 'volume name');
    checkSource(volume, atVolume);
  });
  return new Map(volumes?.map((volume) => [volume.name ?? '', volume]));
}

function checkBindOptions(options: readonly string[] | undefined, at: Checker, volume: Volume | undefined): void {
  if (at.isBefore('1.37')) return;
  if (volume?.image !== undefined) at.forbid(options, 'is not allowed for an image volume');
  const seen = new Set<string>();
  at.each(options, (option, atOption) => {
    atOption.choice(option, BIND_MOUNT_OPTIONS);
    atOption.unique(option, seen, 'option');
  });
}

export function checkMounts(container: Container, at: Checker, volumes: VolumesByName): void {
  const paths = new Set<string>();

  at.at('volumeMounts').each(container.volumeMounts, (mount, atMount) => {
    checkVolumeName(mount.name, atMount.at('name'), volumes);
    checkBindOptions(mount.bindMountOptions, atMount.at('bindMountOptions'), volumes.get(mount.name ?? ''));
    atMount.at('mountPath').require(mount.mountPath);
    atMount.at('mountPath').unique(mount.mountPath, paths, 'path');
    atMount.at('subPath').name(mount.subPath, 'sub-path', innerPathFault);
    atMount.at('subPathExpr').name(mount.subPathExpr, 'sub-path', innerPathFault);
    if (isSet(mount.subPath)) atMount.at('subPathExpr').forbid(mount.subPathExpr, 'cannot be set beside subPath');
    atMount.at('mountPropagation').notBlank(mount.mountPropagation);
    if (mount.mountPropagation === 'Bidirectional' && container.securityContext?.privileged !== true) {
      atMount.at('mountPropagation').error('Forbidden', 'Bidirectional is only for privileged containers');
    }
    if ((mount.recursiveReadOnly ?? 'Disabled') !== 'Disabled' && mount.readOnly !== true && !at.isBefore('1.31')) {
      atMount.at('recursiveReadOnly').error('Forbidden', 'is only for read-only mounts', 'add `readOnly: true`');
    }
  });
  at.at('volumeDevices').each(container.volumeDevices, (device, atDevice) => {
    checkVolumeName(device.name, atDevice.at('name'), volumes);
    const volume = volumes.get(device.name ?? '');
    if (volume !== undefined && volume.persistentVolumeClaim === undefined && volume.ephemeral === undefined) {
      atDevice.at('name').error('Conflict', 'a device needs a persistentVolumeClaim or an ephemeral volume');
    }
    atDevice.at('devicePath').require(device.devicePath);
    if (hasParentStep(device.devicePath ?? '')) atDevice.at('devicePath').error('InvalidPath', "must not contain '..'");
    atDevice.at('devicePath').unique(device.devicePath, paths, 'path');
  });
}
