// Other applications' rules, namespaces and backends are added to each router's route. Through a whole release, a model
// of the proxy must send their requests where it sent them before.
import { expect } from 'chai';
import fc from 'fast-check';
import * as proxies from '../../../support/proxies.ts';
import * as fixtures from '../../../support/router-fixtures.ts';
import { CANARY, manifest, STABLE } from '../../../support/router-fixtures.ts';
import { Bench, headerRoute, stored, TRIAL } from './bench.ts';

const HOST = 'shop.example.test';
const PATHS = ['/', '/shop', '/shop/cart', '/old'];
const OURS = new RegExp(`^shop/(${STABLE}|${CANARY}|trial|web#(stable|canary|trial))$`);
const TO_CANARY = [`shop/${CANARY}`, 'shop/web#canary'];

const mirror = {
  name: 'shadow',
  mirror: { name: 'shadow', percentage: 10, match: [{ method: { exact: 'GET' } }, { path: { prefix: '/shop/cart' } }] },
};
const RELEASE = [
  [0, { routes: [headerRoute()] }],
  [10, { routes: [headerRoute(), mirror] }],
  [10, { routes: [mirror], additional: [TRIAL] }],
  [55, {}],
  [100, {}],
  [0, {}],
];

const requests = [HOST, 'old.example.test'].flatMap((host) =>
  [...PATHS, '/shop/cart/7', '/shop.Cart/Add'].flatMap((path) =>
    ['GET', 'POST'].flatMap((method) =>
      [{}, { 'x-beta': 'yes' }, { 'x-beta': 'yes', 'x-team': 'api' }].map((headers) => ({
        host,
        path,
        method,
        headers,
        query: method === 'GET' ? { team: 'api' } : {},
      })),
    ),
  ),
);

/** Some of them have our names, for their Services in another namespace and for their rule. */
const neighbour = fc.record({
  path: fc.constantFrom(...PATHS),
  pathType: fc.constantFrom('Prefix', 'Exact', 'ImplementationSpecific'),
  only: fc.constantFrom('', '', 'method', 'header', 'query'),
  backends: fc.constantFrom('own', 'pair', 'namesakes', 'namesake', 'third'),
  name: fc.constantFrom('api', 'api', 'beta', 'beta-1', 'primary'),
  first: fc.boolean(),
});

function backendsOf({ backends }) {
  if (backends === 'pair')
    return [
      ['api-stable', 'shop', 70],
      ['api-canary', 'shop', 30],
    ];
  if (backends === 'namesakes')
    return [
      [STABLE, 'prod', 90],
      [CANARY, 'prod', 10],
    ];
  return backends === 'namesake' ? [[CANARY, 'prod', 7]] : [['api', 'shop', 25]];
}

const place = (list, { first }, entry) => (first ? list.unshift(entry) : list.push(entry));
const inShop = (object) => ({ ...object, metadata: { ...object.metadata, namespace: 'shop' } });

function addToGateway([{ kind, spec }], it) {
  const backendRefs = backendsOf(it).map(([name, namespace, weight]) => ({ name, namespace, port: 80, weight }));
  const ours = spec.rules.find((rule) => rule.backendRefs[0].name === STABLE && !rule.backendRefs[0].namespace);
  if (it.backends === 'third' || /^T/.test(kind)) {
    if (it.first) ours.backendRefs[0].weight = 3;
    ours.backendRefs.push(...backendRefs, {
      name: CANARY,
      group: 'multicluster.x-k8s.io',
      kind: 'ServiceImport',
      weight: 3,
    });
    return;
  }
  const match = {
    ...(kind === 'GRPCRoute'
      ? { method: { service: 'shop.Cart' } }
      : { path: { type: it.pathType === 'Exact' ? 'Exact' : 'PathPrefix', value: it.path } }),
    ...(it.only === 'header' && { headers: [{ name: 'x-team', value: 'api' }] }),
    ...(kind === 'HTTPRoute' &&
      { method: { method: 'POST' }, query: { queryParams: [{ name: 'team', value: 'api' }] } }[it.only]),
  };
  place(spec.rules, it, {
    name: spec.rules.some(({ name }) => name === it.name) ? undefined : it.name,
    matches: [match],
    backendRefs,
  });
}

