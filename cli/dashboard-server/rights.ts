// What RBAC lets a viewer do. It only chooses what the page offers: the API server decides each request.
import type { Target } from '../../controller/api/plan.ts';
import { ROLLOUTS } from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { workloadTarget } from '../operations/read.ts';
import type { Action, Forbidden } from './protocol.ts';

export async function isAllowed(
  client: KubeClient,
  verb: string,
  { resource, namespace, name }: Pick<Target, 'resource'> & Partial<Target>,
  subresource?: string,
): Promise<boolean> {
  const resourceAttributes = { verb, group: resource.group, resource: resource.plural, subresource, namespace, name };
  const { body } = await client.request<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body: { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } },
  });
  return body.status.allowed;
}

export async function forbiddenActions(client: KubeClient, rollout: Rollout): Promise<Forbidden> {
  const itself = { resource: ROLLOUTS, ...rollout.metadata };
  const holder = workloadTarget(rollout) ?? itself;
  const lacks = async (verb: string, target: Target, subresource?: string): Promise<string | undefined> =>
    (await isAllowed(client, verb, target, subresource))
      ? undefined
      : `${verb} ${target.resource.plural}${subresource ? `/${subresource}` : ''}`;
  const [status, spec, template, image] = await Promise.all([
    lacks('patch', itself, 'status'),
    lacks('patch', itself),
    lacks('patch', holder),
    lacks('update', holder),
  ]);
  return {
    promote: status,
    skipStep: status,
    promoteFull: status,
    ignoreFreeze: spec,
    abort: status,
    retry: status,
    pause: spec,
    resume: spec,
    restart: spec,
    undo: template,
    rollback: spec ?? template,
    setImage: image,
  } satisfies Record<Action['verb'], unknown>;
}
