/** Where a kind lives in the API. */
export interface Resource {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  readonly plural: string;
  readonly kind: string;
  readonly clusterScoped?: boolean;
}

export function defineResource(apiVersion: string, plural: string, kind: string): Resource {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1), plural, kind };
}

export function apiVersionOf(resource: Resource): string {
  return resource.group === '' ? resource.version : `${resource.group}/${resource.version}`;
}

export const API_VERSION = 'argoproj.io/v1alpha1';

export const ROLLOUTS = defineResource(API_VERSION, 'rollouts', 'Rollout');
export const ANALYSIS_RUNS = defineResource(API_VERSION, 'analysisruns', 'AnalysisRun');
export const EXPERIMENTS = defineResource(API_VERSION, 'experiments', 'Experiment');
export const ANALYSIS_TEMPLATES = defineResource(API_VERSION, 'analysistemplates', 'AnalysisTemplate');
export const CLUSTER_ANALYSIS_TEMPLATES: Resource = {
  ...defineResource(API_VERSION, 'clusteranalysistemplates', 'ClusterAnalysisTemplate'),
  clusterScoped: true,
};
export const OWN_RESOURCES = [ROLLOUTS, EXPERIMENTS, ANALYSIS_RUNS, ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES];

export const REPLICA_SETS = defineResource('apps/v1', 'replicasets', 'ReplicaSet');
export const DEPLOYMENTS = defineResource('apps/v1', 'deployments', 'Deployment');
export const JOBS = defineResource('batch/v1', 'jobs', 'Job');
export const PODS = defineResource('v1', 'pods', 'Pod');
export const POD_TEMPLATES = defineResource('v1', 'podtemplates', 'PodTemplate');
export const SERVICES = defineResource('v1', 'services', 'Service');
export const SECRETS = defineResource('v1', 'secrets', 'Secret');
export const CONFIG_MAPS = defineResource('v1', 'configmaps', 'ConfigMap');
export const EVENTS = defineResource('v1', 'events', 'Event');
export const LEASES = defineResource('coordination.k8s.io/v1', 'leases', 'Lease');

/** The resource behind a `workloadRef`, or undefined for a kind that holds no pod template we can read. */
export function workloadResource(reference: { apiVersion?: string; kind?: string }): Resource | undefined {
  const { group } = defineResource(reference.apiVersion ?? '', '', '');
  return [DEPLOYMENTS, REPLICA_SETS, POD_TEMPLATES].find((it) => it.kind === reference.kind && it.group === group);
}
