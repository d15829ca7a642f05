// What an API server drops or refuses in a pod or Job while a feature gate is off. OpenAPI lists it regardless.
import type { Path } from '../api/paths.ts';
import { BUNDLED_SCHEMAS } from './bundled-schemas.ts';
import { compareMinors } from './pod-schema.ts';

interface FeatureGate {
  readonly name: string;
  /** The first minor that has it on by default, where that is after 1.29. `never` if no bundled one has. */
  readonly onFrom?: string;
  /** The server writes this instead of removing the field. */
  readonly resetTo?: string;
}

/** A gate for a value or a combination of fields. While it is off, the server refuses the template. */
export interface ValidationGate extends FeatureGate {
  /** The first minor that has the gate. */
  readonly since: string;
}

export const HOST_NETWORK_IN_USER_NAMESPACE: ValidationGate = {
  name: 'UserNamespacesHostNetworkSupport',
  since: '1.35',
  onFrom: 'never',
};
export const RESTART_ALL_CONTAINERS: ValidationGate = {
  name: 'RestartAllContainersOnContainerExits',
  since: '1.35',
  onFrom: '1.36',
};
export const TOLERATION_COMPARISONS: ValidationGate = {
  name: 'TaintTolerationComparisonOperators',
  since: '1.35',
  onFrom: 'never',
};

const APP_ARMOR = { name: 'AppArmorFields' };
const AFFINITY_KEYS = { name: 'MatchLabelKeysInPodAffinity', onFrom: '1.31' };
const CLAIMS = { name: 'DynamicResourceAllocation', onFrom: '1.34' };
const FILE_OWNERS = { name: 'AtomicWriteVolumeUserFields', onFrom: 'never' };
const NODE_INCLUSION = { name: 'NodeInclusionPolicyInPodTopologySpread' };
const PER_INDEX = { name: 'JobBackoffLimitPerIndex' };
const POD_GROUPS = { name: 'GenericWorkload', onFrom: 'never' };
const RESTART_RULES = { name: 'ContainerRestartRules', onFrom: '1.35' };

