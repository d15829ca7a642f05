// For each router: a Rollout's settings, the objects that a user applies, and a reader of where requests then go.
// The readers follow the routers' documentation and share no code with the controller.
import type { KubeObject } from '../../controller/api/objects.ts';
import { defineResource, type Resource } from '../../controller/api/resources.ts';
import type { Manifest } from '../../hack/cluster/manifests.ts';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- other projects' objects, read by their own paths
export type Json = any;

/** A share of the requests that carry no special header. */
export interface Flow {
  readonly service: string;
  /** An Istio subset's labels, which narrow the Service's selector. */
  readonly labels?: Readonly<Record<string, string>>;
  readonly role: 'stable' | 'canary' | 'experiment';
  readonly percent: number;
}

export interface RouterFixture {
  readonly name: string;
  /** The members of `strategy.canary`, for the Rollout `web`: `trafficRouting` and the Services. */
  readonly canary: { readonly trafficRouting: Json } & Json;
  /** The Services that must exist, each selecting `app: web`. */
  readonly services: readonly string[];
  /** The kinds that the router reads or writes. */
  readonly resources: readonly Resource[];
  /** What the user applies, without a namespace, with all weight on stable and much that is not the Rollout's. */
  readonly objects: readonly Manifest[];
  readonly headerRoutes: boolean;
  readonly experiments: boolean;
  /** Where requests go, given the namespace's objects. With ping-pong, `role` is that of a Rollout stable on ping. */
  flows(objects: readonly KubeObject[]): Flow[];
}

export const STABLE = 'web-stable';
export const CANARY = 'web-canary';
export const GATEWAY_KEY = 'argoproj-labs/gatewayAPI';

export const HTTP_ROUTES = defineResource('gateway.networking.k8s.io/v1', 'httproutes', 'HTTPRoute');
export const GRPC_ROUTES = defineResource('gateway.networking.k8s.io/v1', 'grpcroutes', 'GRPCRoute');
export const TCP_ROUTES = defineResource('gateway.networking.k8s.io/v1', 'tcproutes', 'TCPRoute');
export const TLS_ROUTES = defineResource('gateway.networking.k8s.io/v1', 'tlsroutes', 'TLSRoute');
export const VIRTUAL_SERVICES = defineResource('networking.istio.io/v1alpha3', 'virtualservices', 'VirtualService');
export const DESTINATION_RULES = defineResource('networking.istio.io/v1alpha3', 'destinationrules', 'DestinationRule');
export const INGRESSES = defineResource('networking.k8s.io/v1', 'ingresses', 'Ingress');
export const TRAEFIK_SERVICES = defineResource('traefik.io/v1alpha1', 'traefikservices', 'TraefikService');
export const TRAFFIC_SPLITS = defineResource('split.smi-spec.io/v1alpha1', 'trafficsplits', 'TrafficSplit');
export const MAPPINGS = defineResource('getambassador.io/v2', 'mappings', 'Mapping');
export const APISIX_ROUTES = defineResource('apisix.apache.org/v2', 'apisixroutes', 'ApisixRoute');

/** The canary's share in percent. */
export function liveWeight(fixture: RouterFixture, objects: readonly KubeObject[]): number {
  return fixture.flows(objects).reduce((sum, flow) => sum + (flow.role === 'canary' ? flow.percent : 0), 0);
}

export function manifest(resource: Resource, name: string, spec: Json, annotations: Json = {}): Manifest {
  const metadata = { name, labels: { team: 'shop' }, annotations: { 'example.test/owner': 'shop', ...annotations } };
  return { apiVersion: `${resource.group}/${resource.version}`, kind: resource.kind, metadata, spec };
}

export function pick(objects: readonly KubeObject[], { kind }: Resource, name = 'web'): Json {
  return objects.find((object) => object.kind === kind && object.metadata.name === name);
}

const ROLES: Json = { [STABLE]: 'stable', [CANARY]: 'canary', 'web-ping': 'stable', 'web-pong': 'canary' };

