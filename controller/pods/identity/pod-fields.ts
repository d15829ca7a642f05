// The fields of a pod template in the order in which Kubernetes 1.34 declares them; field-table.ts has the notation.
// This table is frozen. Moving a newer field from "unknown" to its declared place would change the hash of every
// template that uses it. `Container` also stands for an ephemeral container, which adds only its last field.
import { compileFields } from './field-table.ts';
import { VOLUME_FIELDS } from './volume-fields.ts';

export const POD_FIELDS = {
  ...VOLUME_FIELDS,
  PodTemplateSpec: 'metadata!:ObjectMeta spec!:PodSpec',
  ObjectMeta: `
    name generateName namespace selfLink uid resourceVersion generation creationTimestamp deletionTimestamp?
    deletionGracePeriodSeconds? labels:{} annotations:{} ownerReferences:OwnerReference[] finalizers:[]
    managedFields:[]`,
  OwnerReference: 'apiVersion! kind! name! uid! controller? blockOwnerDeletion?',
  PodSpec: `
    volumes:Volume[] initContainers:Container[] containers!:Container[] ephemeralContainers:Container[]
    restartPolicy terminationGracePeriodSeconds? activeDeadlineSeconds? dnsPolicy nodeSelector:{} serviceAccountName
    serviceAccount automountServiceAccountToken? nodeName hostNetwork hostPID hostIPC shareProcessNamespace?
    securityContext:PodSecurityContext imagePullSecrets:LocalObjectReference[] hostname subdomain affinity:Affinity
    schedulerName tolerations:Toleration[] hostAliases:HostAlias[] priorityClassName priority?
    dnsConfig:PodDNSConfig readinessGates:PodReadinessGate[] runtimeClassName? enableServiceLinks? preemptionPolicy?
    overhead:amounts topologySpreadConstraints:TopologySpreadConstraint[] setHostnameAsFQDN? os:PodOS hostUsers?
    schedulingGates:PodSchedulingGate[] resourceClaims:PodResourceClaim[] resources:ResourceRequirements
    hostnameOverride?`,
  LocalObjectReference: 'name',
  ObjectFieldSelector: 'apiVersion fieldPath!',
  ResourceFieldSelector: 'containerName resource! divisor!:quantity',
  LabelSelector: 'matchLabels:{} matchExpressions:LabelSelectorRequirement[]',
  LabelSelectorRequirement: 'key! operator! values:[]',
  Container: `
    name! image command:[] args:[] workingDir ports:ContainerPort[] envFrom:EnvFromSource[] env:EnvVar[]
    resources!:ResourceRequirements resizePolicy:ContainerResizePolicy[] restartPolicy?
    restartPolicyRules:ContainerRestartRule[] volumeMounts:VolumeMount[] volumeDevices:VolumeDevice[]
    livenessProbe:Probe readinessProbe:Probe startupProbe:Probe lifecycle:Lifecycle terminationMessagePath
    terminationMessagePolicy imagePullPolicy securityContext:SecurityContext stdin stdinOnce tty targetContainerName`,
  ContainerPort: 'name hostPort containerPort!:int protocol hostIP',
  EnvFromSource: 'prefix configMapRef:ConfigMapEnvSource secretRef:SecretEnvSource',
  ConfigMapEnvSource: 'name optional?',
  SecretEnvSource: 'name optional?',
  EnvVar: 'name! value valueFrom:EnvVarSource',
  EnvVarSource: `
    fieldRef:ObjectFieldSelector resourceFieldRef:ResourceFieldSelector configMapKeyRef:ConfigMapKeySelector
    secretKeyRef:SecretKeySelector fileKeyRef:FileKeySelector`,
  ConfigMapKeySelector: 'name key! optional?',
  SecretKeySelector: 'name key! optional?',
  FileKeySelector: 'volumeName! path! key! optional?',
  ResourceRequirements: 'limits:amounts requests:amounts claims:ResourceClaim[]',
  ResourceClaim: 'name! request',
  ContainerResizePolicy: 'resourceName! restartPolicy!',
  ContainerRestartRule: 'action exitCodes:ContainerRestartRuleOnExitCodes',
  ContainerRestartRuleOnExitCodes: 'operator values:[]',
  VolumeMount: 'name! readOnly recursiveReadOnly? mountPath! subPath mountPropagation? subPathExpr',
  VolumeDevice: 'name! devicePath!',
  Probe: `
    exec:ExecAction httpGet:HTTPGetAction tcpSocket:TCPSocketAction grpc:GRPCAction initialDelaySeconds
    timeoutSeconds periodSeconds successThreshold failureThreshold terminationGracePeriodSeconds?`,
  ExecAction: 'command:[]',
  HTTPGetAction: 'path port!:int host scheme httpHeaders:HTTPHeader[]',
  HTTPHeader: 'name! value!',
  TCPSocketAction: 'port!:int host',
  GRPCAction: 'port!:int service?!',
  Lifecycle: 'postStart:LifecycleHandler preStop:LifecycleHandler stopSignal?',
  LifecycleHandler: 'exec:ExecAction httpGet:HTTPGetAction tcpSocket:TCPSocketAction sleep:SleepAction',
  SleepAction: 'seconds!:int',
  SecurityContext: `
    capabilities:Capabilities privileged? seLinuxOptions:SELinuxOptions windowsOptions:WindowsSecurityContextOptions
    runAsUser? runAsGroup? runAsNonRoot? readOnlyRootFilesystem? allowPrivilegeEscalation? procMount?
    seccompProfile:SeccompProfile appArmorProfile:AppArmorProfile`,
  Capabilities: 'add:[] drop:[]',
  SELinuxOptions: 'user role type level',
  WindowsSecurityContextOptions: 'gmsaCredentialSpecName? gmsaCredentialSpec? runAsUserName? hostProcess?',
  SeccompProfile: 'type! localhostProfile?',
  AppArmorProfile: 'type! localhostProfile?',
  PodSecurityContext: `
    seLinuxOptions:SELinuxOptions windowsOptions:WindowsSecurityContextOptions runAsUser? runAsGroup? runAsNonRoot?
    supplementalGroups:[] supplementalGroupsPolicy? fsGroup? sysctls:Sysctl[] fsGroupChangePolicy?
    seccompProfile:SeccompProfile appArmorProfile:AppArmorProfile seLinuxChangePolicy?`,
  Sysctl: 'name! value!',
  Affinity: 'nodeAffinity:NodeAffinity podAffinity:PodAffinity podAntiAffinity:PodAntiAffinity',
  NodeAffinity: `
    requiredDuringSchedulingIgnoredDuringExecution:NodeSelector
    preferredDuringSchedulingIgnoredDuringExecution:PreferredSchedulingTerm[]`,
  NodeSelector: 'nodeSelectorTerms!:NodeSelectorTerm[]',
  NodeSelectorTerm: 'matchExpressions:NodeSelectorRequirement[] matchFields:NodeSelectorRequirement[]',
  NodeSelectorRequirement: 'key! operator! values:[]',
  PreferredSchedulingTerm: 'weight!:int preference!:NodeSelectorTerm',
  PodAffinity: `
    requiredDuringSchedulingIgnoredDuringExecution:PodAffinityTerm[]
    preferredDuringSchedulingIgnoredDuringExecution:WeightedPodAffinityTerm[]`,
  PodAffinityTerm: `
    labelSelector:LabelSelector namespaces:[] topologyKey! namespaceSelector:LabelSelector matchLabelKeys:[]
    mismatchLabelKeys:[]`,
  WeightedPodAffinityTerm: 'weight!:int podAffinityTerm!:PodAffinityTerm',
  PodAntiAffinity: `
    requiredDuringSchedulingIgnoredDuringExecution:PodAffinityTerm[]
    preferredDuringSchedulingIgnoredDuringExecution:WeightedPodAffinityTerm[]`,
  Toleration: 'key operator value effect tolerationSeconds?',
  HostAlias: 'ip! hostnames:[]',
  PodDNSConfig: 'nameservers:[] searches:[] options:PodDNSConfigOption[]',
  PodDNSConfigOption: 'name value?',
  PodReadinessGate: 'conditionType!',
  TopologySpreadConstraint: `
    maxSkew!:int topologyKey! whenUnsatisfiable! labelSelector:LabelSelector minDomains? nodeAffinityPolicy?
    nodeTaintsPolicy? matchLabelKeys:[]`,
  PodOS: 'name!',
  PodSchedulingGate: 'name!',
  PodResourceClaim: 'name! resourceClaimName? resourceClaimTemplateName?',
};

export const POD_TYPES = compileFields(POD_FIELDS);
