import { mergeTemplates, type FindTemplate } from '../../controller/analysis/merge.ts';
import { isJsonObject } from '../../controller/api/json.ts';
import { INSTANCE_ID_LABEL } from '../../controller/api/keys.ts';
import type { KubeObject } from '../../controller/api/objects.ts';
import {
  ANALYSIS_RUNS,
  ANALYSIS_TEMPLATES,
  API_VERSION,
  CLUSTER_ANALYSIS_TEMPLATES,
  OWN_RESOURCES,
  type Resource,
} from '../../controller/api/resources.ts';
import type { AnalysisRunSpec, AnalysisTemplate } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { collectionPath } from '../../controller/kube/paths.ts';
import { Refusal, type OperationResult } from './operation.ts';

export interface Creation {
  readonly resource: Resource;
  readonly namespace: string;
  readonly body: object;
}

/** `namespace` is for an object that names none. If the user chose it, the object may not name another. */
export function creationOf(
  body: { apiVersion: string; kind: string; metadata?: unknown },
  namespace: string,
  chosen: boolean,
): Creation {
  const resource = OWN_RESOURCES.find(({ kind }) => kind === body.kind && body.apiVersion === API_VERSION);
  if (resource === undefined)
    throw new Refusal(`creates of ${body.apiVersion} ${body.kind} unsupported: use kubectl create`);
  const own = isJsonObject(body.metadata) && !resource.clusterScoped ? body.metadata.namespace : undefined;
  if (typeof own !== 'string' || own === '') return { resource, namespace, body };
  if (chosen && own !== namespace)
    throw new Refusal(`the object is in namespace "${own}", but --namespace is "${namespace}"`);
  return { resource, namespace: own, body };
}

/** Strictly, as kubectl does: a field that the CRD would prune is an error. */
export async function create(
  client: KubeClient,
  { resource, namespace, body }: Creation,
): Promise<OperationResult & { name: string }> {
  const request = {
    method: 'POST',
    path: collectionPath(resource, namespace),
    query: { fieldValidation: 'Strict' },
    body,
  } as const;
  const { body: created, warnings } = await client.request<KubeObject>(request);
  const { name } = created.metadata;
  return {
    name,
    message: `${resource.kind.toLowerCase()}.${resource.group}/${name} created`,
    notes: warnings.map((warning) => `Warning: ${warning}`),
  };
}

/** Reads the templates that are named, and those that they nest. Those given as `known` come first. */
export async function readTemplates(
  client: Pick<KubeClient, 'find'>,
  namespace: string,
  references: readonly { readonly templateName?: string; readonly clusterScope?: boolean }[],
  known: readonly AnalysisTemplate[] = [],
): Promise<{ find: FindTemplate; templates: AnalysisTemplate[] }> {
  const found = new Map<string, AnalysisTemplate | undefined>();
  const pending = [...references];
  for (const { templateName: name = '', clusterScope = false } of pending) {
    const key = `${clusterScope}/${name}`;
    if (name === '' || found.has(key)) continue;
    const resource = clusterScope ? CLUSTER_ANALYSIS_TEMPLATES : ANALYSIS_TEMPLATES;
    const template =
      known.find((it) => it.kind === resource.kind && it.metadata.name === name) ??
      (await client.find<AnalysisTemplate>({ resource, namespace, name }));
    found.set(key, template);
    pending.push(...(template?.spec?.templates ?? []));
  }
  return {
    find: (name, clusterScope) => found.get(`${clusterScope}/${name}`),
    templates: [...found.values()].filter((template) => template !== undefined),
  };
}

export interface RunRequest {
  readonly templateName: string;
  readonly clusterScope: boolean;
  readonly args: readonly { readonly name: string; readonly value: string }[];
  readonly name?: string;
  readonly generateName?: string;
  readonly instanceId?: string;
}

export function runFromTemplate(
  request: RunRequest,
  find: FindTemplate,
): { body: { spec: AnalysisRunSpec }; notes: string[] } {
  const { templateName, clusterScope, args, name, generateName = `${templateName}-`, instanceId } = request;
  const merged = mergeTemplates({ templates: [{ templateName, clusterScope }], args }, find);
  if (!merged.ok) throw new Refusal(merged.message);
  const metadata = {
    ...(name ? { name } : { generateName }),
    ...(instanceId && { labels: { [INSTANCE_ID_LABEL]: instanceId } }),
  };
  const unused = args.filter((arg) => !merged.spec.args?.some((declared) => declared.name === arg.name));
  const body = { apiVersion: API_VERSION, kind: ANALYSIS_RUNS.kind, metadata, spec: merged.spec };
  return {
    body,
    notes: unused.map((arg) => `Warning: no template declares the argument "${arg.name}", so it was left out`),
  };
}
