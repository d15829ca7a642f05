// Small objects that ask for much of the controller: its thread, its memory, its requests and its messages.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { API_VERSION } from '../../../controller/api/resources.ts';
import { CONFIG_MAP_NAME } from '../../../controller/notify/config.ts';
import type { Manifest } from '../../cluster/manifests.ts';

export const times = <Item>(count: number, make: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => make(index));

export interface CostlyService {
  readonly url: string;
  /** The bodies that came to `/messages`. */
  readonly messages: readonly string[];
  close(): void;
}

/** On loopback. `/stall` sends 7 MiB and no end, `/messages` takes 50 ms, and any other path answers `1`. */
export async function startCostlyService(): Promise<CostlyService> {
  const [messages, large] = [[] as string[], Buffer.alloc(7 * 2 ** 20, ' ')];
  const server = createServer((request, response) => {
    let body = '';
    request.on('data', (chunk: Buffer) => (body += chunk.toString()));
    request.on('end', () => {
      if (request.url === '/stall') return void response.write(large);
      if (request.url !== '/messages') return void response.end('1');
      messages.push(body);
      setTimeout(() => response.end(), 50);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, messages, close: () => server.close().closeAllConnections() };
}

/** A run whose metrics measure each second until it is deleted. */
function endlessRun(namespace: string, metrics: number, metric: object, more: object = {}): Manifest {
  const usual = { interval: '1s', successCondition: 'true', consecutiveErrorLimit: 1_000_000 };
  const spec = { metrics: times(metrics, (index) => ({ name: `m${index}`, ...usual, ...metric })), ...more };
  return { apiVersion: API_VERSION, kind: 'AnalysisRun', metadata: { namespace, name: 'costly' }, spec };
}

/** To ignore case, each of these characters has to be visited. */
export const WIDE_CLASS = '[B-\\x{1e942}]';

/** The objects to create, in order, in a namespace that exists. `url` is that of `startCostlyService`. */
export const COSTLY_OBJECTS = {
  conditions: (namespace, url) => [
    endlessRun(namespace, 200, { successCondition: 'all(1..600, all(1..400, # > 0))', provider: { web: { url } } }),
  ],

  patterns: (namespace, url) => {
    const dryRun = times(200, (index) => ({ metricName: `(?i)m|${index}${WIDE_CLASS.repeat(12)}` }));
    return [endlessRun(namespace, 1, { provider: { web: { url } } }, { dryRun })];
  },

  arguments: (namespace, url) => {
    const web = { url, method: 'POST', body: '{{args.a}}'.repeat(40) };
    return [endlessRun(namespace, 200, { provider: { web } }, { args: [{ name: 'a', value: 'x'.repeat(100_000) }] })];
  },

  replies: (namespace, url) => [
    endlessRun(namespace, 10, { provider: { web: { url: `${url}/stall`, timeoutSeconds: 600 } } }),
  ],

  secrets: (namespace, url) => {
    const names = times(30, (index) => `secret-${index}`);
    const args = names.map((name) => ({ name, valueFrom: { secretKeyRef: { name, key: 'token' } } }));
    return [
      ...names.map((name) => ({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { namespace, name },
        stringData: { token: `the token of ${name}` },
      })),
      endlessRun(namespace, 200, { provider: { web: { url } } }, { args }),
    ];
  },

  /** It needs `notificationSettings`, and sends its messages when its image is changed. */
  recipients: (namespace) => {
    const recipients = times(450, (index) => `r${index}`).join(';');
    const annotations = { 'notifications.argoproj.io/subscribe.on-rollout-step-completed.hook': recipients };
    const labels = { app: 'costly' };
    const spec = {
      replicas: 1,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'example.test/costly:v1' }] } },
      strategy: { canary: { steps: times(12, () => ({ setWeight: 50 })) } },
    };
    return [{ apiVersion: API_VERSION, kind: 'Rollout', metadata: { namespace, name: 'costly', annotations }, spec }];
  },
} satisfies Record<string, (namespace: string, url: string) => Manifest[]>;

/** For the controller's namespace. The service `hook` gets `NAMESPACE/NAME REASON` for each step and each abort. */
export function notificationSettings(namespace: string, url: string): Manifest {
  const body = '{{.rollout.metadata.namespace}}/{{.rollout.metadata.name}} {{.event.reason}}';
  const data = {
    'service.webhook.hook': `url: ${url}/messages`,
    'template.news': JSON.stringify({ webhook: { hook: { method: 'POST', body } } }),
    'trigger.on-rollout-step-completed': '- send: [news]',
    'trigger.on-rollout-aborted': '- send: [news]',
  };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: CONFIG_MAP_NAME }, data };
}
