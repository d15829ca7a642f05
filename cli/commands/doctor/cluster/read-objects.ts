// Reads the objects that the checks need, with list and get requests only.
import { FREEZE_LABEL, HASH_LABEL } from '../../../../controller/api/keys.ts';
import type { KubeObject, ReplicaSet, Service, Workload } from '../../../../controller/api/objects.ts';
import { valueAt } from '../../../../controller/api/paths.ts';
import * as api from '../../../../controller/api/resources.ts';
import type { Schema } from '../../../../controller/api/schema.ts';
import type { AnalysisRun, AnalysisTemplate, Experiment, Pod, Rollout } from '../../../../controller/api/types.ts';
import { hasCode, type KubeClient, type Scope } from '../../../../controller/kube/client-interface.ts';
import { messageOf } from '../../../../controller/kube/errors.ts';
import { collectionPath } from '../../../../controller/kube/paths.ts';
import { summarizePod } from '../../../../controller/pods/summarize-pod.ts';
import { servedPodSchema } from '../../../../controller/pods/template/template-checker.ts';
import type { FreezeConfigMap } from '../../../../controller/rollout/freeze/freeze.ts';
import { servedSchemaOf } from '../../../../controller/schema/crd-skew.ts';
import { KINDS } from '../../../../controller/schema/kinds/index.ts';
import { leaseName } from '../../../../controller/server/leadership.ts';
import { attempt } from './attempt.ts';
import { type Lease, type Objects, orNone, type Read } from './facts.ts';
import { crdName } from './finding.ts';
import { type Installation, installationOf } from './installations.ts';
import { readStableConfig } from './read-config.ts';
import { readReleases } from './read-helm.ts';

type Request = Pick<Objects, 'namespace' | 'connection' | 'rendered' | 'defaultNamespace' | 'handBack' | 'upgrade'>;

const CRDS: api.Resource = {
  ...api.defineResource('apiextensions.k8s.io/v1', 'customresourcedefinitions', 'CustomResourceDefinition'),
  clusterScoped: true,
};

/** A kind that is not installed has no objects. */
async function listAll<Item extends KubeObject>(client: KubeClient, scope: Scope): Promise<Item[]> {
  try {
    return await client.list<Item>(scope);
  } catch (error) {
    if (hasCode(error, 404)) return [];
    throw error;
  }
}

async function chooseScope(
  client: KubeClient,
  request: Request,
): Promise<Pick<Objects, 'namespace' | 'narrowedBecause'>> {
  if (request.namespace !== undefined) return { namespace: request.namespace };
  try {
    await client.request({ method: 'GET', path: collectionPath(api.ROLLOUTS), query: { limit: '1' } });
  } catch (error) {
    if (hasCode(error, 403)) return { namespace: request.defaultNamespace, narrowedBecause: messageOf(error) };
  }
  return {};
}

async function readCrds(client: KubeClient): Promise<KubeObject[]> {
  const found = await Promise.all(
    KINDS.map(({ resource }) => client.find({ resource: CRDS, name: crdName(resource) })),
  );
  return found.filter((crd) => crd !== undefined);
}

/** Anyone may read /openapi/v3, but it lags a change of a CRD. */
async function readServed(client: KubeClient, crds: Read<readonly KubeObject[]>): Promise<Map<string, Schema>> {
  const published = async (): Promise<unknown> => {
    try {
      return (await client.request({ method: 'GET', path: `/openapi/v3/apis/${api.API_VERSION}` })).body;
    } catch (error) {
      if (hasCode(error, 404)) return {};
      throw error;
    }
  };
  const document = crds.ok ? undefined : await published();
  const schemaOf = (resource: api.Resource): Schema | undefined => {
    if (!crds.ok) return servedSchemaOf(document, resource);
    const crd = crds.value.find(({ metadata }) => metadata.name === crdName(resource));
    const versions = (valueAt(crd, ['spec', 'versions']) ?? []) as { name: string; served: boolean }[];
    const version = versions.find(({ name, served }) => served && name === resource.version);
    return valueAt(version, ['schema', 'openAPIV3Schema']) as Schema | undefined;
  };
  const served = new Map<string, Schema>();
  for (const { resource } of KINDS) {
    const schema = schemaOf(resource);
    if (schema !== undefined) served.set(resource.kind, schema);
  }
  return served;
}

