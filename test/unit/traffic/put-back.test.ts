import { expect } from 'chai';
import { routerObjects } from '../../../controller/model/model-view.ts';
import { planRelease } from '../../../controller/traffic/clean-up.ts';
import { DEFAULT_ROUTER_OPTIONS } from '../../../controller/traffic/core/router.ts';
import { decodeRouting, dropsRoutes } from '../../../controller/traffic/routing-record.ts';
import { deleteReplicaSet } from '../../sim/world/events.ts';
import { servingIn } from '../../sim/world/pods.ts';
import { serviceOf } from '../../sim/world/setups.ts';
import * as fixtures from '../../support/router-fixtures.ts';
import { Release } from '../rollout/release.ts';

const { GATEWAY_HTTP, GATEWAY_KEY, ISTIO_SUBSETS, NGINX, TRAEFIK_SERVICE } = fixtures;
const HASH = 'rollouts-pod-template-hash';
const canaryPatch = (canary) => ({ spec: { strategy: { canary } } });
const NO_ROUTER = canaryPatch({ trafficRouting: null, dynamicStableScale: null });
const weightIn = (web, router) => fixtures.liveWeight(router, routerObjects(web.api));

/** Nine of ten pods are the canary's. From here on, no write may leave a share of the route with too few pods. */
async function at90(router, canary = {}) {
  const steps = [{ setWeight: 90 }, { pause: {} }];
  const web = await Release.of({ router, replicas: 10, canary: { steps, dynamicStableScale: true, ...canary } }, 'v2');
  await web.wait(10);
  expect([weightIn(web, router), web.sizes]).to.deep.equal([90, { v1: 1, v2: 9 }]);
  web.afterWrite = () => {
    for (const { service, labels, percent } of router.flows(routerObjects(web.api))) {
      const hash = (labels ?? web.api.one('Service', service).spec.selector)[HASH];
      if (hash !== undefined) expect(servingIn(web.api, hash) * 10, `pods of ${service}`).to.be.at.least(percent);
    }
  };
  return web;
}

