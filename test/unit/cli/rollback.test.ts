// The command against the model cluster, with the real plan behind it.
import { expect } from 'chai';
import { rollback } from '../../../cli/operations/rollback.ts';
import { applyMergePatch } from '../../../controller/api/json.ts';
import { GATEWAY_HTTP } from '../../support/router-fixtures.ts';
import { Release } from '../rollout/release.ts';

const steps = [{ setWeight: 20 }, { pause: {} }];
const STRATEGIES = {
  'a canary': { canary: { steps } },
  'a routed canary': { router: GATEWAY_HTTP, canary: { steps } },
  'blue-green': { blueGreen: { activeService: 'active', autoPromotionEnabled: false } },
};

/** What the command says, whether it acts or refuses. */
async function type(web, toRevision?) {
  // The model takes only merge patches.
  const asMerge = (operations) =>
    operations
      .map(({ path, value }) =>
        path
          .split('/')
          .slice(1)
          .reduceRight((inner, key) => ({ [key]: inner }), value),
      )
      .reduce(applyMergePatch);
  const client = Object.create(web.api);
  client.patch = (target, patch) => web.api.patch(target, Array.isArray(patch) ? asMerge(patch) : patch);
  const said = await rollback(client, web.rollout.metadata, { toRevision }).catch((error) => error);
  await web.wait(100);
  return said.message;
}

describe('rollback', () => {
  for (const [name, spec] of Object.entries(STRATEGIES)) {
    it(`does not turn against a revert that is under way in ${name}, and can hurry it`, async () => {
      const web = await Release.of(spec, 'v2');
      web.stopChecking();
      await web.wait(10);
      await web.promote();
      await web.wait(100);
      await web.push('v1');
      expect(await type(web)).to.match(/already on its way back to revision 3.*--to-revision 3.*--to-revision 2/);
      expect(web.status).to.include({ phase: 'Paused', currentPodHash: web.hash('v1') });

      expect(await type(web, 3)).to.contain('rolled back to revision 3');
      expect([web.status.phase, web.sizes]).to.deep.equal(['Healthy', { v1: 5, v2: 0 }]);
      await web.push('v2');
      expect(web.status.message).to.match(/^RolloutAborted: .*rolled back/);
    });
  }

  it('does not take a first deploy that never got ready for a good revision', async () => {
    const web = new Release({ canary: {} });
    web.images.set('v1', 'never');
    await web.wait(100);
    await web.push('v2');
    await web.wait(100);
    expect(await type(web)).to.contain('no earlier revision of rollout');
    expect(web.status).to.include({ phase: 'Healthy', stableRS: web.hash('v2') });
  });

  it('neither names nor releases a revision that was superseded before it was ever stable', async () => {
    const web = await Release.of(STRATEGIES['a canary'], 'v2', 'v3');
    await web.promote();
    web.api.remove('ReplicaSet', web.replicaSet('v1').metadata.name);
    expect(await type(web)).to.contain('has no earlier revision');
    expect(await type(web, 2)).to.contain('revision 2 has never been stable');
    expect(web.status.stableRS).to.equal(web.hash('v3'));
  });
});