async function readInstallations(client: KubeClient, namespace: string | undefined): Promise<Installation[]> {
  const within = async (namespace?: string): Promise<Installation[]> =>
    (await client.list<Workload>({ resource: api.DEPLOYMENTS, namespace })).flatMap((it) => installationOf(it) ?? []);
  try {
    return await within();
  } catch (error) {
    // A namespaced controller is found by those who may see only its namespace. If none is there, one may still run elsewhere.
    const near = namespace === undefined ? [] : await within(namespace).catch(() => []);
    if (near.length === 0) throw error;
    return near;
  }
}

async function readLeases(client: KubeClient, installations: readonly Installation[]): Promise<Lease[]> {
  try {
    const all = await client.list<Lease>({ resource: api.LEASES });
    return all.filter(({ metadata }) => metadata.name.startsWith(leaseName({})));
  } catch (error) {
    const known = installations.flatMap(({ lease }) => lease ?? []);
    if (known.length === 0) throw error;
    const found = await Promise.all(known.map((lease) => client.find<Lease>({ resource: api.LEASES, ...lease })));
    return found.filter((lease) => lease !== undefined);
  }
}

async function readWorkloads(client: KubeClient, rollouts: readonly Rollout[]): Promise<Objects['workloads']> {
  const reads = rollouts.flatMap(({ metadata: { uid = '', namespace }, spec }) => {
    const [resource, name] = [api.workloadResource(spec?.workloadRef ?? {}), spec?.workloadRef?.name];
    if (resource === undefined || !name) return [];
    return attempt(client.find<Workload>({ resource, namespace, name })).then((read) => [uid, read] as const);
  });
  return new Map(await Promise.all(reads));
}

export async function readObjects(client: KubeClient, request: Request): Promise<Objects> {
  // A cluster that cannot be reached is one error, and not a finding of every check.
  const { body: server } = await client.request<{ gitVersion: string }>({ method: 'GET', path: '/version' });
  const scope = await chooseScope(client, request);
  const list = <Item extends KubeObject>(resource: api.Resource, labelSelector?: string): Promise<Item[]> =>
    listAll<Item>(client, { resource, namespace: scope.namespace, labelSelector });

  // Rollouts first: a ReplicaSet that a status names is then among those listed.
  const rollouts = await attempt(list<Rollout>(api.ROLLOUTS));
  const [crds, installations, podSchema, replicaSets, pods, services, templates, clusterTemplates, runs, experiments] =
    await Promise.all([
      attempt(readCrds(client)),
      attempt(readInstallations(client, scope.namespace)),
      attempt(servedPodSchema(client, server.gitVersion)),
      attempt(list<ReplicaSet>(api.REPLICA_SETS, HASH_LABEL)),
      attempt(list<Pod>(api.PODS, HASH_LABEL).then((all) => all.map(summarizePod))),
      attempt(list<Service>(api.SERVICES)),
      attempt(list<AnalysisTemplate>(api.ANALYSIS_TEMPLATES)),
      attempt(list<AnalysisTemplate>(api.CLUSTER_ANALYSIS_TEMPLATES)),
      attempt(list<AnalysisRun>(api.ANALYSIS_RUNS)),
      attempt(list<Experiment>(api.EXPERIMENTS)),
    ]);
  const [served, workloads, stableConfig, helm] = await Promise.all([
    attempt(readServed(client, crds)),
    readWorkloads(client, orNone(rollouts)),
    readStableConfig(client, orNone(rollouts), orNone(replicaSets)),
    readReleases(client, [...orNone(crds), ...orNone(rollouts)]),
  ]);
  // Last, so that its renewal is judged by the time at which it was read.
  const leases = await attempt(readLeases(client, orNone(installations)));
  const cluster = { crds, served, podSchema, installations, leases, now: Date.now() };
  const workloadObjects = { rollouts, replicaSets, pods, services, workloads, stableConfig };
  return {
    ...request,
    ...scope,
    ...helm,
    ...cluster,
    ...workloadObjects,
    templates,
    clusterTemplates,
    runs,
    experiments,
    freezes: request.handBack && (await attempt(list<FreezeConfigMap>(api.CONFIG_MAPS, FREEZE_LABEL))),
  };
}