describe('a route that the spec stops naming', () => {
  for (const router of fixtures.ROUTER_FIXTURES) {
    it(`is put back when trafficRouting is removed, and stable stays whole: ${router.name}`, async () => {
      const web = await at90(router);
      await web.after(NO_ROUTER);
      expect(web.status.message).to.contain('being put back');
      await web.wait(20);
      expect([weightIn(web, router), web.sizes]).to.deep.equal([0, { v1: 10, v2: 9 }]);
      expect(web.status.canary?.weights).to.equal(undefined);
      if (router === ISTIO_SUBSETS) return;
      await web.promote();
      await web.wait(60);
      expect([web.status.phase, web.sizes]).to.deep.equal(['Healthy', { v1: 0, v2: 10 }]);
      const records = [web.rollout, ...web.api.all('ReplicaSet')].map(
        (it) => it.metadata.annotations['outrider/routing'],
      );
      expect(records).to.deep.equal([undefined, undefined, undefined]);
    });
  }

  it('loses its header routes too', async () => {
    const header = { name: 'beta', match: [{ headerName: 'beta', headerValue: { exact: 'yes' } }] };
    for (const router of fixtures.ROUTER_FIXTURES.filter((it) => it.headerRoutes)) {
      const trafficRouting = { ...router.canary.trafficRouting, managedRoutes: [{ name: 'beta' }] };
      const web = await at90(router, {
        trafficRouting,
        steps: [{ setWeight: 90 }, { setHeaderRoute: header }, { pause: {} }],
      });
      expect(JSON.stringify(routerObjects(web.api))).to.contain('"beta"');
      await web.after(canaryPatch({ trafficRouting: null, dynamicStableScale: null, steps: [{ pause: {} }] }));
      expect(JSON.stringify(routerObjects(web.api)), router.name).not.to.contain('"beta"');
    }
  });

  it('is put back before the route that replaces it gets the weight', async () => {
    const web = await at90(GATEWAY_HTTP);
    web.api.put({ ...GATEWAY_HTTP.objects[0], metadata: { name: 'new' } });
    const weights = () => web.api.all('HTTPRoute').map(({ spec }) => spec.rules[0].backendRefs[1].weight);
    [web.afterWrite, web.guarantees.traffic.onResize] = [undefined, () => undefined];
    await web.after(canaryPatch({ trafficRouting: { plugins: { [GATEWAY_KEY]: { httpRoute: 'new' } } } }));
    expect(weights()).to.deep.equal([0, 0]);
    await web.wait(10);
    expect(weights()).to.deep.equal([0, 90]);
  });

  it('is not waited for if it is gone', async () => {
    const web = await at90(TRAEFIK_SERVICE);
    web.afterWrite = undefined;
    web.stopChecking();
    web.api.put({ ...TRAEFIK_SERVICE.objects[0], metadata: { name: 'new' } });
    web.api.remove('TraefikService', 'web');
    await web.after(canaryPatch({ trafficRouting: { traefik: { weightedTraefikServiceName: 'new' } } }));
    expect(web.api.one('TraefikService', 'new').spec.weighted.services[2].weight).to.equal(90);
  });

  it('is put back on a switch of router, also by a manifest that replaces the annotations', async () => {
    const web = await at90(TRAEFIK_SERVICE, {});
    web.api.put(NGINX.objects[0]);
    web.edit({ metadata: { annotations: null } });
    await web.after(
      canaryPatch({ dynamicStableScale: null, trafficRouting: { traefik: null, ...NGINX.canary.trafficRouting } }),
    );
    await web.wait(10);
    expect([weightIn(web, TRAEFIK_SERVICE), weightIn(web, NGINX)]).to.deep.equal([0, 90]);
  });

  it('is put back on a switch to blue-green, before its Services are let go', async () => {
    const web = await at90(TRAEFIK_SERVICE);
    web.api.put(serviceOf('active'));
    web.stopChecking();
    await web.after({
      spec: { strategy: { canary: null, blueGreen: { activeService: 'active', autoPromotionEnabled: false } } },
    });
    const hashOf = (name) => web.api.one('Service', name).spec.selector[HASH];
    expect([weightIn(web, TRAEFIK_SERVICE), hashOf(fixtures.CANARY)]).to.deep.equal([0, web.hash('v2')]);
    await web.wait(10);
    expect([web.status.phase, hashOf('active'), hashOf(fixtures.CANARY)]).to.deep.equal([
      'Paused',
      web.hash('v1'),
      undefined,
    ]);
  });

  it('keeps its weight while stable gets no pods, and a full promotion is a way out', async () => {
    const web = await at90(TRAEFIK_SERVICE);
    web.afterWrite = undefined;
    web.images.set('v1', 'never');
    await web.after(NO_ROUTER);
    await web.wait(120);
    expect([weightIn(web, TRAEFIK_SERVICE), web.sizes.v2]).to.deep.equal([90, 9]);
    await web.after({ status: { promoteFull: true } });
    await web.wait(120);
    expect([weightIn(web, TRAEFIK_SERVICE), web.status.phase]).to.deep.equal([0, 'Healthy']);
  });

  it('carries the release to its end if stable is gone', async () => {
    const web = await at90(TRAEFIK_SERVICE);
    web.afterWrite = undefined;
    deleteReplicaSet(web, web.replicaSet('v1'));
    await web.after(NO_ROUTER);
    await web.promote();
    await web.wait(120);
    expect([weightIn(web, TRAEFIK_SERVICE), web.status.phase]).to.deep.equal([0, 'Healthy']);
  });

  it('keeps the hashes in its DestinationRule until it is put back', async () => {
    const web = await at90(ISTIO_SUBSETS);
    const release = () => planRelease(web.api.one('DestinationRule', 'web'), [web.rollout], DEFAULT_ROUTER_OPTIONS);
    await web.after(NO_ROUTER);
    expect(release()).to.have.length(0);
    await web.wait(10);
    expect(release()).to.have.length(1);
  });
});

