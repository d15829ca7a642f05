import type { KubeClient } from '../../controller/kube/client-interface.ts';

/** Who the API server takes the caller for. */
export async function reviewSelf(client: KubeClient, signal?: AbortSignal): Promise<string> {
  const { body } = await client.request<{ status: { userInfo: { username: string } } }>({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    body: { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' },
    signal,
  });
  return body.status.userInfo.username;
}

/** Undefined if the API server will not say, since a missing name must fail no verb. */
export function userName(client: KubeClient): Promise<string | undefined> {
  return reviewSelf(client).catch(() => undefined);
}
