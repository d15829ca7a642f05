import { expect } from 'chai';
import { DEFAULT_ROUTER_OPTIONS } from '../../../controller/traffic/core/router.ts';
import { routerProblems } from '../../../controller/traffic/router-problems.ts';
import { routerNeeds } from '../../../controller/traffic/routing.ts';
import { times } from '../../../hack/bench/controller/costly-objects.ts';
import { Release } from './release.ts';

describe('a Rollout past its budget', () => {
  const start = [{ setWeight: 20 }, { pause: {} }];
  const analysis = { templates: [{ templateName: 'check' }] };
  const cases = [
    ['too many values', times(13_000, () => ({ setWeight: 50 })), 'has more than the budget of 25000 values'],
    ['too much to check', times(3000, () => ({ analysis })), 'takes more than the budget of 400000 steps'],
  ] as const;

  it('has no routes read or compared if it names too many, and is invalid', () => {
    const virtualServices = times(4000, (at) => ({ name: `v${at}` }));
    const canary = { stableService: 'a', canaryService: 'b', trafficRouting: { istio: { virtualServices } } };
    const rollout = { metadata: { namespace: 'shop', name: 'web' }, spec: { strategy: { canary } } };
    expect(routerNeeds(rollout, DEFAULT_ROUTER_OPTIONS)).to.deep.equal([]);
    expect(routerProblems(rollout).map(({ severity, message }) => `${severity}: ${message}`)).to.deep.equal([
      'error: trafficRouting has more than the budget of 500 values',
    ]);
  });

  for (const [name, more, why] of cases) {
    it(`is invalid, goes no further, and can still be aborted: ${name}`, async () => {
      const web = await Release.of({ canary: { steps: start } });
      const metrics = times(10, (at) => ({ name: `m${at}`, provider: { web: { url: 'http://127.0.0.1' } } }));
      web.api.merge('AnalysisTemplate', 'check', { spec: { metrics } });
      await web.push('v2');
      const { sizes } = web;
      await web.after({ spec: { strategy: { canary: { steps: [...start, ...more] } } } });
      await web.after({ status: { pauseConditions: null } });
      expect(web.status.message).to.include('InvalidSpec').and.include(why);
      expect([web.sizes, web.status.stableRS]).to.deep.equal([sizes, web.hash('v1')]);
      await web.after({ status: { abort: true } });
      expect(web.sizes.v2 ?? 0).to.equal(0);
    });
  }
});
