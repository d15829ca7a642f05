import { expect } from 'chai';
import { Release } from './release.ts';

const scale = (replicas) => ({ spec: { replicas } });
const analysis = { templates: [{ templateName: 'check' }] };
const timed = { canary: { steps: [{ setWeight: 20 }, { pause: { duration: 60 } }] } };

describe('a release at zero replicas', () => {
  const gated = {
    'a timed step': timed,
    'an analysis step': { canary: { steps: [{ analysis }] } },
    'a background analysis': { canary: { analysis } },
    'a manual promotion': { blueGreen: { activeService: 'active', autoPromotionEnabled: false } },
    'an analysis after the cutover': { blueGreen: { activeService: 'active', postPromotionAnalysis: analysis } },
  };
  for (const [name, spec] of Object.entries(gated)) {
    it(`waits at ${name}, with nothing to resume and no deadline`, async () => {
      const web = await Release.of({ ...spec, replicas: 0, progressDeadlineAbort: true }, 'v2');
      await web.wait(3600);
      expect(web.status).to.include({ phase: 'Paused', stableRS: web.hash('v1') });
      expect(web.status.message).to.match(/^ScaledToZero: /);
      expect(web.status).to.not.have.any.keys('pauseConditions', 'controllerPause', 'abort');
      expect(web.api.all('AnalysisRun')).to.deep.equal([]);

      await web.after(scale(5));
      if (web.status.pauseConditions) await web.promote();
      await web.wait(60);
      expect(web.status).to.include({ phase: 'Healthy', stableRS: web.hash('v2') });
    });
  }

  it('stops the timer of a pause, and starts it again only when the pods are back', async () => {
    const web = await Release.of(timed, 'v2');
    await web.wait(40);
    await web.after(scale(0));
    await web.wait(3600);
    web.restart();
    web.images.set('v2', 'never');
    await web.after(scale(5));
    await web.wait(100);
    expect(web.status).to.include({ phase: 'Progressing', currentStepIndex: 1 });
    web.images.clear();
    await web.wait(19);
    expect(web.status).to.include({ phase: 'Paused', currentStepIndex: 1 });
    await web.wait(1);
    expect(web.status.phase).to.equal('Healthy');
  });

  const completing = [
    ['without gates', { canary: {} }, {}],
    ['of plain blue-green', { blueGreen: { activeService: 'active' } }, {}],
    ['on a full promotion', timed, { status: { promoteFull: true } }],
    ['under at-zero: promote', timed, { metadata: { annotations: { 'outrider/at-zero': 'promote' } } }],
  ];
  for (const [name, spec, patch] of completing) {
    it(`completes ${name}`, async () => {
      const web = await Release.of({ ...spec, replicas: 0 }, 'v2');
      web.stopChecking();
      await web.after(patch);
      await web.wait(60);
      expect(web.status).to.include({ phase: 'Healthy', stableRS: web.hash('v2') });
    });
  }
});
