import { expect } from 'chai';
import { syncReplicaSets } from '../../../controller/model/model-pods.ts';
import { modelView } from '../../../controller/model/model-view.ts';
import { buildSnapshot } from '../../../controller/rollout/build-snapshot.ts';
import { plan } from '../../../controller/rollout/plan.ts';
import { release } from '../../sim/world/events.ts';
import { Release } from './release.ts';

const debounceOf = ({ api, rollout }) =>
  plan(buildSnapshot(rollout, modelView(api, rollout), { answers: new Map(), failures: [] }), api.now).writes.map(
    ({ id, debounceMs }) => `${id} ${debounceMs}`,
  );

/** The canary's pod has been made and is not ready, and the status does not count it yet. */
async function starting() {
  const it = await Release.of();
  release(it, 'v2');
  await it.passes();
  syncReplicaSets(it.api);
  return it;
}

describe('how long a status write may wait', () => {
  it('is three seconds for the counts of pods that are starting', async () => {
    expect(debounceOf(await starting())).to.deep.equal(['status 3000']);
  });

  it('is one second once there is a cause to name', async () => {
    const update = await starting();
    const pod = update.api.all('Pod').find(({ ready }) => !ready);
    update.api.put({ ...pod, blocker: { isError: true, text: 'cannot pull its image' } });
    expect(debounceOf(update)).to.deep.equal(['status 1000']);
  });

  it('is one second for the counts of a paused Rollout', async () => {
    const paused = await Release.of({}, 'v2');
    paused.edit({ status: { readyReplicas: 1 } });
    expect(debounceOf(paused)).to.deep.equal(['status 1000']);
  });

  it('is not at all for a step that is complete', async () => {
    const update = await starting();
    update.startPods();
    syncReplicaSets(update.api);
    expect(debounceOf(update)).to.deep.equal(['status undefined']);
  });
});