function addToIstio(objects, it) {
  const { spec } = objects.at(-1);
  const bySubset = objects.length > 1 && it.backends !== 'own' && it.backends !== 'third';
  const route = backendsOf(it).map(([name, namespace, weight]) => ({
    destination: bySubset
      ? { host: `${namespace === 'shop' ? 'api' : 'web'}.${namespace}.svc.cluster.local`, subset: name.split('-')[1] }
      : { host: `${name}.${namespace}` },
    weight,
  }));
  const ours = spec.http.find(({ timeout }) => timeout);
  ours.match ??= [{ uri: { prefix: '/shop' }, authority: { exact: HOST } }];
  ours.rewrite = { uri: '/v2' };
  spec.tcp = [{ route }];
  const match = {
    uri: it.pathType === 'Exact' ? { exact: it.path } : { prefix: it.path },
    ...{ method: { method: { exact: 'POST' } }, header: { headers: { 'x-team': { exact: 'api' } } } }[it.only],
  };
  if (it.backends !== 'third') place(spec.http, it, { name: it.name, match: [match], route });
  else if (ours.route.length === 2) {
    ours.route[0].weight -= 25;
    ours.route.push(...route);
  }
}

function addPath([{ spec }], it, name, port) {
  const path = it.pathType === 'ImplementationSpecific' ? `${it.path}*` : it.path;
  const { paths } = spec.rules[0].http;
  if (!paths.some((other) => other.path === path))
    place(paths, it, { path, pathType: it.pathType, backend: { service: { name, port } } });
}

function addToNginx(objects, it) {
  addPath(objects, it, 'api', { number: 80 });
  const [stable] = objects;
  const paths = stable.spec.rules[0].http.paths.filter(({ backend }) => backend.service.name === 'api');
  if (it.backends !== 'pair' || paths.length === 0) return;
  const rules = [
    { host: HOST, http: { paths: paths.map((path) => ({ ...path, backend: { service: { name: 'api-canary' } } })) } },
  ];
  const annotations = {
    'nginx.ingress.kubernetes.io/canary': 'true',
    'nginx.ingress.kubernetes.io/canary-weight': '30',
  };
  objects.push(inShop(manifest(fixtures.INGRESSES, `api-canary-${objects.length}`, { rules }, annotations)));
}

function addToAlb(objects, it) {
  const { annotations } = objects[0].metadata;
  const key = (sort, name = 'web-root') => `alb.ingress.kubernetes.io/${sort}.${name}`;
  annotations[key('transforms')] = '[{"type":"url-rewrite"}]';
  if (it.only === 'method')
    annotations[key('conditions')] = '[{"field":"http-request-method","httpRequestMethodConfig":{"values":["GET"]}}]';
  if (it.backends === 'third') {
    const action = JSON.parse(annotations[key('actions')]);
    action.forwardConfig.targetGroups[0].weight = it.first ? 75 : 3;
    action.forwardConfig.targetGroups.push(
      it.first ? { serviceName: 'api', servicePort: 80, weight: 25 } : { targetGroupARN: 'arn:api', weight: 1 },
    );
    if (action.forwardConfig.targetGroups.length === 3) annotations[key('actions')] = JSON.stringify(action);
  } else if (it.backends === 'own') addPath(objects, it, it.name, { number: 80 });
  else {
    annotations[key('actions', it.name)] =
      '{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"api","servicePort":80,"weight":1}]}}';
    addPath(objects, it, it.name, { name: 'use-annotation' });
  }
}

function addToTraefik([{ spec }], it) {
  for (const [name, namespace, weight] of backendsOf(it))
    place(spec.weighted.services, it, { name, namespace, weight });
}

function addToSmi(objects, it) {
  const [[name, namespace]] = backendsOf(it);
  const split = manifest(fixtures.TRAFFIC_SPLITS, namespace === 'prod' ? 'web' : name, {
    service: name,
    backends: backendsOf(it).map(([service, , weight]) => ({ service, weight })),
  });
  objects.push({ ...split, metadata: { ...split.metadata, namespace } });
}

function addToAmbassador(objects, it) {
  const [[name, namespace]] = backendsOf(it);
  const spec = {
    prefix: it.path,
    method: it.only === 'method' ? 'POST' : undefined,
    service: `${name}.${namespace}:80`,
  };
  objects.push(inShop(manifest(fixtures.MAPPINGS, `api-${objects.length}`, spec)));
}

