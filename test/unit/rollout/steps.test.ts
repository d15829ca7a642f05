import { expect } from 'chai';
import { canaryScaleAt, describeStep, routesAt, stepWeight } from '../../../controller/rollout/spec/steps.ts';

const indexes = (canary) => [...canary.steps.keys(), canary.steps.length];

describe('canary steps', () => {
  it('takes the last weight so far, and all of it at the end', () => {
    const canary = { steps: [{ pause: {} }, { setWeight: 20 }, { pause: {} }, { setWeight: 0 }] };
    expect(indexes(canary).map((index) => stepWeight(canary, index))).to.deep.equal([0, 20, 20, 0, 100]);
    expect(stepWeight({ trafficRouting: { maxTrafficWeight: 1000 } }, 0)).to.equal(1000);
  });

  it('keeps a scale until the next one, or the end', () => {
    const scales = [{ replicas: 3 }, undefined, { matchTrafficWeight: true }, { weight: 5 }];
    const canary = { steps: scales.map((setCanaryScale) => (setCanaryScale ? { setCanaryScale } : { pause: {} })) };
    const found = indexes(canary).map((index) => canaryScaleAt(canary, index));
    expect(found).to.deep.equal([scales[0], scales[0], undefined, scales[3], undefined]);
  });

  it('keeps routes in their order of precedence until a step removes them', () => {
    const match = [{ headerName: 'x', headerValue: { exact: '1' } }];
    const canary = {
      trafficRouting: { managedRoutes: [{ name: 'first' }, { name: 'second' }] },
      steps: [
        { setHeaderRoute: { name: 'second', match } },
        { setMirrorRoute: { name: 'first', match: [{}] } },
        { setHeaderRoute: { name: 'second' } },
      ],
    };
    const names = [0, 1, 2].map((index) => routesAt(canary, index).map(({ name }) => name));
    expect(names).to.deep.equal([['second'], ['first', 'second'], ['first']]);
  });

  it('names each kind as events do', () => {
    const steps = [
      { setWeight: 20 },
      { pause: {} },
      { pause: { duration: '1h' } },
      { analysis: {} },
      { setCanaryScale: { replicas: 3 } },
      { setHeaderRoute: { name: 'beta' } },
    ];
    const names = [
      'setWeight: 20',
      'pause',
      'pause: 1h',
      'analysis',
      'setCanaryScale{replicas: 3}',
      'setHeaderRoute: beta',
    ];
    expect(steps.map(describeStep)).to.deep.equal(names);
  });
});
