// Asks the API server what it would do: dry runs and access reviews, which store nothing.
import { INSTANCE_ID_LABEL } from '../../../../controller/api/keys.ts';
import type { KubeObject } from '../../../../controller/api/objects.ts';
import type { Answer } from '../../../../controller/api/plan.ts';
import { API_VERSION, defineResource, ROLLOUTS } from '../../../../controller/api/resources.ts';
import { selectorMatches } from '../../../../controller/api/selector.ts';
import type { Rollout } from '../../../../controller/api/types.ts';
import type { KubeClient } from '../../../../controller/kube/client-interface.ts';
import { messageOf } from '../../../../controller/kube/errors.ts';
import { TemplateChecker } from '../../../../controller/pods/template/template-checker.ts';
import type { TemplateQuestion } from '../../../../controller/pods/template/verdict.ts';
import { attempt } from './attempt.ts';
import { type Facts, type Objects, orNone, type Webhook, type WebhookProbe } from './facts.ts';
import { type Installation, isOutrider } from './installations.ts';
import { type Permission, permissionsFor } from './permissions.ts';
import { restoredRollout, observedRolloutOf } from './preview.ts';

const NAMESPACES = defineResource('v1', 'namespaces', 'Namespace');
const WEBHOOK_CONFIGURATIONS = defineResource(
  'admissionregistration.k8s.io/v1',
  'validatingwebhookconfigurations',
  'ValidatingWebhookConfiguration',
);

function templateQuestions(objects: Objects, rollout: Rollout): TemplateQuestion[] {
  try {
    return [rollout, restoredRollout(objects, rollout)]
      .flatMap((version) => (version && observedRolloutOf(objects, version).effects.questions) ?? [])
      .filter((question): question is TemplateQuestion => question.kind === 'checkTemplate');
  } catch {
    // The checks run into the same error, and report it.
    return [];
  }
}

async function readDryRuns(client: KubeClient, objects: Objects): Promise<Facts['dryRuns']> {
  const checker = new TemplateChecker(client);
  const answer = async (question: TemplateQuestion): Promise<[string, Answer]> => {
    // An owner reference needs permission on the owner's finalizers, and does not affect whether the template is valid.
    const { replicaSet } = question;
    const read = await attempt(
      checker.checkReplicaSet({ ...replicaSet, metadata: { ...replicaSet.metadata, ownerReferences: undefined } }),
    );
    return [question.key, read.ok ? { ...read, at: objects.now } : { ok: false, at: objects.now, message: read.why }];
  };
  const dryRuns = new Map<string, Map<string, Answer>>();
  for (const rollout of orNone(objects.rollouts)) {
    dryRuns.set(
      rollout.metadata.uid ?? '',
      new Map(await Promise.all(templateQuestions(objects, rollout).map(answer))),
    );
  }
  return dryRuns;
}

async function readDenied(client: KubeClient, installation: Installation, objects: Objects): Promise<Permission[]> {
  const { namespace, serviceAccount } = installation;
  const user = `system:serviceaccount:${namespace}:${serviceAccount}`;
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'];
  const review = async (permission: Permission): Promise<Permission[]> => {
    const [resource, subresource] = permission.resource.split('/');
    const { body } = await client.request<{ status: { allowed: boolean } }>({
      method: 'POST',
      path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
      body: { spec: { user, groups, resourceAttributes: { ...permission, resource, subresource } } },
    });
    return body.status.allowed ? [] : [permission];
  };
  return (await Promise.all(permissionsFor(installation, orNone(objects.rollouts)).map(review))).flat();
}

async function namespaceUnder(client: KubeClient, webhook: Webhook, objects: Objects): Promise<string> {
  const { namespaceSelector: selector = {}, clientConfig } = webhook;
  const own = clientConfig.service?.namespace ?? objects.defaultNamespace;
  const names = [objects.namespace ?? own, own];
  if (Object.keys(selector).length === 0) return names[0] ?? own;
  const all = await client.list({ resource: NAMESPACES });
  const matching = all
    .filter(({ metadata }) => selectorMatches(selector, metadata.labels))
    .map((it) => it.metadata.name);
  const name = names.find((it) => matching.includes(it)) ?? matching[0];
  if (name === undefined) throw new Error('its namespaceSelector matches no namespace');
  return name;
}

/** With `failurePolicy: Ignore`, only a refusal shows that the API server reaches the webhook and trusts it. */
async function answers(client: KubeClient, webhook: Webhook, objects: Objects): Promise<boolean> {
  const { matchLabels, matchExpressions } = webhook.objectSelector ?? {};
  const instance = matchExpressions?.find(({ key, operator }) => key === INSTANCE_ID_LABEL && operator === 'In');
  const labels = { ...matchLabels, ...(instance && { [INSTANCE_ID_LABEL]: instance.values?.[0] ?? '' }) };
  const name = 'outrider-doctor-probe';
  const probe = {
    apiVersion: API_VERSION,
    kind: ROLLOUTS.kind,
    metadata: { name, namespace: await namespaceUnder(client, webhook, objects), labels },
    spec: {
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: { containers: [{ name, image: name }] } },
      strategy: { canary: { steps: [{ setWeight: 101 }] } },
    },
  };
  try {
    await client.dryRunCreate(ROLLOUTS, probe);
    return false;
  } catch (error) {
    if (messageOf(error).includes(`failed calling webhook "${webhook.name}"`)) return false;
    if (messageOf(error).includes(`webhook "${webhook.name}" denied`)) return true;
    throw error;
  }
}

async function probeWebhooks(client: KubeClient, objects: Objects): Promise<WebhookProbe[]> {
  const configurations = await client.list<KubeObject & { webhooks?: Webhook[] }>({ resource: WEBHOOK_CONFIGURATIONS });
  const probes = configurations.flatMap(({ metadata, webhooks = [] }) =>
    webhooks
      .filter(({ name }) => name.includes('outrider'))
      .map(async (webhook) => ({
        configuration: metadata.name,
        webhook,
        answered: await attempt(answers(client, webhook, objects)),
      })),
  );
  return Promise.all(probes);
}

export async function runDryRuns(client: KubeClient, objects: Objects): Promise<Facts> {
  const reviews = orNone(objects.installations)
    .filter(isOutrider)
    .map(async (installation) => ({ installation, denied: await attempt(readDenied(client, installation, objects)) }));
  const [dryRuns, grants, webhooks] = await Promise.all([
    readDryRuns(client, objects),
    Promise.all(reviews),
    attempt(probeWebhooks(client, objects)),
  ]);
  return { ...objects, dryRuns, grants, webhooks };
}