/** The Services `legacy` and `cart-…` are other applications'. */
function shares(weights: readonly (readonly [service: string, weight: number])[]): Flow[] {
  const ours = weights.filter(([service]) => !/^(legacy$|cart-)/.test(service));
  const total = ours.reduce((sum, [, weight]) => sum + weight, 0);
  return ours.map(([service, weight]) => ({
    service,
    role: ROLES[service] ?? 'experiment',
    percent: (100 * weight) / total,
  }));
}

const withServices = (trafficRouting: Json): Pick<RouterFixture, 'canary' | 'services'> => ({
  canary: { stableService: STABLE, canaryService: CANARY, trafficRouting },
  services: [STABLE, CANARY],
});
const PLAIN = { headerRoutes: false, experiments: false };
const pair = (nameKey: string, rest: Json): Json[] => [
  { [nameKey]: STABLE, ...rest, weight: 100 },
  { [nameKey]: CANARY, ...rest, weight: 0 },
];

function gatewayFixture(resource: Resource, key: string, spec: Json, features = PLAIN): RouterFixture {
  return {
    name: `Gateway API ${resource.kind}`,
    ...withServices({ plugins: { [GATEWAY_KEY]: { [key]: 'web' } } }),
    ...features,
    resources: [resource],
    objects: [manifest(resource, 'web', { parentRefs: [{ name: 'edge' }], ...spec })],
    flows: (objects) =>
      shares(pick(objects, resource).spec.rules[0].backendRefs.map((it: Json) => [it.name, it.weight])),
  };
}

const backendRefs = [...pair('name', { port: 80 }), { name: 'legacy', port: 80, weight: 5 }];

export const GATEWAY_HTTP = gatewayFixture(
  HTTP_ROUTES,
  'httpRoute',
  {
    hostnames: ['shop.example.test'],
    rules: [
      {
        matches: [{ path: { type: 'PathPrefix', value: '/shop' } }],
        filters: [{ type: 'RequestHeaderModifier', requestHeaderModifier: { set: [{ name: 'via', value: 'edge' }] } }],
        timeouts: { request: '7s' },
        backendRefs,
      },
      { matches: [{ path: { type: 'PathPrefix', value: '/admin' } }], backendRefs: [{ name: STABLE, port: 80 }] },
      { matches: [{ path: { type: 'PathPrefix', value: '/preview' } }], backendRefs: [{ name: CANARY, port: 80 }] },
    ],
  },
  { headerRoutes: true, experiments: true },
);
export const GATEWAY_GRPC = gatewayFixture(
  GRPC_ROUTES,
  'grpcRoute',
  { rules: [{ matches: [{ method: { service: 'shop.Cart' } }], backendRefs }] },
  { headerRoutes: true, experiments: false },
);
export const GATEWAY_TCP = gatewayFixture(TCP_ROUTES, 'tcpRoute', { rules: [{ backendRefs }] });
export const GATEWAY_TLS = gatewayFixture(TLS_ROUTES, 'tlsRoute', {
  hostnames: ['shop.example.test'],
  rules: [{ backendRefs }],
});

function virtualService(stable: Json, canary: Json): Manifest {
  const port = { number: 80 };
  return manifest(VIRTUAL_SERVICES, 'web', {
    hosts: ['shop.example.test'],
    http: [
      { name: 'old', match: [{ uri: { prefix: '/old' } }], route: [{ destination: { host: 'legacy' } }] },
      {
        name: 'primary',
        retries: { attempts: 3, perTryTimeout: '2s' },
        timeout: '7s',
        route: [
          { destination: { ...stable, port }, weight: 100, headers: { response: { set: { track: 'stable' } } } },
          { destination: { ...canary, port }, weight: 0 },
        ],
      },
    ],
  });
}

const primaryOf = (objects: readonly KubeObject[]): Json[] =>
  pick(objects, VIRTUAL_SERVICES).spec.http.find((route: Json) => route.name === 'primary').route;

