// Real Traefik in front of the real node, reading Gateway API, its own CRDs and ingress-nginx's Ingresses.
import { get, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { defineResource } from '../../controller/api/resources.ts';
import { Daemon, findPrograms, freePort, TRAEFIK, type TestCluster } from './index.ts';
import { installRouterCrds } from './router-crds.ts';
import { GRPC_ROUTES, HTTP_ROUTES, TLS_ROUTES, TRAEFIK_SERVICES } from './router-fixtures.ts';

const GATEWAY_API = 'gateway.networking.k8s.io';
const OTHER_TRAEFIK_KINDS = [
  ...['IngressRoute', 'IngressRouteTCP', 'IngressRouteUDP', 'Middleware', 'MiddlewareTCP'],
  ...['ServersTransport', 'ServersTransportTCP', 'TLSOption', 'TLSStore'],
];

/** Traefik serves nothing until it has listed every one of these. */
const KINDS_IT_WATCHES = [
  { ...defineResource(`${GATEWAY_API}/v1`, 'gatewayclasses', 'GatewayClass'), clusterScoped: true },
  defineResource(`${GATEWAY_API}/v1`, 'gateways', 'Gateway'),
  defineResource(`${GATEWAY_API}/v1`, 'backendtlspolicies', 'BackendTLSPolicy'),
  defineResource(`${GATEWAY_API}/v1beta1`, 'referencegrants', 'ReferenceGrant'),
  HTTP_ROUTES,
  GRPC_ROUTES,
  TLS_ROUTES,
  TRAEFIK_SERVICES,
  ...OTHER_TRAEFIK_KINDS.map((kind) => defineResource('traefik.io/v1alpha1', `${kind.toLowerCase()}s`, kind)),
];

export interface Traefik {
  readonly port: number;
  readonly daemon: Daemon;
  /** The status and the body, as `200 v1`. With a jar, it sends and keeps cookies. */
  ask(host: string, headers?: Record<string, string>, jar?: Map<string, string>): Promise<string>;
}

async function createGateway(cluster: TestCluster, port: number): Promise<void> {
  const apiVersion = `${GATEWAY_API}/v1`;
  const listeners = [{ name: 'web', protocol: 'HTTP', port, allowedRoutes: { namespaces: { from: 'All' } } }];
  await cluster.apply(
    {
      apiVersion,
      kind: 'GatewayClass',
      metadata: { name: 'traefik' },
      spec: { controllerName: 'traefik.io/gateway-controller' },
    },
    { apiVersion, kind: 'Gateway', metadata: { name: 'edge' }, spec: { gatewayClassName: 'traefik', listeners } },
    {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'IngressClass',
      metadata: { name: 'nginx' },
      spec: { controller: 'k8s.io/ingress-nginx' },
    },
  );
}

/** Its Gateway is `edge` in the namespace `default`, so only one Traefik of a cluster may have one. */
export async function startTraefik(cluster: TestCluster, { gateway = true } = {}): Promise<Traefik> {
  const port = await freePort();
  await installRouterCrds(cluster, KINDS_IT_WATCHES);
  if (gateway) await createGateway(cluster, port);

  const daemon = new Daemon({
    program: (await findPrograms(TRAEFIK)).traefik,
    args: [
      `--entrypoints.web.address=127.0.0.1:${port}`,
      ...(gateway ? ['--providers.kubernetesgateway=true'] : []),
      '--providers.kubernetesingressnginx=true',
      '--providers.kubernetescrd.allowEmptyServices=true',
      // The default of 2 s needs a longer drain than these tests can afford.
      '--providers.providersThrottleDuration=100ms',
      '--global.checknewversion=false',
      '--global.sendanonymoususage=false',
    ],
    env: { KUBECONFIG: cluster.access.kubeconfig },
    logFile: join(cluster.access.folder, 'traefik.log'),
  }).start();

  const ask: Traefik['ask'] = async (host, headers, jar) => {
    const cookies = jar?.size ? { cookie: [...jar.values()].join('; ') } : {};
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      get({ host: '127.0.0.1', port, headers: { host, ...cookies, ...headers } }, resolve).on('error', reject);
    });
    for (const line of response.headers['set-cookie'] ?? []) jar?.set(line.replace(/=.*/, ''), line.replace(/;.*/, ''));
    return `${response.statusCode} ${(await text(response)).trim()}`;
  };
  await daemon.waitUntil('Traefik to listen', () => ask('nobody.example.test'));
  return { port, daemon, ask };
}
