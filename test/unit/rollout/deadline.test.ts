import { expect } from 'chai';
import { setReady } from '../../../controller/model/model-pods.ts';
import { tagOfPod } from '../../sim/world/pods.ts';
import { Release } from './release.ts';

const DEADLINE = { progressDeadlineSeconds: 30, progressDeadlineAbort: true };
const broken = {
  templates: [{ templateName: 'check' }],
  args: [{ name: 'x', valueFrom: { fieldRef: { fieldPath: 'status.noSuchField' } } }],
};

describe('the progress deadline', () => {
  const blocked = {
    'a step': { canary: { steps: [{ analysis: broken }] } },
    'the background': { canary: { analysis: broken, steps: [{ pause: { duration: 5 } }] } },
    'the cutover': { blueGreen: { activeService: 'active', prePromotionAnalysis: broken } },
  };
  for (const [name, spec] of Object.entries(blocked)) {
    it(`comes when the run of ${name} cannot be made`, async () => {
      const web = await Release.of({ ...spec, ...DEADLINE }, 'v2');
      await web.wait(29);
      web.restart();
      expect(web.status.abort).to.equal(undefined);
      await web.wait(2);
      expect(web.status.abort).to.equal(true);
    });
  }

  it('comes when a background run has no data since no new pod gets ready', async () => {
    const web = await Release.of({ ...DEADLINE, canary: { analysis: { templates: broken.templates } } });
    web.verdict = 'NoData';
    web.images.set('v2', 'never');
    await web.push('v2');
    await web.wait(60);
    expect(web.status.message).to.match(/^RolloutAborted: .*timed out/);
  });

  it('comes although a pod is ready every other moment', async () => {
    const web = await Release.of({ ...DEADLINE, canary: { steps: [{ setWeight: 40 }] } });
    web.images.set('v2', 'never');
    await web.push('v2');
    web.startPods = () => undefined;
    for (let flips = 0; flips < 12 && !web.status.abort; flips++) {
      setReady(
        web.api,
        web.api.all('Pod').find((pod) => tagOfPod(pod) === 'v2'),
        flips % 2 === 0,
      );
      await web.wait(4);
    }
    expect(web.status.message).to.match(/^RolloutAborted: .*timed out/);
  });

  it('comes while an older ReplicaSet waits out a long scale-down delay', async () => {
    const web = await Release.of(
      { ...DEADLINE, blueGreen: { activeService: 'active', scaleDownDelaySeconds: 3600 } },
      'v2',
    );
    web.images.set('v3', 'never');
    await web.push('v3');
    await web.wait(31);
    expect([web.status.abort, web.sizes.v1]).to.deep.equal([true, 5]);
  });
});

describe('a canary that is not ready', () => {
  it('lets stable follow replicas up and down, within the surge', async () => {
    const web = await Release.of({ replicas: 4, canary: { maxSurge: 2, maxUnavailable: 0 } });
    web.images.set('v2', 'never');
    await web.push('v2');
    const seen = [web.sizes];
    for (const replicas of [8, 4]) {
      await web.after({ spec: { replicas } });
      seen.push(web.sizes);
    }
    expect(seen).to.deep.equal([4, 8, 4].map((v1) => ({ v1, v2: 2 })));
  });
});