export const ISTIO_HOSTS: RouterFixture = {
  name: 'Istio with two Services',
  ...withServices({ istio: { virtualService: { name: 'web', routes: ['primary'] } } }),
  headerRoutes: true,
  experiments: true,
  resources: [VIRTUAL_SERVICES],
  objects: [virtualService({ host: STABLE }, { host: CANARY })],
  flows: (objects) => shares(primaryOf(objects).map((it) => [it.destination.host, it.weight ?? 0])),
};

export const ISTIO_SUBSETS: RouterFixture = {
  name: 'Istio with subsets',
  canary: {
    trafficRouting: {
      istio: {
        virtualService: { name: 'web', routes: ['primary'] },
        destinationRule: { name: 'web', stableSubsetName: 'stable', canarySubsetName: 'canary' },
      },
    },
  },
  services: ['web'],
  headerRoutes: true,
  experiments: true,
  resources: [VIRTUAL_SERVICES, DESTINATION_RULES],
  objects: [
    manifest(DESTINATION_RULES, 'web', {
      host: 'web',
      trafficPolicy: { loadBalancer: { simple: 'LEAST_REQUEST' } },
      subsets: [
        { name: 'stable', labels: { app: 'web' }, trafficPolicy: { loadBalancer: { simple: 'RANDOM' } } },
        { name: 'canary', labels: { app: 'web' } },
        { name: 'debug', labels: { debug: 'true' } },
      ],
    }),
    virtualService({ host: 'web', subset: 'stable' }, { host: 'web', subset: 'canary' }),
  ],
  flows: (objects) =>
    primaryOf(objects).map(({ destination: { host, subset }, weight = 0 }) => ({
      service: host,
      labels: pick(objects, DESTINATION_RULES).spec.subsets.find((it: Json) => it.name === subset)?.labels,
      role: subset === 'stable' || subset === 'canary' ? subset : 'experiment',
      percent: weight,
    })),
};

function ingress(ingressClassName: string, service: string, port: Json, annotations: Json): Manifest {
  const path = (prefix: string, name: string, at: Json): Json => ({
    path: prefix,
    pathType: 'Prefix',
    backend: { service: { name, port: at } },
  });
  const rules = [
    { host: 'shop.example.test', http: { paths: [path('/old', 'legacy', { number: 80 }), path('/', service, port)] } },
    { host: 'old.example.test', http: { paths: [path('/', 'legacy', { number: 80 })] } },
  ];
  const tls = [{ hosts: ['shop.example.test'], secretName: 'shop-tls' }];
  return manifest(INGRESSES, 'web', { ingressClassName, tls, rules }, annotations);
}

export const NGINX: RouterFixture = {
  name: 'NGINX',
  ...withServices({ nginx: { stableIngress: 'web' } }),
  ...PLAIN,
  resources: [INGRESSES],
  objects: [ingress('nginx', STABLE, { number: 80 }, { 'nginx.ingress.kubernetes.io/proxy-read-timeout': '7' })],
  flows(objects) {
    const canary = pick(objects, INGRESSES, 'web-web-canary');
    const setting = (key: string): Json => canary?.metadata.annotations[`nginx.ingress.kubernetes.io/canary${key}`];
    const weight = setting('') === 'true' ? Number(setting('-weight')) : 0;
    return shares([
      [STABLE, Number(setting('-weight-total') ?? 100) - weight],
      [canary?.spec.rules[0].http.paths.at(-1).backend.service.name ?? CANARY, weight],
    ]);
  },
};

function albFixture(name: string, settings: Pick<RouterFixture, 'canary' | 'services'>): RouterFixture {
  const targetGroups = settings.services.map((serviceName, index) => ({
    serviceName,
    servicePort: 80,
    weight: index === 0 ? 100 : 0,
  }));
  const key = 'alb.ingress.kubernetes.io/actions.web-root';
  const action = JSON.stringify({ type: 'forward', forwardConfig: { targetGroups } });
  return {
    name,
    ...settings,
    headerRoutes: true,
    experiments: true,
    resources: [INGRESSES],
    objects: [ingress('alb', 'web-root', { name: 'use-annotation' }, { [key]: action })],
    flows(objects) {
      const { forwardconfig } = JSON.parse(pick(objects, INGRESSES).metadata.annotations[key].toLowerCase());
      return shares(forwardconfig.targetgroups.map((it: Json) => [it.servicename, it.weight]));
    },
  };
}

