import type { KubeClient } from '../../controller/kube/client-interface.ts';

/** An abort must not wait long for a name. */
const PATIENCE_MS = 3000;

/** Who the API server takes the caller for. Undefined if it will not say, since a missing name must fail no verb. */
export async function userName(client: KubeClient): Promise<string | undefined> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const reply = await client
    .request<{ status?: { userInfo?: { username?: string } } }>({
      method: 'POST',
      path,
      body,
      signal: AbortSignal.timeout(PATIENCE_MS),
    })
    .catch(() => undefined);
  return reply?.body.status?.userInfo?.username;
}