function addToApisix([{ spec }], it) {
  const backends = backendsOf(it).map(([name, , weight]) => ({ serviceName: name.replace('web', 'api'), weight }));
  if (it.backends === 'third') return void spec.http.find(({ name }) => name === 'primary').backends.push(...backends);
  const exprs = it.only === 'header' ? [{ subject: { name: 'x-team' }, value: 'api' }] : undefined;
  const match = { paths: [it.pathType === 'Exact' ? it.path : `${it.path}*`], exprs };
  place(spec.http, it, { name: `api-${spec.http.length}`, priority: it.first ? 4 : 1, match, backends });
}

const MESH_REQUESTS = ['shop', 'prod'].flatMap((namespace) =>
  [STABLE, CANARY, 'api', 'api-stable'].map((name) => ({ host: `${namespace}/${name}`, path: '/' })),
);
const ROUTERS = new Map([
  ...[fixtures.GATEWAY_HTTP, fixtures.GATEWAY_GRPC, fixtures.GATEWAY_TCP, fixtures.GATEWAY_TLS].map((it) => [
    it,
    [proxies.gateway, addToGateway],
  ]),
  ...[fixtures.ISTIO_HOSTS, fixtures.ISTIO_SUBSETS].map((it) => [it, [proxies.istio, addToIstio]]),
  [fixtures.NGINX, [proxies.nginx, addToNginx]],
  [fixtures.ALB, [proxies.alb, addToAlb]],
  [fixtures.TRAEFIK_SERVICE, [proxies.traefik, addToTraefik]],
  [fixtures.SMI, [proxies.smi, addToSmi, MESH_REQUESTS]],
  [fixtures.AMBASSADOR, [proxies.ambassador, addToAmbassador]],
  [fixtures.APISIX, [proxies.apisix, addToApisix]],
]);

const theirs = ({ backends }) =>
  backends.filter(({ to }) => !OURS.test(to)).map(({ to, share }) => `${to} ${share.toFixed(3)}`);
const summary = (outcome) => JSON.stringify([theirs(outcome), outcome.treatment]);

describe("other applications' requests", () => {
  for (const fixture of fixtures.ROUTER_FIXTURES) {
    it(`keep their destination through a release behind ${fixture.name}`, () => {
      const [proxy, add, asked = requests] = ROUTERS.get(fixture);
      const seen = { theirs: 0, canary: 0, testers: 0 };
      const property = fc.property(
        fc.array(neighbour, { minLength: 1, maxLength: 4 }),
        fc.boolean(),
        (neighbours, sticky) => {
          const bench = new Bench(fixture);
          if (sticky) bench.change({ metadata: { annotations: { 'outrider/session-affinity': 'cookie' } } });
          for (const it of neighbours) add(bench.objects, it);
          bench.objects = stored(bench.objects);
          const before = asked.map((request) => proxy(bench.objects, request));

          for (const [weight, extras] of RELEASE) {
            const { verdict } = bench.settle(weight, extras);
            // Only a route that we would add can be refused. No neighbour keeps the weight from being written.
            expect(bench.observe().canaryWeights, verdict.reason).to.deep.equal([weight]);
            asked.forEach((request, index) => {
              const [was, is] = [before[index], proxy(bench.objects, request)];
              const isOurs = was.backends.some(({ to }) => OURS.test(to));
              const toCanary = TO_CANARY.reduce((sum, to) => sum + proxies.shareOf(is, to), 0);
              const isTester = isOurs && toCanary === 1 && extras.routes?.[0]?.header && request.headers?.['x-beta'];
              const expected = isTester ? summary({ ...was, backends: [] }) : summary(was);
              const isSame = isOurs ? summary(is) === expected : JSON.stringify(is) === JSON.stringify(was);
              if (!isSame) expect(is, `${JSON.stringify(request)} at weight ${weight}`).to.deep.equal(was);
              seen.theirs += Number(theirs(was).length > 0);
              seen.canary += Number(isOurs && weight === 55 && toCanary > 0 && toCanary < 1);
              seen.testers += Number(Boolean(isTester));
            });
          }
        },
      );
      fc.assert(property, { seed: 16, numRuns: 40 });
      expect([seen.theirs > 0, seen.canary > 0, seen.testers > 0]).to.deep.equal([true, true, fixture.headerRoutes]);
    });
  }
});
