// The Go types in which plugins receive Rollouts and AnalysisRuns, made from the schemas of the two kinds. gob matches
// fields by their Go names and skips those that it does not know, so a plugin built against an older API reads them too.
import { childSchema, type Schema } from '../../api/schema.ts';
import { definitionsOfAllReleases } from '../../schema/bundled-schemas.ts';
import { schemaOfObject } from '../../schema/object-structure.ts';
import { BOOL, field, type GoField, type GoType, INT, JSON_TEXT, STRING, TIME } from './gob-encoder.ts';

/** Go names that differ from their JSON names in capitals alone, beyond the first letter. */
const CAPITALS = new Map(
  `ALB ALBs APIGroup APIVersion ARN AWSElasticBlockStore CephFS ClientID CSI DNSConfig DNSPolicy FC FSGroup
  FSGroupChangePolicy FSType GCEPersistentDisk GMSACredentialSpec GMSACredentialSpecName GRPC HTTPGet HTTPHeaders IP IQN
  ISCSI ISCSIInterface JSONBody JSONPath NFS OAuth2 OS PDName RBD RoleARN SELinuxChangePolicy SELinuxOptions SkyWalking
  SMI SNIHosts SSLEnabled StorageOS TCPRoutes TCPSocket TLSRoutes TokenURL TTLSecondsAfterFinished TTLStrategy TTY UID
  URL WWIDs`
    .split(/\s+/)
    .map((name) => [name.toLowerCase(), name]),
);

const OTHER_NAMES: Readonly<Record<string, string>> = {
  'AzureDiskVolumeSource.diskURI': 'DataDiskURI',
  'DatadogMetric.apiVersion': 'ApiVersion',
  'GlusterfsVolumeSource.endpoints': 'EndpointsName',
  'ISCSIVolumeSource.chapAuthDiscovery': 'DiscoveryCHAPAuth',
  'ISCSIVolumeSource.chapAuthSession': 'SessionCHAPAuth',
  'PodSpec.serviceAccount': 'DeprecatedServiceAccount',
  'RBDVolumeSource.image': 'RBDImage',
  'RBDVolumeSource.monitors': 'CephMonitors',
  'RBDVolumeSource.pool': 'RBDPool',
  'RBDVolumeSource.user': 'RadosUser',
};

type Embedding = readonly [name: string, holds: (key: string) => boolean];
const TYPE_META: Embedding = ['TypeMeta', (key) => key === 'kind' || key === 'apiVersion'];
const REFERENCE: Embedding = ['LocalObjectReference', (key) => key === 'name'];

/** Structs that JSON flattens into their parent, and gob does not. */
const EMBEDDED: Readonly<Record<string, Embedding>> = {
  AnalysisRun: TYPE_META,
  BackgroundAnalysis: ['RolloutAnalysis', (key) => key !== 'startingStep'],
  ConfigMapEnvSource: REFERENCE,
  ConfigMapKeySelector: REFERENCE,
  ConfigMapProjection: REFERENCE,
  ConfigMapVolumeSource: REFERENCE,
  EphemeralContainer: ['EphemeralContainerCommon', (key) => key !== 'targetContainerName'],
  Probe: ['ProbeHandler', (key) => ['exec', 'grpc', 'httpGet', 'tcpSocket'].includes(key)],
  Rollout: TYPE_META,
  SecretEnvSource: REFERENCE,
  SecretKeySelector: REFERENCE,
  SecretProjection: REFERENCE,
  Volume: ['VolumeSource', (key) => key !== 'name'],
};

const INT_OR_STRING: GoType = {
  kind: 'struct',
  fields: [
    { name: 'Type', type: INT, read: (value) => Number(typeof value === 'string') },
    { name: 'IntVal', type: INT, read: (value) => typeof value === 'number' && value },
    { name: 'StrVal', type: STRING, read: (value) => typeof value === 'string' && value },
  ],
};

/** Its amount is in private fields, which gob cannot fill. */
const QUANTITY: GoType = {
  kind: 'struct',
  fields: [{ name: 'Format', type: STRING, read: (it) => (String(it).endsWith('i') ? 'BinarySI' : 'DecimalSI') }],
};

const DEFINITIONS = definitionsOfAllReleases();
const made = new Map<Schema, GoType>();

function goName(parent: string, key: string, schema: Schema): string {
  if (schema.$ref === 'ObjectMeta') return 'ObjectMeta';
  const capitalised = key.charAt(0).toUpperCase() + key.slice(1);
  return OTHER_NAMES[`${parent}.${key}`] ?? CAPITALS.get(key.toLowerCase()) ?? capitalised;
}

function structOf(name: string, properties: Readonly<Record<string, Schema>>): GoType {
  const fieldsWhere = (holds: (key: string) => boolean): GoField[] =>
    Object.entries(properties)
      .filter(([key]) => key !== 'managedFields' && holds(key))
      .map(([key, schema]) => field(goName(name, key, schema), typeOf(schema, key), key));
  const embedding = EMBEDDED[name];
  if (embedding === undefined) return { kind: 'struct', fields: fieldsWhere(() => true) };
  const [inner, holds] = embedding;
  const embedded: GoField = { name: inner, type: { kind: 'struct', fields: fieldsWhere(holds) }, read: (it) => it };
  return { kind: 'struct', fields: [embedded, ...fieldsWhere((key) => !holds(key))] };
}

function typeOf(written: Schema, key = ''): GoType {
  const schema = DEFINITIONS[written.$ref ?? ''] ?? written;
  const type = made.get(schema) ?? newType(schema, written.$ref ?? schema.title ?? '', key);
  made.set(schema, type);
  return type;
}

function newType(schema: Schema, name: string, key: string): GoType {
  const { type, format, items, additionalProperties: members, properties } = schema;
  if (format === 'quantity') return QUANTITY;
  if (format === 'date-time') return TIME;
  // Our CRD also allows an integer here, for kstatus.
  if (schema['x-kubernetes-int-or-string']) return key === 'observedGeneration' ? STRING : INT_OR_STRING;
  if (type === 'string') return STRING;
  if (type === 'boolean') return BOOL;
  if (type === 'integer') return INT;
  if (items !== undefined) return { kind: 'slice', of: typeOf(items) };
  if (typeof members === 'object') return { kind: 'map', of: typeOf(members) };
  if (schema['x-kubernetes-preserve-unknown-fields'] && properties === undefined) {
    return key === 'plugin' || key === 'plugins' ? { kind: 'map', of: JSON_TEXT } : JSON_TEXT;
  }
  return structOf(name, properties ?? {});
}

/** The type of a kind, or of the part at a path in it. Any number stands for a list's items. */
export function goTypeOf(kind: 'Rollout' | 'AnalysisRun', ...path: readonly (string | number)[]): GoType {
  const schema = path.reduce(childSchema, schemaOfObject({ kind }));
  if (schema === undefined) throw new Error(`${kind} has no ${path.join('.')}`);
  return typeOf(schema);
}
