// The webhook fails open, so nothing else shows that the API server cannot reach it.
import { type Facts, need, type WebhookProbe } from '../cluster/facts.ts';
import { type Finding, unchecked } from '../cluster/finding.ts';
import { kubectl } from './shell.ts';

function findingsOf(facts: Facts, { configuration, webhook, answered }: WebhookProbe): Finding[] {
  const subject = `ValidatingWebhookConfiguration ${configuration}`;
  if (!answered.ok) return [unchecked(answered.why, subject)];
  if (answered.value) return [];

  const { service, url, caBundle } = webhook.clientConfig;
  const address = service ? `Service ${service.namespace}/${service.name}` : url;
  const slices = service && [
    'get',
    'endpointslices',
    '-n',
    service.namespace,
    '-l',
    `kubernetes.io/service-name=${service.name}`,
  ];
  return [
    {
      severity: 'problem',
      code: 'WebhookUnreachable',
      subject,
      message: `the dry run of an invalid Rollout was not refused, so the API server gets no answer from ${address}`,
      remedy: caBundle
        ? "See that a controller pod is ready, and that no firewall or NetworkPolicy keeps the API server from the webhook's port."
        : "It has no caBundle yet. The controller's log, or cert-manager's, says why. See that a controller pod is ready.",
      commands: slices && [kubectl(facts, ...slices)],
    },
  ];
}

export function checkWebhook(facts: Facts): Finding[] {
  const probes = need(facts.webhooks);
  if (probes.length > 0) return probes.flatMap((probe) => findingsOf(facts, probe));
  const message = 'none is installed, so a mistake shows in the status of a Rollout and not when it is applied';
  return [
    { severity: 'note', code: 'NoWebhook', message, remedy: 'The chart installs one with webhook.enabled=true.' },
  ];
}
