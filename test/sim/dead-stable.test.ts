import { expect } from 'chai';
import { release } from './world/events.ts';
import { tagOfReplicaSet } from './world/pods.ts';
import { setupOf } from './world/setups.ts';
import { World } from './world/world.ts';

describe('a basic canary whose stable pods are down', () => {
  it('keeps the superseded pods that carry the load, until a full promotion replaces them', async () => {
    const world = new World(setupOf({ replicas: 10, canary: { steps: [{ setWeight: 50 }, { pause: {} }] } }));
    const sizes = () =>
      Object.fromEntries(world.api.all('ReplicaSet').map((it) => [tagOfReplicaSet(it), it.spec.replicas]));
    await world.settle();
    release(world, 'v2');
    await world.settle();
    world.images.set('v1', 'never');
    release(world, 'v3');
    await world.settle();
    expect(world.rollout.status.currentStepIndex).to.equal(0);
    expect(sizes().v2).to.be.above(0);

    world.edit({ status: { promoteFull: true } });
    await world.settle();
    expect(world.rollout.status.phase).to.equal('Healthy');
    expect(sizes()).to.include({ v1: 0, v3: 10 });
  });
});
