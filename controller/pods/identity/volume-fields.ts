// The volume sources of Kubernetes 1.34. field-table.ts explains the notation, and pod-fields.ts why it is frozen.
export const VOLUME_FIELDS = {
  Volume: `
    name! hostPath:HostPathVolume emptyDir:EmptyDirVolume gcePersistentDisk:GCEPersistentDiskVolume
    awsElasticBlockStore:AWSElasticBlockStoreVolume gitRepo:GitRepoVolume secret:SecretVolume nfs:NFSVolume
    iscsi:ISCSIVolume glusterfs:GlusterfsVolume persistentVolumeClaim:PersistentVolumeClaimVolume rbd:RBDVolume
    flexVolume:FlexVolume cinder:CinderVolume cephfs:CephFSVolume flocker:FlockerVolume
    downwardAPI:DownwardAPIVolume fc:FCVolume azureFile:AzureFileVolume configMap:ConfigMapVolume
    vsphereVolume:VsphereVirtualDiskVolume quobyte:QuobyteVolume azureDisk:AzureDiskVolume
    photonPersistentDisk:PhotonPersistentDiskVolume projected:ProjectedVolume portworxVolume:PortworxVolume
    scaleIO:ScaleIOVolume storageos:StorageOSVolume csi:CSIVolume ephemeral:EphemeralVolume image:ImageVolume`,
  HostPathVolume: 'path! type?',
  EmptyDirVolume: 'medium sizeLimit?:quantity',
  GCEPersistentDiskVolume: 'pdName! fsType partition readOnly',
  AWSElasticBlockStoreVolume: 'volumeID! fsType partition readOnly',
  GitRepoVolume: 'repository! revision directory',
  SecretVolume: 'secretName items:KeyToPath[] defaultMode? optional?',
  KeyToPath: 'key! path! mode?',
  NFSVolume: 'server! path! readOnly',
  ISCSIVolume: `
    targetPortal! iqn! lun!:int iscsiInterface fsType readOnly portals:[] chapAuthDiscovery chapAuthSession
    secretRef:LocalObjectReference initiatorName?`,
  GlusterfsVolume: 'endpoints! path! readOnly',
  PersistentVolumeClaimVolume: 'claimName! readOnly',
  RBDVolume: 'monitors!:[] image! fsType pool user keyring secretRef:LocalObjectReference readOnly',
  FlexVolume: 'driver! fsType secretRef:LocalObjectReference readOnly options:{}',
  CinderVolume: 'volumeID! fsType readOnly secretRef:LocalObjectReference',
  CephFSVolume: 'monitors!:[] path user secretFile secretRef:LocalObjectReference readOnly',
  FlockerVolume: 'datasetName datasetUUID',
  DownwardAPIVolume: 'items:DownwardAPIVolumeFile[] defaultMode?',
  DownwardAPIVolumeFile: 'path! fieldRef:ObjectFieldSelector resourceFieldRef:ResourceFieldSelector mode?',
  FCVolume: 'targetWWNs:[] lun? fsType readOnly wwids:[]',
  AzureFileVolume: 'secretName! shareName! readOnly',
  ConfigMapVolume: 'name items:KeyToPath[] defaultMode? optional?',
  VsphereVirtualDiskVolume: 'volumePath! fsType storagePolicyName storagePolicyID',
  QuobyteVolume: 'registry! volume! readOnly user group tenant',
  AzureDiskVolume: 'diskName! diskURI! cachingMode? fsType? readOnly? kind?',
  PhotonPersistentDiskVolume: 'pdID! fsType',
  ProjectedVolume: 'sources!:VolumeProjection[] defaultMode?',
  VolumeProjection: `
    secret:SecretProjection downwardAPI:DownwardAPIProjection configMap:ConfigMapProjection
    serviceAccountToken:ServiceAccountTokenProjection clusterTrustBundle:ClusterTrustBundleProjection
    podCertificate:PodCertificateProjection`,
  SecretProjection: 'name items:KeyToPath[] optional?',
  DownwardAPIProjection: 'items:DownwardAPIVolumeFile[]',
  ConfigMapProjection: 'name items:KeyToPath[] optional?',
  ServiceAccountTokenProjection: 'audience expirationSeconds? path!',
  ClusterTrustBundleProjection: 'name? signerName? labelSelector:LabelSelector optional? path!',
  PodCertificateProjection: `
    signerName keyType maxExpirationSeconds? credentialBundlePath keyPath certificateChainPath`,
  PortworxVolume: 'volumeID! fsType readOnly',
  ScaleIOVolume: `
    gateway! system! secretRef?!:LocalObjectReference sslEnabled protectionDomain storagePool storageMode volumeName
    fsType readOnly`,
  StorageOSVolume: 'volumeName volumeNamespace fsType readOnly secretRef:LocalObjectReference',
  CSIVolume: 'driver! readOnly? fsType? volumeAttributes:{} nodePublishSecretRef:LocalObjectReference',
  EphemeralVolume: 'volumeClaimTemplate:PersistentVolumeClaimTemplate',
  PersistentVolumeClaimTemplate: 'metadata!:ObjectMeta spec!:PersistentVolumeClaimSpec',
  PersistentVolumeClaimSpec: `
    accessModes:[] selector:LabelSelector resources!:VolumeResourceRequirements volumeName storageClassName?
    volumeMode? dataSource:TypedLocalObjectReference dataSourceRef:TypedObjectReference volumeAttributesClassName?`,
  VolumeResourceRequirements: 'limits:amounts requests:amounts',
  TypedLocalObjectReference: 'apiGroup?! kind! name!',
  TypedObjectReference: 'apiGroup?! kind! name! namespace?',
  ImageVolume: 'reference pullPolicy',
};
