// A release that stands still, whatever the reason, still lets a bad build be taken out.
import { expect } from 'chai';
import { release, rollBack } from '../../sim/world/events.ts';
import { freeze, thaw } from '../../sim/world/freezes.ts';
import { stateOf } from '../../sim/world/states.ts';
import { GATEWAY_HTTP } from '../../support/router-fixtures.ts';
import { Release } from './release.ts';

const ABORT = { status: { abort: true } };
const INVALID = { spec: { minReadySeconds: 9999 } };
const steps = [{ setWeight: 40 }, { pause: {} }];
const analysis = { templates: [{ templateName: 'check' }] };
const MEASURED = {
  'a canary': { canary: { steps, analysis } },
  'a routed canary': { router: GATEWAY_HTTP, canary: { steps, analysis } },
  'blue-green': { blueGreen: { activeService: 'active', postPromotionAnalysis: analysis } },
};

async function measuring(spec) {
  const web = await Release.of(spec);
  web.verdict = 'NeverEnds';
  await web.push('v2');
  await web.wait(30);
  return web;
}

const selected = (web, name) => web.api.one('Service', name).spec.selector['rollouts-pod-template-hash'];

describe('a run that fails', () => {
  for (const [name, spec] of Object.entries(MEASURED)) {
    it(`aborts ${name} whose spec is invalid`, async () => {
      const web = await measuring(spec);
      await web.after(INVALID);
      web.verdict = 'Failed';
      await web.wait(100);
      expect([web.status.abort, web.sizes]).to.deep.equal([true, { v1: 5, v2: 0 }]);
    });
  }

  it('aborts a canary that waits for its pods after a freeze', async () => {
    const web = await measuring(MEASURED['a canary']);
    freeze(web);
    web.images.set('v2', 'never');
    await web.wait(5);
    await web.promote();
    thaw(web);
    await web.wait(5);
    web.verdict = 'Failed';
    await web.wait(5);
    expect(web.status.message).to.match(/^RolloutAborted: .*Background analysis/);
  });

  it('is not forgotten when it is seen together with 0 replicas', async () => {
    const web = await measuring(MEASURED['a canary']);
    web.verdict = 'Failed';
    web.finishRuns();
    await web.after({ spec: { replicas: 0 } });
    expect(web.status.abort).to.equal(true);
  });
});

describe('a rollback that is under way when the next template comes', () => {
  const strategies = {
    'a canary': { canary: { steps } },
    'a canary with Services': { canary: { steps, stableService: 'stable', canaryService: 'canary' } },
    'blue-green': { blueGreen: { activeService: 'active', previewService: 'preview', autoPromotionEnabled: false } },
  };
  const halts = {
    'a freeze': (web) => freeze(web),
    'spec.paused': (web) => web.edit({ spec: { paused: true } }),
  };
  for (const [name, spec] of Object.entries(strategies)) {
    for (const [halt, begin] of Object.entries(halts)) {
      it(`is finished in ${name} under ${halt}`, async () => {
        const web = await Release.of(spec, 'v2');
        await web.promote();
        await web.wait(100);
        begin(web);
        await web.after({});
        rollBack(web, 'v1');
        await web.passes(3);
        release(web, 'v3');
        await web.wait(100);
        expect(web.sizes).to.include({ v1: 5, v2: 0 });
        expect(web.status).to.include({ phase: 'Paused', stableRS: web.hash('v1') });
      });
    }
  }
});

describe('blue-green whose spec is invalid and names a canary', () => {
  async function switched() {
    const web = await measuring(MEASURED['blue-green']);
    await web.after({ spec: { ...INVALID.spec, strategy: { blueGreen: null, canary: { steps } } } });
    return web;
  }

  const ways = { 'an abort': (web) => web.edit(ABORT), 'a return to stable': (web) => release(web, 'v1') };
  for (const [way, goBack] of Object.entries(ways)) {
    it(`gives the active Service back on ${way}`, async () => {
      const web = await switched();
      goBack(web);
      await web.wait(100);
      expect([selected(web, 'active'), web.sizes]).to.deep.equal([web.hash('v1'), { v1: 5, v2: 0 }]);
    });
  }

  it('keeps the active revision whole when replicas changes', async () => {
    const web = await switched();
    await web.after({ spec: { replicas: 6 } });
    expect([selected(web, 'active'), web.sizes]).to.deep.equal([web.hash('v2'), { v1: 6, v2: 6 }]);
  });
});

describe('a freeze', () => {
  for (const [name, spec] of Object.entries(MEASURED)) {
    it(`starts no pod of ${name} when replicas returns from 0`, async () => {
      const web = await Release.of({ ...spec, replicas: 0 });
      freeze(web);
      await web.push('v2');
      await web.after({ spec: { replicas: 4 } });
      await web.wait(60);
      expect(stateOf(web).sizes).to.deep.equal({ v1: 4 });
    });
  }

  it('holds a revision that was never stable, although the rollback window of compat argo takes it in', async () => {
    const web = await Release.underArgo({ canary: { steps }, rollbackWindow: { revisions: 2 } }, 'v2', 'v3');
    await web.promote();
    freeze(web);
    await web.push('v2');
    await web.wait(60);
    expect(web.status).to.include({ phase: 'Paused', stableRS: web.hash('v3') });
  });
});
