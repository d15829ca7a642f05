import { expect } from 'chai';
import { release, resume } from './world/events.ts';
import { setupOf } from './world/setups.ts';
import { stateOf } from './world/states.ts';
import { World } from './world/world.ts';

describe('a basic canary whose stable pods are down', () => {
  for (const [replicas, limits] of [
    [10, {}],
    [2, { maxSurge: 0, maxUnavailable: 1 }],
    [4, { maxSurge: 1, maxUnavailable: 0 }],
  ]) {
    it(`takes a fix through its steps while a superseded revision carries the load: ${replicas} ${JSON.stringify(limits)}`, async () => {
      const world = new World(setupOf({ replicas, canary: { ...limits, steps: [{ setWeight: 50 }, { pause: {} }] } }));
      await world.settle();
      release(world, 'v2');
      await world.settle();
      world.images.set('v1', 'never');
      release(world, 'v3');
      await world.settle({ seconds: 200 });
      expect(world.rollout.status).to.include({ phase: 'Paused', currentStepIndex: 1 });
      expect(stateOf(world).serving.v3).to.equal(replicas / 2);

      resume(world);
      await world.settle();
      expect([world.rollout.status.phase, stateOf(world).sizes]).to.deep.equal(['Healthy', { v3: replicas }]);
    });
  }
});
