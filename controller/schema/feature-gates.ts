// The pod and Job fields that an API server clears while their feature gate is off. OpenAPI lists them regardless.
import type { Path } from '../api/paths.ts';
import { BUNDLED_SCHEMAS } from './bundled-schemas.ts';
import { compareMinors } from './pod-schema.ts';

export interface FeatureGate {
  readonly name: string;
  /** The first minor that has it on by default, where that is after 1.29. `never` if no bundled one has. */
  readonly onFrom?: string;
  /** The server writes this instead of removing the field. */
  readonly resetTo?: string;
}

const APP_ARMOR = { name: 'AppArmorFields' };
const AFFINITY_KEYS = { name: 'MatchLabelKeysInPodAffinity', onFrom: '1.31' };
const CLAIMS = { name: 'DynamicResourceAllocation', onFrom: '1.34' };
const NODE_INCLUSION = { name: 'NodeInclusionPolicyInPodTopologySpread' };
const PER_INDEX = { name: 'JobBackoffLimitPerIndex' };
const RESTART_RULES = { name: 'ContainerRestartRules', onFrom: 'never' };

const GATES: Readonly<Record<string, FeatureGate>> = {
  'Container.resizePolicy': { name: 'InPlacePodVerticalScaling', onFrom: '1.33' },
  'Container.restartPolicy': RESTART_RULES,
  'Container.restartPolicyRules': RESTART_RULES,
  'EnvVarSource.fileKeyRef': { name: 'EnvFiles', onFrom: 'never' },
  'JobSpec.backoffLimitPerIndex': PER_INDEX,
  'JobSpec.managedBy': { name: 'JobManagedBy', onFrom: '1.32' },
  'JobSpec.maxFailedIndexes': PER_INDEX,
  'JobSpec.podFailurePolicy': { name: 'JobPodFailurePolicy' },
  'JobSpec.podReplacementPolicy': { name: 'JobPodReplacementPolicy' },
  'JobSpec.successPolicy': { name: 'JobSuccessPolicy', onFrom: '1.31' },
  'Lifecycle.stopSignal': { name: 'ContainerStopSignals', onFrom: 'never' },
  'LifecycleHandler.sleep': { name: 'PodLifecycleSleepAction', onFrom: '1.30' },
  'PodAffinityTerm.matchLabelKeys': AFFINITY_KEYS,
  'PodAffinityTerm.mismatchLabelKeys': AFFINITY_KEYS,
  'PodSecurityContext.appArmorProfile': APP_ARMOR,
  'PodSecurityContext.seLinuxChangePolicy': { name: 'SELinuxChangePolicy', onFrom: '1.33' },
  'PodSecurityContext.supplementalGroupsPolicy': { name: 'SupplementalGroupsPolicy', onFrom: '1.33' },
  'PodSpec.hostUsers': { name: 'UserNamespacesSupport', onFrom: '1.33' },
  'PodSpec.hostnameOverride': { name: 'HostnameOverride', onFrom: 'never' },
  'PodSpec.resourceClaims': CLAIMS,
  'PodSpec.resources': { name: 'PodLevelResources', onFrom: '1.34' },
  'PodSpec.schedulingGates': { name: 'PodSchedulingReadiness' },
  'ResourceRequirements.claims': CLAIMS,
  'SecurityContext.appArmorProfile': APP_ARMOR,
  'SecurityContext.procMount': { name: 'ProcMountType', onFrom: '1.33', resetTo: 'Default' },
  'TopologySpreadConstraint.matchLabelKeys': { name: 'MatchLabelKeysInPodTopologySpread' },
  'TopologySpreadConstraint.minDomains': { name: 'MinDomainsInPodTopologySpread' },
  'TopologySpreadConstraint.nodeAffinityPolicy': NODE_INCLUSION,
  'TopologySpreadConstraint.nodeTaintsPolicy': NODE_INCLUSION,
  'Volume.image': { name: 'ImageVolume', onFrom: 'never' },
  'VolumeMount.recursiveReadOnly': { name: 'RecursiveReadOnlyMounts', onFrom: '1.31' },
  'VolumeProjection.clusterTrustBundle': { name: 'ClusterTrustBundleProjection', onFrom: 'never' },
  'VolumeProjection.podCertificate': { name: 'PodCertificateRequest', onFrom: 'never' },
};

/** The newest minor whose gates are in the table above. */
export const GATES_KNOWN_UP_TO = '1.34';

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
