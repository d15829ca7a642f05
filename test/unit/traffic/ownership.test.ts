import { expect } from 'chai';
import { applyMergePatch } from '../../../controller/api/json.ts';
import { modelView, routerObjects } from '../../../controller/model/model-view.ts';
import { ClaimIndex } from '../../../controller/rollout/controller/claim-index.ts';
import { claimKeys } from '../../../controller/rollout/validation/claims.ts';
import { recreate } from '../../sim/world/events.ts';
import { neighbourActs } from '../../sim/world/neighbour.ts';
import { ROUTERS, setupOf } from '../../sim/world/setups.ts';
import * as fixtures from '../../support/router-fixtures.ts';
import { Release, STEPS } from '../rollout/release.ts';

const [COPY, SHARER] = [3, 1];
const weightOf = (it) => it.status.canary.weights.canary.weight;

describe('one owner', () => {
  for (const router of ROUTERS) {
    it(`refuses a copy, which writes nothing and disturbs nothing: ${router.name}`, async () => {
      const web = await Release.of({ router }, 'v2');
      const before = [routerObjects(web.api), web.api.all('Service'), web.rollout];
      await neighbourActs(web, COPY);
      await web.wait(10);
      expect(web.neighbour.rollout.status).to.include({ phase: 'Degraded' });
      expect(web.neighbour.rollout.status.message).to.match(/is managed by another Rollout.*"web"/);
      expect([routerObjects(web.api), web.api.all('Service'), web.rollout]).to.deep.equal(before);
    });

    it(`lets two Rollouts release through one route: ${router.name}`, async () => {
      const web = await Release.of({ router }, 'v2');
      await neighbourActs(web, SHARER);
      await web.wait(10);
      await web.neighbour.run();
      await web.promote();
      await web.wait(10);
      await web.neighbour.run();
      expect([weightOf(web), weightOf(web.neighbour.rollout)]).to.deep.equal([60, 40]);
    });
  }

  it('takes nothing from a younger Rollout when an older one is edited to name its subsets', async () => {
    const web = await Release.of({ router: fixtures.ISTIO_SUBSETS }, 'v2');
    await neighbourActs(web, SHARER);
    const { trafficRouting } = web.neighbour.rollout.spec.strategy.canary;
    web.edit({ spec: { strategy: { canary: { trafficRouting } } } });
    await web.wait(10);
    await web.neighbour.run();
    expect(web.status.message).to.contain(
      'Subset "cart-stable" of DestinationRule "web" is managed by another Rollout, "cart"',
    );
    // Its own subsets are still its own, so it can be aborted.
    await web.after({ status: { abort: true } });
    expect(fixtures.liveWeight(fixtures.ISTIO_SUBSETS, routerObjects(web.api))).to.equal(0);
  });

  it('gives a Service that has no manager yet to the older Rollout', () => {
    const web = new Release({ blueGreen: { activeService: 'active' } });
    web.api.now += 1000;
    const { metadata: _metadata, ...manifest } = web.rollout;
    const copy = web.api.put({ ...manifest, metadata: { name: 'a-copy' } });
    expect(modelView(web.api, copy).holderOf('model/Service "active"')).to.equal('web');
  });
});

describe('the index of claims', () => {
  const manifest = setupOf({ router: fixtures.ISTIO_SUBSETS }).objects.at(-1);
  const rolloutOf = (second, namespace = 'shop') =>
    applyMergePatch(manifest, {
      metadata: { name: `web-${second}`, namespace, creationTimestamp: new Date(second * 1000).toISOString() },
    });
  const [claim] = claimKeys(rolloutOf(0));

  it('wakes nobody for 500 copies or their status, and the rest when the holder goes', () => {
    const woken = [];
    const index = new ClaimIndex((key) => woken.push(key));
    const copies = Array.from({ length: 500 }, (_, second) => rolloutOf(second + 1));
    index.update(undefined, rolloutOf(0, 'other'));
    for (const copy of copies) index.update(undefined, copy);
    for (const copy of copies) index.update(copy, { ...copy, status: { phase: 'Degraded' } });
    expect([index.holderOf(claim), woken]).to.deep.equal(['web-1', []]);
    index.update(copies[0], undefined);
    expect([index.holderOf(claim), new Set(woken).size]).to.deep.equal(['web-2', 499]);
  });

  it('finds the oldest in whatever order they are listed, and forgets a claim that is given up', () => {
    const index = new ClaimIndex(() => undefined);
    const all = [2, 1, 3].map((second) => rolloutOf(second));
    for (const it of all) index.update(undefined, it);
    expect(index.holderOf(claim)).to.equal('web-1');
    for (const it of all) index.update(it, { ...it, spec: { strategy: { canary: {} } } });
    expect(index.holderOf(claim)).to.equal(undefined);
  });
});

describe('a Rollout that is deleted with --cascade=orphan and applied again', () => {
  const header = { setHeaderRoute: { name: 'beta', match: [{ headerName: 'b', headerValue: { exact: 'yes' } }] } };
  const withHeader = {
    steps: [{ setWeight: 20 }, header, ...STEPS.slice(1)],
    trafficRouting: { ...fixtures.APISIX.canary.trafficRouting, managedRoutes: [{ name: 'beta' }] },
  };
  for (const [router, canary] of [
    [fixtures.NGINX],
    [fixtures.SMI],
    [fixtures.AMBASSADOR],
    [fixtures.APISIX, withHeader],
  ]) {
    it(`adopts what it made, and goes on: ${router.name}`, async () => {
      const web = await Release.of({ router, canary: canary ?? { steps: STEPS } }, 'v2');
      recreate(web);
      await web.wait(10);
      await web.promote();
      const owners = routerObjects(web.api).flatMap(({ metadata }) => metadata.ownerReferences ?? []);
      expect([weightOf(web), owners.map(({ uid }) => uid)]).to.deep.equal([60, [web.rollout.metadata.uid]]);
    });
  }
});
