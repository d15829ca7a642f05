// A comparison as lint, a Rollout, an Experiment and the CLI take it.
import { expect } from 'chai';
import { estimateComparisons, readLoad } from '../../../../cli/commands/plan/estimate-comparisons.ts';
import { IdealCluster } from '../../../../cli/commands/plan/ideal-cluster.ts';
import { rehearse } from '../../../../cli/commands/plan/rehearse.ts';
import { replay } from '../../../../cli/operations/replay-comparison.ts';
import { experimentHashes } from '../../../../controller/analysis/compare/metric.ts';
import { mergeTemplates } from '../../../../controller/analysis/merge.ts';
import { validateAnalysisTemplate } from '../../../../controller/analysis/validation/analysis.ts';
import { rollout } from '../../../support/builders.ts';
import { answering, comparison, SIDES } from '../../../support/comparison.ts';
import { cleanUpAfterEach, mock, NOW } from '../../../support/mock-service.ts';

const template = (metric = comparison(), args = []) => ({
  kind: 'AnalysisTemplate',
  metadata: { name: 't' },
  spec: { args, metrics: [metric] },
});
const analysis = { templates: [{ templateName: 't' }] };
const compared = rollout({ replicas: 4, steps: [{ setWeight: 25 }, { analysis }] });

describe("a comparison's sides", () => {
  const argsOf = (request, metric?) => {
    const merged = mergeTemplates({ ...analysis, args: [], ...request }, () => template(metric));
    return merged.ok ? merged.spec.args?.map(({ value }) => value) : merged.message;
  };
  const hashes = { canary: 'c', stable: 's' };

  it("are the Rollout's two revisions, with no argument written", async () => {
    const cluster = new IdealCluster(compared, [template()]);
    while (await cluster.play(cluster.plan()));
    cluster.edit({ spec: { template: { metadata: { annotations: { next: 'yes' } } } } });
    while (cluster.api.all('AnalysisRun').length === 0 && (await cluster.play(cluster.plan())));
    const { stableRS, currentPodHash } = cluster.rollout.status;
    expect(cluster.api.all('AnalysisRun')[0].spec.args).to.deep.equal([
      { name: 'canary-hash', value: currentPodHash },
      { name: 'stable-hash', value: stableRS },
    ]);
  });

  it('give way to arguments, are asked for where unknown, and are given to no other metric', () => {
    expect(argsOf({ hashes, args: [{ name: 'stable-hash', value: 'x' }] })).to.deep.equal(['c', 'x']);
    expect(argsOf({})).to.equal('args.canary-hash was not resolved');
    expect(argsOf({ hashes }, { name: 'm', provider: { web: {} } })).to.equal(undefined);
  });

  it("are an Experiment's template `canary` and its one other", () => {
    const of = (...names) => experimentHashes(names.map((name) => ({ name })));
    expect(of('baseline', 'canary')).to.deep.equal({ canary: 'canary', stable: 'baseline' });
    expect([of('a', 'b'), of('canary'), of('a', 'b', 'canary')]).to.deep.equal([{}, {}, {}]);
  });
});

describe('lint on a comparison', () => {
  const cases: [settings: object, fields: object, want: string[]][] = [
    [{ negligibleRate: '0.5 %', confidence: '99%', toleratedRatio: '2' }, {}, []],
    [{ toleratedRatio: '{{args.open}}', badQuery: '{{args.open}}' }, { count: '{{args.open}}' }, []],
    [{}, { interval: undefined, count: undefined }, ['error MissingField interval', 'error MissingField count']],
    [{}, { count: 1001 }, ['error InvalidValue count']],
    [{}, { successCondition: 'result < 1' }, ['warning NoEffect successCondition']],
    [
      { toleratedRatio: '150%', confidence: 95 },
      {},
      ['error InvalidValue toleratedRatio', 'error InvalidValue confidence'],
    ],
    [
      { toleratedRatio: 1, minSamples: '1,000' },
      {},
      ['error InvalidValue toleratedRatio', 'error InvalidValue minSamples'],
    ],
    [{ badQuery: 'errors{h="$hash"}[1m]' }, {}, ['error InvalidValue badQuery']],
    [{ totalQuery: 'rate(all{h="$hash"}[$window])' }, {}, ['warning InvalidValue totalQuery']],
    [{ prometheus: undefined, datadog: {} }, {}, ['error UnknownField datadog', 'error MissingField prometheus']],
    [{ prometheus: { adress: 'a', query: 'q' } }, {}, ['error UnknownField query', 'error UnknownField adress']],
  ];
  for (const [settings, fields, want] of cases) {
    it(`finds ${want.join(' and ') || `nothing in ${JSON.stringify(settings)}`}`, () => {
      const problems = validateAnalysisTemplate(template(comparison(settings, fields), [{ name: 'open' }]));
      expect(problems.map(({ severity, code, path }) => `${severity} ${code} ${path.at(-1)}`)).to.deep.equal(want);
    });
  }
});

describe('the CLI on a comparison', () => {
  cleanUpAfterEach();

  it('plans for its fewest windows, and estimates more of them for less traffic', async () => {
    const { rows } = await rehearse(compared, [template()]);
    expect(rows[1]).to.include({ what: 'analysis', leastSeconds: 360 });
    const at = (rate) => estimateComparisons(compared, [template()], rows, readLoad(rate, '1%'))[0];
    expect(at('1000')).to.deep.include({ step: 2, share: 25, limitSeconds: 2400, passes: { chance: 1, seconds: 360 } });
    expect(at('30').passes.seconds).to.be.within(600, 1800);
    expect(at('0.5').passes).to.deep.equal({ chance: 0, seconds: undefined });
    expect(() => readLoad('5', '5')).to.throw('--bad-rate is "5"');
    expect(() => readLoad('fast', '1%')).to.throw('--requests-per-second is "fast"');
  });

  it('replays the last windows until one decides', async () => {
    const counting = (side, second) => (second < -600 ? {} : { bad: side === 'canary' ? 50 : 10, total: 1000 });
    const { url } = await mock(answering(counting));
    const metric = comparison({ prometheus: { address: url } }, { count: 15 });
    const request = { run: { metadata: {}, spec: { metrics: [metric], args: SIDES } }, metricIndex: 0, sequence: 1 };
    const trial = await replay(request, metric, {
      now: () => NOW,
      signal: new AbortController().signal,
      environment: {},
    });
    expect(trial).to.include({ phase: 'Failed', value: '5% against 1%' });
    expect(trial.message).to.include('in 10 windows the canary had 5% bad (300 of 6,000)');
  });
});
