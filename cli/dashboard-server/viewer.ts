// The cluster as one request may see it. A person's request has a client and watches of its own, and they end with it,
// so the server holds nothing that could show one person's view to another.
import type { IncomingMessage } from 'node:http';
import { defineResource, ROLLOUTS } from '../../controller/api/resources.ts';
import { hasCode } from '../../controller/kube/client-interface.ts';
import type { Client } from '../../controller/kube/client.ts';
import { ifReadable } from '../operations/read.ts';
import { reviewSelf } from '../operations/user-name.ts';
import type { Context, Viewer } from './context.ts';
import { Fleet } from './fleet.ts';
import { HttpError } from './http.ts';
import { credentialsFor } from './login.ts';
import { isAllowed } from './rights.ts';

const NAMESPACES = defineResource('v1', 'namespaces', 'Namespace');
/** Each costs a watch. */
const MOST_NAMESPACES = 100;
/** Less than the page waits, so that it learns the cause. */
const LOGIN_TIMEOUT_MS = 8000;

const TOKEN_REFUSED = 'the cluster does not accept this token: it is wrong, expired, or for another cluster';

/** Kubernetes cannot list a user's namespaces, so the dashboard lists them all and asks about each. */
async function namespacesOf(context: Context, client: Client, asked: string): Promise<string[]> {
  const all = (await ifReadable(context.client.list({ resource: NAMESPACES }))) ?? [];
  const names = [...new Set([asked, context.namespace, ...all.map(({ metadata }) => metadata.name)])].filter((name) =>
    /^[a-z0-9-]{1,63}$/.test(name),
  );
  const allowed = await Promise.all(
    names.map((namespace) => isAllowed(client, 'watch', { resource: ROLLOUTS, namespace })),
  );
  return names.filter((_, index) => allowed[index]).slice(0, MOST_NAMESPACES);
}

export async function withViewer(
  context: Context,
  request: IncomingMessage,
  work: (viewer: Viewer) => Promise<void>,
): Promise<void> {
  const { login, sharedFleet } = context;
  const credentials = credentialsFor(login, request, context.client.connection.user);
  if (credentials === undefined) {
    return work({ client: context.client, openFleet: () => Promise.resolve(sharedFleet) });
  }

  const client = context.client.withUser(credentials);
  let fleet: Fleet | undefined;
  const openFleet = async (asked = ''): Promise<Fleet> => {
    fleet = new Fleet(client, () => namespacesOf(context, client, asked));
    await fleet.start();
    return fleet;
  };
  try {
    await work({ client, user: await reviewSelf(client, AbortSignal.timeout(LOGIN_TIMEOUT_MS)), openFleet });
  } catch (error) {
    throw login.kind === 'kubernetes' && hasCode(error, 401) ? new HttpError(401, TOKEN_REFUSED) : error;
  } finally {
    fleet?.stop();
    client.close();
  }
}
