import type { Resource } from '../../api/resources.ts';
import { hasCode, type KubeClient } from '../../kube/client-interface.ts';

async function read<Body>(client: KubeClient, ...segments: string[]): Promise<Body | undefined> {
  try {
    const path = `/apis/${segments.map(encodeURIComponent).join('/')}`;
    return (await client.request<Body>({ method: 'GET', path })).body;
  } catch (error) {
    if (hasCode(error, 404)) return undefined;
    throw error;
  }
}

/** The resource in the version asked for, else in the server's most preferred one. Undefined if it is not installed. */
export async function discover(client: KubeClient, resource: Resource): Promise<Resource | undefined> {
  const serves = async (version: string): Promise<boolean> => {
    const list = await read<{ resources?: { name: string }[] }>(client, resource.group, version);
    return list?.resources?.some(({ name }) => name === resource.plural) === true;
  };
  if (await serves(resource.version)) return resource;

  const group = await read<{ versions?: { version: string }[] }>(client, resource.group);
  for (const { version } of group?.versions ?? []) {
    if (version !== resource.version && (await serves(version))) return { ...resource, version };
  }
  return undefined;
}
