// Random routed histories, with a plugin in place of their router. Its route is an object that the plan never reads.
import { expect } from 'chai';
import { CANARY, STABLE } from '../support/router-fixtures.ts';
import { Release } from '../unit/rollout/release.ts';
import { historyOf, play } from './world/history.ts';
import { setupOf } from './world/setups.ts';

const HISTORIES = 20;
const route = (weight: number) => ({ kind: 'PluginRoute', metadata: { name: 'web' }, spec: { weight } });
const trafficRouting = { plugins: { 'acme/router': {} }, managedRoutes: [{ name: 'beta' }, { name: 'copy' }] };

const ROUTER = {
  canary: { stableService: STABLE, canaryService: CANARY, trafficRouting },
  services: [STABLE, CANARY],
  objects: [route(0)],
  flows(objects) {
    const { weight } = objects.find(({ kind }) => kind === 'PluginRoute').spec;
    return [
      { service: STABLE, role: 'stable', percent: 100 - weight },
      { service: CANARY, role: 'canary', percent: weight },
    ];
  },
};

/** Of its first calls, some fail before they change the route, and some after. */
function unreliablePlugin(world, seed: number): void {
  let calls = 0;
  // As the engine does, it asks again after a failure.
  const answer = world.answer.bind(world);
  world.answer = () => {
    for (const [key, { ok }] of world.answers) if (!ok && key.includes('routerPlugin')) world.answers.delete(key);
    return answer();
  };
  world.outside.set('routerPlugin', ({ weight }) => {
    const fate = ++calls > 30 ? 'works' : ['works', 'dies', 'works', 'works', 'diesAfter'][(calls * calls + seed) % 5];
    if (fate !== 'dies' && world.api.one('PluginRoute', 'web').spec.weight !== weight) {
      world.deliver('PluginRoute');
      const flows = world.guarantees.traffic.flows();
      world.api.put(route(weight));
      world.deliver('PluginRoute');
      world.guarantees.traffic.onShift(flows);
    }
    return fate === 'works' ? { ok: true, value: { inForce: true } } : { ok: false, message: 'it was killed' };
  });
}

describe('a router plugin', () => {
  it('keeps the guarantees in random histories', async () => {
    for (let seed = 1, played = 0; played < HISTORIES; seed++) {
      const { setup, events } = historyOf(seed);
      if (setup.router === undefined || setup.router.canary.pingPong) continue;
      const { strategy, ...spec } = setup.objects.at(-1).spec;
      if (spec.workloadRef !== undefined) continue;
      played++;
      const history = {
        setup: setupOf({ ...spec, router: ROUTER, canary: { ...strategy.canary, ...ROUTER.canary } }),
        // A route that Git resets cannot be seen, so nothing is promised until the next call.
        events: events.filter(([name]) => name !== 'resetRoute'),
      };
      const error = await play(history, { prepare: (world) => unreliablePlugin(world, seed) });
      expect(error?.message, `seed ${seed}`).to.equal(undefined);
    }
  });

  async function recorded(canary, router = ROUTER) {
    const web = await Release.of({ router, canary });
    web.stopChecking();
    const calls = [];
    const plugin = { reply: { ok: true, value: { inForce: true } } };
    web.outside.set('routerPlugin', (call) => (calls.push(call), plugin.reply));
    await web.push('v2');
    await web.wait(30);
    return { web, calls, plugin };
  }

  it('keeps pods and selectors until it has confirmed an abort, and says why', async () => {
    const { web, plugin } = await recorded({ steps: [{ setWeight: 40 }, { pause: {} }] });
    const selected = () => web.api.one('Service', CANARY).spec.selector['rollouts-pod-template-hash'];
    plugin.reply = { ok: false, message: 'router plugin acme/router: it was killed' };
    await web.after({ status: { abort: true } });
    web.restart();
    await web.wait(300);
    expect([web.sizes, selected()]).to.deep.equal([{ v1: 5, v2: 2 }, web.hash('v2')]);
    expect(web.status.message).to.contain('acme/router: it was killed');
    expect(web.status.canary.weights.verified).to.equal(false);
    plugin.reply = { ok: true, value: { inForce: true } };
    web.restart();
    await web.wait(300);
    expect([web.sizes, selected()]).to.deep.equal([{ v1: 5, v2: 0 }, web.hash('v1')]);
  });

  it('is not given a weight that an abort has overtaken', async () => {
    const { web, calls } = await recorded({
      steps: [{ setWeight: 30 }, { pause: {} }, { setWeight: 40 }, { pause: {} }],
    });
    web.edit({ status: { pauseConditions: null } });
    web.deliver();
    web.edit({ status: { abort: true } });
    await web.pass();
    web.answer();
    await web.wait(60);
    expect(calls.map(({ weight }) => weight))
      .to.include(30)
      .and.not.include(40);
  });

  it('is told of an abort while status cannot be written', async () => {
    const { web, calls } = await recorded({ steps: [{ setWeight: 40 }, { pause: {} }] });
    web.bug.writes = (writes) => writes.filter(({ id }) => id !== 'status');
    web.edit({ status: { abort: true } });
    await web.passes(2);
    expect([web.status.canary.weights.canary.weight, calls.at(-1).weight]).to.deep.equal([40, 0]);
  });

  it('sets header routes, removes the others by name, and removes all on an abort', async () => {
    const setHeaderRoute = { name: 'beta', match: [{ headerName: 'beta', headerValue: { exact: 'yes' } }] };
    const setMirrorRoute = { name: 'copy', match: [{ method: { exact: 'GET' } }] };
    const steps = [{ setWeight: 20 }, { setHeaderRoute }, { pause: {} }, { setMirrorRoute }];
    const { web, calls } = await recorded({ steps });
    expect(web.status.currentStepIndex).to.equal(2);
    expect(JSON.parse(JSON.stringify(calls.at(-1)))).to.deep.include({
      removesAllRoutes: false,
      routes: [{ setMirrorRoute: { name: 'copy' } }, { setHeaderRoute }],
    });
    await web.after({ status: { abort: true } });
    expect(calls.at(-1)).to.deep.include({ weight: 0, removesAllRoutes: true, routes: [] });
  });

  it('picks pods by hash when the Rollout names no Services', async () => {
    const router = { ...ROUTER, canary: { trafficRouting }, services: [], flows: () => [] };
    const { web, calls } = await recorded({ steps: [{ setWeight: 20 }, { pause: {} }] }, router);
    expect(calls.at(-1)).to.include({ weight: 20, canaryHash: web.hash('v2'), stableHash: web.hash('v1') });
    await web.promote();
    await web.wait(120);
    expect(calls.at(-1)).to.include({ weight: 0, stableHash: web.hash('v2') });
    expect(web.sizes).to.deep.equal({ v1: 0, v2: 5 });
  });
});