const albRouting = { alb: { ingress: 'web', rootService: 'web-root', servicePort: 80 } };
export const ALB = albFixture('ALB', withServices(albRouting));
export const ALB_PING_PONG = albFixture('ALB with ping-pong', {
  canary: { pingPong: { pingService: 'web-ping', pongService: 'web-pong' }, trafficRouting: albRouting },
  services: ['web-ping', 'web-pong'],
});

export const TRAEFIK_SERVICE: RouterFixture = {
  name: 'TraefikService',
  ...withServices({ traefik: { weightedTraefikServiceName: 'web' } }),
  ...PLAIN,
  resources: [TRAEFIK_SERVICES],
  objects: [
    manifest(TRAEFIK_SERVICES, 'web', {
      weighted: {
        services: [{ name: 'legacy', port: 80, weight: 5 }, ...pair('name', { port: 80, passHostHeader: false })],
        sticky: { cookie: { name: 'track' } },
      },
    }),
  ],
  flows: (objects) =>
    shares(pick(objects, TRAEFIK_SERVICES).spec.weighted.services.map((it: Json) => [it.name, it.weight])),
};

export const SMI: RouterFixture = {
  name: 'SMI',
  ...withServices({ smi: {} }),
  headerRoutes: false,
  experiments: true,
  resources: [TRAFFIC_SPLITS],
  objects: [],
  flows(objects) {
    const backends = pick(objects, TRAFFIC_SPLITS)?.spec.backends ?? pair('service', {});
    return shares(backends.map((it: Json) => [it.service, Number(it.weight)]));
  },
};

export const AMBASSADOR: RouterFixture = {
  name: 'Ambassador',
  ...withServices({ ambassador: { mappings: ['web'] } }),
  ...PLAIN,
  resources: [MAPPINGS],
  objects: [manifest(MAPPINGS, 'web', { prefix: '/shop/', service: `${STABLE}:80`, timeout_ms: 7000 })],
  flows(objects) {
    const { service = CANARY, weight = 0 } = pick(objects, MAPPINGS, 'web-canary')?.spec ?? {};
    return shares([
      [STABLE, 100 - weight],
      [service.split(':')[0], weight],
    ]);
  },
};

export const APISIX: RouterFixture = {
  name: 'APISIX',
  ...withServices({ apisix: { route: { name: 'web', rules: ['primary'] } } }),
  headerRoutes: true,
  experiments: false,
  resources: [APISIX_ROUTES],
  objects: [
    manifest(APISIX_ROUTES, 'web', {
      http: [
        {
          name: 'primary',
          priority: 3,
          match: { hosts: ['shop.example.test'], paths: ['/*'] },
          timeout: { read: '7s' },
          backends: pair('serviceName', { servicePort: 80 }),
        },
        { name: 'old', match: { paths: ['/old'] }, backends: [{ serviceName: 'legacy', servicePort: 80 }] },
      ],
    }),
  ],
  flows: (objects) =>
    shares(pick(objects, APISIX_ROUTES).spec.http[0].backends.map((it: Json) => [it.serviceName, it.weight])),
};

/** Those whose Services keep their roles, which leaves out `ALB_PING_PONG`. */
export const ROUTER_FIXTURES: readonly RouterFixture[] = [
  GATEWAY_HTTP,
  GATEWAY_GRPC,
  GATEWAY_TCP,
  GATEWAY_TLS,
  ISTIO_HOSTS,
  ISTIO_SUBSETS,
  NGINX,
  ALB,
  TRAEFIK_SERVICE,
  SMI,
  AMBASSADOR,
  APISIX,
];
