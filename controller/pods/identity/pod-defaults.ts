// What an API server fills in when it stores a ReplicaSet, by the type names of pod-fields.ts.
import type { JsonObject } from '../../api/json.ts';
import type { POD_FIELDS } from './pod-fields.ts';

type Defaults = (object: JsonObject) => JsonObject;

const constant =
  (values: JsonObject): Defaults =>
  () =>
    values;
const fileMode = constant({ defaultMode: 0o644 });

export const POD_DEFAULTS = {
  PodSpec: ({ serviceAccount }) => ({
    restartPolicy: 'Always',
    terminationGracePeriodSeconds: 30,
    dnsPolicy: 'ClusterFirst',
    serviceAccountName: serviceAccount || undefined,
    securityContext: {},
    schedulerName: 'default-scheduler',
  }),
  Container: ({ image }) => ({
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    imagePullPolicy: pullPolicyOf(image),
  }),
  ContainerPort: constant({ protocol: 'TCP' }),
  Probe: constant({ timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 }),
  HTTPGetAction: constant({ path: '/', scheme: 'HTTP' }),
  GRPCAction: constant({ service: '' }),
  ObjectFieldSelector: constant({ apiVersion: 'v1' }),
  FileKeySelector: constant({ optional: false }),
  Volume: (volume) =>
    Object.keys(volume).some((key) => key !== 'name' && volume[key] != null) ? {} : { emptyDir: {} },
  HostPathVolume: constant({ type: '' }),
  SecretVolume: fileMode,
  ConfigMapVolume: fileMode,
  DownwardAPIVolume: fileMode,
  ProjectedVolume: fileMode,
  ServiceAccountTokenProjection: constant({ expirationSeconds: 3600 }),
  PersistentVolumeClaimSpec: constant({ volumeMode: 'Filesystem' }),
  ImageVolume: ({ reference }) => ({ pullPolicy: pullPolicyOf(reference) }),
  ISCSIVolume: constant({ iscsiInterface: 'default' }),
  RBDVolume: constant({ pool: 'rbd', user: 'admin', keyring: '/etc/ceph/keyring' }),
  AzureDiskVolume: constant({ cachingMode: 'ReadWrite', fsType: 'ext4', readOnly: false, kind: 'Shared' }),
  ScaleIOVolume: constant({ storageMode: 'ThinProvisioned', fsType: 'xfs' }),
} satisfies Partial<Record<keyof typeof POD_FIELDS, Defaults>>;

/** `Always` for the tag `latest`, which a reference without tag or digest implies. A malformed one has no tag. */
function pullPolicyOf(reference: unknown): string {
  const lastPart = typeof reference === 'string' ? reference.slice(reference.lastIndexOf('/') + 1) : '';
  return /^[a-z0-9][a-z0-9._-]*(:latest(@.+)?)?$/.test(lastPart) ? 'Always' : 'IfNotPresent';
}