describe('the record of the routing', () => {
  const gateway = (settings) => ({ plugins: { [GATEWAY_KEY]: settings } });
  const cases = [
    ['a second router', { smi: {} }, { smi: {}, nginx: { stableIngress: 'a' } }, false],
    ['one more route', { ambassador: { mappings: ['a'] } }, { ambassador: { mappings: ['b', 'a'] } }, false],
    [
      'a switch of the plugin',
      gateway({ httpRoute: 'a' }),
      gateway({ httpRoute: 'a', disableInProgressLabel: true }),
      false,
    ],
    ['another total', { smi: {}, maxTrafficWeight: 10 }, { smi: {} }, false],
    ['one route fewer', { ambassador: { mappings: ['b', 'a'] } }, { ambassador: { mappings: ['a'] } }, true],
    ['a name in place of the default', { smi: {} }, { smi: { trafficSplitName: 'a' } }, true],
    ['another namespace', gateway({ httpRoute: 'a' }), gateway({ httpRoute: 'a', namespace: 'b' }), true],
    ['a managed route fewer', { smi: {}, managedRoutes: [{ name: 'a' }] }, { smi: {} }, true],
  ];
  for (const [name, before, after, drops] of cases) {
    it(`${drops ? 'drops a route' : 'drops none'} with ${name}`, () => {
      expect(dropsRoutes({ trafficRouting: before }, { trafficRouting: after })).to.equal(drops);
    });
  }

  it("counts as missing if it is another Rollout's, or malformed", () => {
    const rollout = { metadata: { namespace: 'shop', name: 'web' }, spec: {} };
    const read = (record) =>
      decodeRouting(rollout, JSON.stringify({ rollout: 'shop/web', trafficRouting: {}, ...record }));
    expect(read({})).to.deep.include({ trafficRouting: {} });
    for (const wrong of [{ rollout: 'shop/cart' }, { trafficRouting: 7 }, { trafficRouting: { managedRoutes: 7 } }])
      expect(read(wrong)).to.equal(undefined);
    expect(decodeRouting(rollout, '{')).to.equal(undefined);
  });
});

describe('a fault in a route', () => {
  for (const router of fixtures.ROUTER_FIXTURES.filter(({ objects }) => objects.length > 0)) {
    it(`is a Warning from the first deploy on, which is Healthy: ${router.name}`, async () => {
      const web = new Release({ router: { ...router, objects: [] } });
      web.stopChecking();
      await web.wait(3600);
      expect(web.status.phase).to.equal('Healthy');
      expect(web.notices.at(-1)).to.match(/^(TrafficRoutingError|\w+NotFound): .*"web" not found/);
    });
  }

  it('that only a step would meet is a Warning at rest', async () => {
    const header = { name: 'web', match: [{ headerName: 'beta', headerValue: { exact: 'yes' } }] };
    const trafficRouting = { ...fixtures.APISIX.canary.trafficRouting, managedRoutes: [{ name: 'web' }] };
    const web = await Release.of({
      router: fixtures.APISIX,
      canary: { trafficRouting, steps: [{ setHeaderRoute: header }] },
    });
    expect([web.status.phase, web.notices.at(-1)]).to.deep.equal([
      'Healthy',
      'TrafficRoutingError: The next release would wait: duplicate ApisixRoute [web] already exists',
    ]);
  });

  it('after a promotion neither keeps the old pods nor ends in a timeout', async () => {
    const web = await Release.of({ router: TRAEFIK_SERVICE, canary: { steps: [] } }, 'v2');
    web.stopChecking();
    expect([web.status.stableRS, web.sizes]).to.deep.equal([web.hash('v2'), { v1: 5, v2: 5 }]);
    web.api.remove('TraefikService', 'web');
    await web.wait(3600);
    expect([web.status.phase, web.sizes]).to.deep.equal(['Healthy', { v1: 0, v2: 5 }]);
  });
});
