// Applying manifests without the cost of starting kubectl.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { KubeObject } from '../../controller/api/objects.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { buildCrds } from '../../controller/schema/crds.ts';
import { eventually } from './eventually.ts';

export interface Manifest extends KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly [member: string]: unknown;
}

interface Discovered {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

const discoveries = new WeakMap<KubeClient, Map<string, Discovered>>();

export function parseManifests(text: string): Manifest[] {
  return parseAllDocuments(text, { version: '1.1' }).flatMap((document) => {
    if (document.errors[0]) throw document.errors[0];
    return (document.toJS() as Manifest | null) ?? [];
  });
}

export function readManifestFolder(folder: string): Manifest[] {
  const names = readdirSync(folder).filter((name) => /\.(ya?ml|json)$/.test(name));
  return names.flatMap((name) => parseManifests(readFileSync(join(folder, name), 'utf8')));
}

/** What crds/ is generated from. Parsing those files takes over a second. */
export function outriderCrds(): Manifest[] {
  return JSON.parse(JSON.stringify(buildCrds())) as Manifest[];
}

async function discover(client: KubeClient, groupPath: string, kind: string): Promise<Discovered | undefined> {
  const known = discoveries.get(client) ?? new Map<string, Discovered>();
  discoveries.set(client, known);
  if (!known.has(`${groupPath} ${kind}`)) {
    const { body } = await client.request<{ resources: Discovered[] }>({ method: 'GET', path: groupPath });
    for (const it of body.resources) if (!it.name.includes('/')) known.set(`${groupPath} ${it.kind}`, it);
  }
  return known.get(`${groupPath} ${kind}`);
}

async function pathOf(
  client: KubeClient,
  { apiVersion, kind, metadata }: Manifest,
  namespace: string,
): Promise<string> {
  const groupPath = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
  const resource = await discover(client, groupPath, kind).catch((error: Error) => {
    throw new Error(`cannot discover ${apiVersion}: ${error.message}`);
  });
  if (resource === undefined) throw new Error(`the cluster has no ${kind} in ${apiVersion}`);
  const scope = resource.namespaced ? `/namespaces/${metadata.namespace ?? namespace}` : '';
  return `${groupPath}${scope}/${resource.name}/${encodeURIComponent(metadata.name)}`;
}

interface Crd extends Manifest {
  readonly spec: { group: string; names: { kind: string }; versions: { name: string; served: boolean }[] };
}

async function waitUntilServed(client: KubeClient, { metadata, spec }: Crd): Promise<void> {
  for (const version of spec.versions.filter((it) => it.served)) {
    await eventually(`${metadata.name} to be served`, () =>
      discover(client, `/apis/${spec.group}/${version.name}`, spec.names.kind).catch(() => undefined),
    );
  }
}

/** Server-side apply, in order, with strict field validation. It returns once any CRD among them is served. */
export async function applyObjects(
  client: KubeClient,
  manifests: readonly Manifest[],
  namespace = 'default',
): Promise<Manifest[]> {
  const stored: Manifest[] = [];
  for (const manifest of manifests) {
    const { body } = await client.request<Manifest>({
      method: 'PATCH',
      path: await pathOf(client, manifest, namespace),
      query: { fieldManager: 'apply', force: 'true', fieldValidation: 'Strict' },
      contentType: 'application/apply-patch+yaml',
      body: manifest,
    });
    if (body.kind === 'CustomResourceDefinition') await waitUntilServed(client, body as Crd);
    stored.push(body);
  }
  return stored;
}
