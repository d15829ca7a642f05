import { expect } from 'chai';
import { rehearse } from '../../../cli/commands/plan/rehearse.ts';
import { rollout } from '../../support/builders.ts';

const routed = { stableService: 'a', canaryService: 'b', trafficRouting: { nginx: { stableIngress: 'web' } } };
const table = ({ rows }) =>
  rows.map((row) => [row.what, row.stablePods, row.canaryPods, Math.round(row.share), row.peakPods, row.leastSeconds]);

describe('rehearse', () => {
  it('shows the pods of each step of a basic canary', async () => {
    const steps = [{ setWeight: 20 }, { pause: { duration: '1h' } }, { setWeight: 50 }, { pause: {} }];
    const rehearsal = await rehearse(rollout({ replicas: 10, steps }), []);
    expect(table(rehearsal)).to.deep.equal([
      ['setWeight: 20', 8, 2, 20, 10, 0],
      ['pause: 1h', 8, 2, 20, 10, 3600],
      ['setWeight: 50', 5, 5, 50, 11, 0],
      ['pause', 5, 5, 50, 10, 0],
      ['promotion', 0, 10, 100, 13, 0],
    ]);
    expect(rehearsal.rows.map((row) => row.needsApproval)).to.deep.equal([false, false, false, true, false]);
    expect(rehearsal.warnings).to.deep.equal([]);
  });

  it('warns where few pods make the share far from the weight', async () => {
    const { warnings } = await rehearse(rollout({ replicas: 2, steps: [{ setWeight: 5 }] }), []);
    expect(warnings).to.have.length(1);
    expect(warnings[0]).to.include('step 1 asks for 5%, but the canary gets 33% with 1 of 3 pods');
  });

  it('gives a routed canary its exact share, and counts the drain and the delay', async () => {
    const rehearsal = await rehearse(rollout({ replicas: 2, steps: [{ setWeight: 5 }], canary: routed }), []);
    expect(table(rehearsal)).to.deep.equal([
      ['setWeight: 5', 2, 1, 5, 3, 0],
      ['promotion', 2, 2, 100, 4, 5],
      ['old pods removed', 0, 2, 100, 4, 30],
    ]);
  });

  it('counts the least time of an analysis, and names a template that it was not given', async () => {
    const metrics = [{ name: 'm', count: '{{args.n}}', interval: '1m', initialDelay: '30s', provider: { web: {} } }];
    const template = {
      kind: 'AnalysisTemplate',
      metadata: { name: 'known' },
      spec: { args: [{ name: 'n', value: '3' }], metrics },
    };
    const steps = ['known', 'unknown'].map((templateName) => ({ analysis: { templates: [{ templateName }] } }));
    const { rows, warnings } = await rehearse(rollout({ steps }), [template]);
    expect(rows.map((row) => row.leastSeconds)).to.deep.equal([150, 0, 0]);
    expect(warnings.join()).to.include('"unknown" is not among the files');
  });

  it('shows both sides of a blue-green release', async () => {
    const blueGreen = { activeService: 'web', autoPromotionSeconds: 60 };
    expect(table(await rehearse(rollout({ replicas: 3, blueGreen }), []))).to.deep.equal([
      ['preview', 3, 3, 0, 6, 60],
      ['promotion', 3, 3, 100, 6, 0],
      ['old pods removed', 0, 3, 100, 6, 30],
    ]);
  });
});