/** The fields that the server drops, by type and name. What is inside such a field needs no entry of its own. */
const GATES: Readonly<Record<string, FeatureGate>> = {
  'ClusterTrustBundleProjection.user': FILE_OWNERS,
  'ConfigMapVolumeSource.defaultUser': FILE_OWNERS,
  'Container.resizePolicy': { name: 'InPlacePodVerticalScaling', onFrom: '1.33' },
  'Container.restartPolicy': RESTART_RULES,
  'Container.restartPolicyRules': RESTART_RULES,
  'DownwardAPIVolumeFile.user': FILE_OWNERS,
  'DownwardAPIVolumeSource.defaultUser': FILE_OWNERS,
  'EmptyDirVolumeSource.mode': { name: 'EmptyDirVolumeMode', onFrom: 'never' },
  'EnvVarSource.fileKeyRef': { name: 'EnvFiles', onFrom: '1.35' },
  'GRPCAction.mode': { name: 'GRPCContainerProbeTLS', onFrom: 'never' },
  'HTTPGetAction.protocol': { name: 'H2CContainerProbe', onFrom: 'never' },
  'JobSpec.backoffLimitPerIndex': PER_INDEX,
  'JobSpec.managedBy': { name: 'JobManagedBy', onFrom: '1.32' },
  'JobSpec.maxFailedIndexes': PER_INDEX,
  'JobSpec.podFailurePolicy': { name: 'JobPodFailurePolicy' },
  'JobSpec.podReplacementPolicy': { name: 'JobPodReplacementPolicy' },
  'JobSpec.scheduling': { name: 'WorkloadWithJob', onFrom: 'never' },
  'JobSpec.successPolicy': { name: 'JobSuccessPolicy', onFrom: '1.31' },
  'KeyToPath.user': FILE_OWNERS,
  'Lifecycle.stopSignal': { name: 'ContainerStopSignals', onFrom: 'never' },
  'LifecycleHandler.sleep': { name: 'PodLifecycleSleepAction', onFrom: '1.30' },
  'PodAffinityTerm.matchLabelKeys': AFFINITY_KEYS,
  'PodAffinityTerm.mismatchLabelKeys': AFFINITY_KEYS,
  'PodCertificateProjection.user': FILE_OWNERS,
  'PodSecurityContext.appArmorProfile': APP_ARMOR,
  'PodSecurityContext.seLinuxChangePolicy': { name: 'SELinuxChangePolicy', onFrom: '1.33' },
  'PodSecurityContext.supplementalGroupsPolicy': { name: 'SupplementalGroupsPolicy', onFrom: '1.33' },
  'PodSpec.evictionResponders': { name: 'EvictionRequestAPI', onFrom: 'never' },
  'PodSpec.hostUsers': { name: 'UserNamespacesSupport', onFrom: '1.33' },
  'PodSpec.hostnameOverride': { name: 'HostnameOverride', onFrom: '1.35' },
  'PodSpec.resourceClaims': CLAIMS,
  'PodSpec.resources': { name: 'PodLevelResources', onFrom: '1.34' },
  'PodSpec.schedulingGates': { name: 'PodSchedulingReadiness' },
  'PodSpec.schedulingGroup': POD_GROUPS,
  'PodSpec.workloadRef': POD_GROUPS,
  'ProjectedVolumeSource.defaultUser': FILE_OWNERS,
  'ResourceRequirements.claims': CLAIMS,
  'SecretVolumeSource.defaultUser': FILE_OWNERS,
  'SecurityContext.appArmorProfile': APP_ARMOR,
  'SecurityContext.procMount': { name: 'ProcMountType', onFrom: '1.33', resetTo: 'Default' },
  'ServiceAccountTokenProjection.user': FILE_OWNERS,
  'TopologySpreadConstraint.matchLabelKeys': { name: 'MatchLabelKeysInPodTopologySpread' },
  'TopologySpreadConstraint.minDomains': { name: 'MinDomainsInPodTopologySpread' },
  'TopologySpreadConstraint.nodeAffinityPolicy': NODE_INCLUSION,
  'TopologySpreadConstraint.nodeTaintsPolicy': NODE_INCLUSION,
  'Volume.image': { name: 'ImageVolume', onFrom: '1.35' },
  'VolumeMount.bindMountOptions': { name: 'VolumeBindMountOptions', onFrom: 'never' },
  'VolumeMount.recursiveReadOnly': { name: 'RecursiveReadOnlyMounts', onFrom: '1.31' },
  'VolumeProjection.clusterTrustBundle': { name: 'ClusterTrustBundleProjection', onFrom: '1.37' },
  'VolumeProjection.podCertificate': { name: 'PodCertificateRequest', onFrom: '1.37' },
};

/** The newest minor whose gates are in the table above. */
const GATES_KNOWN_UP_TO = '1.37';

/** False for a release that the table does not cover, since nothing is known of it. */
export function isOffByDefault({ onFrom }: FeatureGate, kubernetes: string | undefined): boolean {
  if (onFrom === undefined || kubernetes === undefined) return false;
  if (compareMinors(kubernetes, GATES_KNOWN_UP_TO) > 0) return false;
  return onFrom === 'never' || compareMinors(kubernetes, onFrom) < 0;
}

export function howToEnable({ name, onFrom }: FeatureGate): string {
  return `needs the feature gate ${name}${onFrom === 'never' ? '' : `, or Kubernetes ${onFrom}`}`;
}

/** The gate of the field at the end of the path, which belongs to the named definition. */
export function gateOf(definition: string | undefined, path: Path, value: unknown): FeatureGate | undefined {
  const field = `${definition}.${path.at(-1)}`;
  const makesSidecar = field === 'Container.restartPolicy' && path.at(-3) === 'initContainers' && value === 'Always';
  if (makesSidecar) return { name: 'SidecarContainers' };
  return GATES[field];
}

/** A field that came after the table may well have a gate, so it is treated as if it had. */
export function isNewerThanGates(definition: string | undefined, field: string): boolean {
  const tabled = BUNDLED_SCHEMAS.filter(({ kubernetes }) => compareMinors(kubernetes, GATES_KNOWN_UP_TO) <= 0);
  return (
    definition !== undefined &&
    !tabled.some(({ definitions }) => Object.hasOwn(definitions[definition]?.properties ?? {}, field))
  );
}
