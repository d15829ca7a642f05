// Orderings that have caused outages, for every router. The guarantees are checked after each write here too.
import { expect } from 'chai';
import { NGINX } from '../support/router-fixtures.ts';
import { release, resume } from './world/events.ts';
import { ROUTERS, setupOf } from './world/setups.ts';
import { distinct, pausedAt, stateOf, watch } from './world/states.ts';
import { World } from './world/world.ts';

async function atFirstPause(router, canary, spec = {}) {
  const world = new World(setupOf({ router, canary, ...spec }));
  await world.settle();
  release(world, 'v2');
  await world.settle();
  expect(world.rollout.status.phase).to.equal('Paused');
  return world;
}

const secondsBetween = (states, first, second) => (states.find(second).at - states.find(first).at) / 1000;

for (const router of ROUTERS) {
  const swapsRoles = router.canary.pingPong !== undefined;

  describe(`the order of changes with ${router.name}`, () => {
    it('regrows a dynamic stable for a new image, and returns weight only as its pods come', async () => {
      const world = await atFirstPause(router, { dynamicStableScale: true, steps: pausedAt(75) });
      const states = watch(world);
      expect(states[0]).to.deep.include({ sizes: { v1: 1, v2: 3 }, traffic: { v1: 25, v2: 75 } });
      release(world, 'v3');
      await world.settle({ pods: 1 });
      expect(distinct(states.map(({ traffic }) => traffic.v2 ?? 0))).to.deep.equal([75, 50, 25, 0]);
      for (const { traffic, serving } of states) expect(serving.v1 * 25).to.be.at.least(traffic.v1);
      expect(stateOf(world)).to.deep.include({ sizes: { v1: 1, v3: 3 }, traffic: { v1: 25, v3: 75 } });
    });

    it('keeps the canary serving on a return to stable, until stable can carry the load', async () => {
      const world = await atFirstPause(router, { dynamicStableScale: true, steps: pausedAt(90) });
      release(world, 'v1');
      await world.settle({ pods: 0 });
      expect(stateOf(world)).to.deep.include({
        sizes: { v1: 4, v2: 4 },
        serving: { v1: 1, v2: 4 },
        traffic: { v1: 25, v2: 75 },
      });
      await world.settle();
      expect(stateOf(world)).to.deep.include({ sizes: { v1: 4 }, traffic: { v1: 100 } });
    });

    it('takes 5% off a canary and drains it before a new image gets its place', async () => {
      const world = await atFirstPause(router, { steps: pausedAt(5) });
      const states = watch(world);
      release(world, 'v3');
      await world.settle();
      expect(
        secondsBetween(
          states,
          (it) => !it.traffic.v2,
          (it) => !it.selected.includes('v2'),
        ),
      ).to.be.at.least(5);
      expect(stateOf(world).traffic).to.deep.equal({ v1: 95, v3: 5 });
    });

    it('changes no selector for a new Rollout until all its pods are available', async () => {
      const world = new World(setupOf({ router, canary: { steps: pausedAt(5) } }));
      await world.settle({ pods: 0 });
      world.startPods(3);
      await world.settle({ pods: 0 });
      expect(stateOf(world)).to.deep.include({ serving: { v1: 3 }, selected: [], traffic: { any: 100 } });
      await world.settle();
      expect(stateOf(world).traffic).to.deep.equal({ v1: 100 });
    });

    for (const [name, act, tag] of [
      ['after the last step', resume, 'v1'],
      ['on abort', (world) => world.edit({ status: { abort: true } }), 'v2'],
    ]) {
      it(`moves the weight and drains before pods leave, ${name}`, async () => {
        const world = await atFirstPause(router, {
          steps: pausedAt(50),
          scaleDownDelaySeconds: 0,
          abortScaleDownDelaySeconds: 1,
        });
        const states = watch(world);
        act(world);
        await world.settle();
        const idle = (it) => !it.traffic[tag];
        expect(secondsBetween(states, idle, (it) => !it.sizes[tag])).to.be.at.least(5);
        if (!swapsRoles) expect(secondsBetween(states, idle, (it) => !it.selected.includes(tag))).to.be.at.least(5);
      });
    }

    // Behind NGINX it keeps one pod.
    if (router !== NGINX)
      it('empties a dynamic stable only after the drain that follows 100', async () => {
        const world = await atFirstPause(router, { dynamicStableScale: true, steps: pausedAt(99, 100) });
        const states = watch(world);
        expect(states[0].sizes).to.deep.equal({ v1: 1, v2: 4 });
        resume(world);
        await world.settle();
        expect(
          secondsBetween(
            states,
            (it) => !it.traffic.v1,
            (it) => !it.sizes.v1,
          ),
        ).to.be.at.least(5);
      });

    for (const dynamicStableScale of [false, true]) {
      it(`takes a good image through its steps when a ${dynamicStableScale ? 'dynamic' : 'whole'} stable has no pod`, async () => {
        const world = new World(setupOf({ router, canary: { dynamicStableScale, steps: pausedAt(25) } }));
        await world.settle();
        world.images.set('v1', 'never');
        release(world, 'v2');
        await world.settle();
        expect(stateOf(world).traffic).to.deep.equal({ v1: 75, v2: 25 });
        resume(world);
        await world.settle();
        expect(stateOf(world)).to.deep.include({ sizes: { v2: 4 }, traffic: { v2: 100 } });
      });
    }

    it('neither completes nor scales down while the routers cannot confirm', async () => {
      const bug = {};
      const world = new World(setupOf({ router, canary: { dynamicStableScale: true, steps: pausedAt(25) } }), bug);
      await world.settle();
      release(world, 'v2');
      await world.settle();
      // The write is planned and never lands, which is all that a router without a status can show of a failure.
      bug.writes = (writes) => writes.filter(({ id }) => !id.startsWith('router/'));
      resume(world);
      await world.settle();
      expect(stateOf(world)).to.deep.include({ sizes: { v1: 3, v2: 4 }, traffic: { v1: 75, v2: 25 } });
      expect(world.rollout.status.phase).to.equal('Progressing');
    });
  });
}
