import { expect } from 'chai';
import { POLICIES } from '../../controller/api/policy.ts';
import { formatTime } from '../../controller/api/time.ts';
import { ISTIO_HOSTS } from '../support/router-fixtures.ts';
import { release, resume } from './world/events.ts';
import { setupOf } from './world/setups.ts';
import { World } from './world/world.ts';

const WITH_PORT = { containers: [{ name: 'app', image: 'app:v2', ports: [{ containerPort: 80 }] }] };

async function atWeightedExperiment(podSpec, { analyses, compat = 'off', ...spec } = {}) {
  const experiment = { templates: [{ name: 'trial', specRef: 'canary', weight: 20 }], duration: '10s', analyses };
  const world = new World(
    setupOf({ router: ISTIO_HOSTS, canary: { steps: [{ experiment }, { pause: {} }] }, ...spec }),
    { snapshot: (snapshot) => ({ ...snapshot, settings: { ...snapshot.settings, policy: POLICIES[compat] } }) },
  );
  await world.settle();
  release(world, 'v2', podSpec);
  await world.settle({ runs: false });
  return world;
}

/** The Experiment's pod is ready, and its weight cannot be set. */
async function withoutItsRoute(compat, seconds = 5) {
  const world = await atWeightedExperiment(WITH_PORT, { compat });
  const [{ metadata }] = world.api.all('Experiment');
  const templateStatuses = [{ name: 'trial', status: 'Running', serviceName: 'web-trial', availableReplicas: 1 }];
  const [route] = world.api.all('VirtualService');
  // The guarantees read the route, so they do without it too.
  world.setup.router = undefined;
  world.api.remove('VirtualService', route.metadata.name);
  world.api.merge('Experiment', metadata.name, {
    status: { phase: 'Running', templateStatuses, availableAt: formatTime(world.api.now) },
  });
  await world.settle({ seconds, runs: false });
  world.api.put(route);
  await world.settle();
  return world;
}

describe('an experiment step with a weight', () => {
  it('does not start on pods without a port, which would get no request', async () => {
    const world = await atWeightedExperiment({});
    expect(world.api.all('Experiment')).to.deep.equal([]);
    expect(world.rollout.status.message).to.include("template 'trial' has a weight but no port");
  });

  it('pauses when the router refuses the weight, and runs a new Experiment once resumed', async () => {
    const world = await withoutItsRoute();
    expect(world.rollout.status).to.include({ currentStepIndex: 0, message: 'InconclusiveExperiment' });
    expect(world.api.all('Experiment').map(({ spec }) => spec.terminate)).to.deep.equal([true]);
    resume(world);
    await world.settle();
    expect(world.api.all('Experiment')).to.have.length(2);
    expect(world.rollout.status.currentStepIndex).to.equal(1);
  });

  it('bears a refusal in its first seconds', async () => {
    const world = await withoutItsRoute('off', 4);
    expect(world.rollout.status.currentStepIndex).to.equal(1);
  });

  it('goes on without its weight under compat=argo', async () => {
    const world = await withoutItsRoute('argo');
    expect(world.rollout.status.currentStepIndex).to.equal(1);
  });

  it('comes to rest, and says why, when an argument cannot be resolved', async () => {
    const args = [{ name: 'zone', valueFrom: { fieldRef: { fieldPath: 'status.alb.ingress' } } }];
    const world = await atWeightedExperiment(WITH_PORT, { analyses: [{ name: 'check', templateName: 'check', args }] });
    expect(world.rollout.status.message).to.include('invalid path status.alb.ingress');
  });

  it('is kept past its history limit until its Service has drained and gone', async () => {
    const world = await atWeightedExperiment(WITH_PORT, { analysis: { successfulRunHistoryLimit: 0 } });
    const [{ metadata }] = world.api.all('Experiment');
    const leftAfter = async (serviceName) => {
      const templateStatuses = [{ name: 'trial', status: 'Successful', serviceName }];
      world.api.merge('Experiment', metadata.name, { status: { phase: 'Successful', templateStatuses } });
      await world.settle({ runs: false });
      return world.api.all('Experiment').length;
    };
    expect(await leftAfter('web-trial')).to.equal(1);
    expect(world.rollout.status.currentStepIndex).to.equal(1);
    expect(await leftAfter(undefined)).to.equal(0);
  });
});
