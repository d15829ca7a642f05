import { expect } from 'chai';
import { applyEffect } from '../../../cli/commands/plan/apply-effect.ts';
import { applyMergePatch } from '../../../controller/api/json.ts';
import { templateOf } from '../../sim/world/pods.ts';
import { Release } from '../rollout/release.ts';

describe('what an apply would do', () => {
  /** v1 was stable, v2 was aborted, v3 is stable, v4 was superseded and v5 is at a pause. */
  let web;
  before(async () => {
    web = await Release.of({ canary: { steps: [{ setWeight: 20 }, { pause: {} }] } }, 'v2');
    await web.after({ status: { abort: true } });
    await web.push('v3');
    await web.promote();
    await web.push('v4');
    await web.push('v5');
  });

  const otherSteps = { strategy: { canary: { steps: [{ pause: {} }] } } };
  const cases = [
    ['v5', { replicas: 9 }, 'nothing', 'that of revision 5'],
    ['v5', otherSteps, 'restartSteps', 'revision 5 would start again'],
    ['v6', {}, 'release', 'a new release would start'],
    ['v4', {}, 'release', 'template of revision 4'],
    ['v3', {}, 'rollback', 'revision 3, without the steps'],
    ['v1', {}, 'rollback', 'revision 1, through every step'],
    ['v1', { rollbackWindow: { revisions: 1 } }, 'rollback', 'revision 1, without the steps'],
    ['v2', otherSteps, 'rejected', 'revision 2, which was rejected at'],
  ];
  for (const [tag, change, effect, words] of cases) {
    it(`is ${effect} for ${tag} with ${JSON.stringify(change)}`, () => {
      const spec = applyMergePatch({ ...web.rollout.spec, template: templateOf(tag) }, change);
      const found = applyEffect(
        { rollout: web.rollout },
        { rollout: { metadata: {}, spec } },
        web.api.all('ReplicaSet'),
      );
      expect(found.effect).to.equal(effect);
      expect(found.message).to.contain(words);
    });
  }
});
