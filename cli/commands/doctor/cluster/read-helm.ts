// Reads the manifests that Helm keeps in Secrets. Nothing else of a release is kept, since its values may be secret.
import { gunzipSync } from 'node:zlib';
import type { KubeObject } from '../../../../controller/api/objects.ts';
import { SECRETS } from '../../../../controller/api/resources.ts';
import type { KubeClient } from '../../../../controller/kube/client-interface.ts';
import { messageOf } from '../../../../controller/kube/errors.ts';
import { wholeManifests } from '../../../manifests/manifest.ts';
import { parseManifests } from '../../../manifests/parse.ts';
import type { HelmRelease, Objects } from './facts.ts';
import { helmOwnerOf } from './sources.ts';

interface ReleaseSecret extends KubeObject {
  readonly data?: { readonly release?: string };
}

const IN_FORCE = 'owner=helm,status notin (superseded,uninstalled)';
const MOST_BYTES = 64 * 2 ** 20;
const OF_INTEREST = /\bkind"?:\s*["']?(Rollout|CustomResourceDefinition)\b/;

function decodeRelease({ metadata, data }: ReleaseSecret): HelmRelease {
  const packed = Buffer.from(Buffer.from(data?.release ?? '', 'base64').toString(), 'base64');
  const release = JSON.parse(gunzipSync(packed, { maxOutputLength: MOST_BYTES }).toString()) as {
    readonly manifest?: string;
  };
  const objects = (release.manifest ?? '')
    .split(/^---\s*$/m)
    .filter((text) => text.includes('argoproj.io') && OF_INTEREST.test(text))
    .flatMap((text) => wholeManifests(parseManifests(text, 'its manifest')))
    .map(({ object }) => object as unknown as KubeObject);
  const { namespace = '', labels } = metadata;
  return { namespace, name: labels?.name ?? '', objects };
}

/** Every release, since one that no longer owns a CRD can still delete it. Failing that, those that own `objects`. */
export async function readReleases(
  client: KubeClient,
  objects: readonly KubeObject[],
): Promise<Pick<Objects, 'releases' | 'releasesUnread'>> {
  const list = (namespace?: string): Promise<ReleaseSecret[]> =>
    client.list({ resource: SECRETS, namespace, labelSelector: IN_FORCE });
  const failures: string[] = [];
  const secrets = await list().catch(async (error: unknown) => {
    failures.push(messageOf(error));
    const namespaces = new Set(objects.flatMap((it) => helmOwnerOf(it)?.split('/')[0] ?? []));
    return (await Promise.all([...namespaces].map((it) => list(it).catch(() => [])))).flat();
  });

  const revision = ({ metadata }: KubeObject): number => Number(metadata.labels?.version);
  const latest = new Map(
    secrets
      .toSorted((a, b) => revision(a) - revision(b))
      .map((it) => [`${it.metadata.namespace}/${it.metadata.labels?.name}`, it]),
  );
  const releases = [...latest].flatMap(([name, secret]) => {
    try {
      return decodeRelease(secret);
    } catch (error) {
      failures.push(`Helm release ${name} cannot be decoded: ${messageOf(error)}`);
      return [];
    }
  });
  return { releases: releases.filter((it) => it.objects.length > 0), releasesUnread: failures.join('; ') || undefined };
}
