// What a real Prometheus adds to this is in test/node/compare.test.ts.
import { expect } from 'chai';
import { comparison, ComparisonPlayer, type Counting, SIDES } from '../../../support/comparison.ts';

const rates = (canary, stable) => (side) => ({ bad: side === 'canary' ? canary : stable, total: 2000 });
const play = (counting, metric = comparison(), spec = {}) => new ComparisonPlayer([metric], counting, spec).play();

describe('a run with a comparison', () => {
  it('fails a worse canary with a sentence, and warns of no window before that', async () => {
    const { run, warnings } = await play(rates(100, 20));
    expect(run.status).to.include({
      phase: 'Failed',
      message:
        'Metric "errors" assessed Failed. The canary is worse than stable: in 6 windows the canary had 5% bad (600 of 12,000) and stable 1% bad (120 of 12,000)',
    });
    expect(warnings).to.deep.equal(['MetricFailed', 'AnalysisRunFailed']);
  });

  it('ends as soon as a canary is shown tolerable, and adds up series', async () => {
    const { run, result } = await play(() => ({ bad: [30, 10], total: [1500, 500] }));
    expect(run.status.phase).to.equal('Successful');
    expect(result).to.include({ count: 7, successful: 1 });
    expect(result.message).to.match(/^The canary is within 1.5 times stable's rate: .* 2% bad \(280 of 14,000\)/);
  });

  it('ends at its first verdict whatever the limits say', async () => {
    const { run, result } = await play(rates(2000, 0), comparison({}, { failureLimit: 5 }));
    expect([run.status.phase, result.count]).to.deep.equal(['Failed', 1]);
  });

  const undecided: [name: string, counting: Counting, message: string][] = [
    ['four requests', () => ({ bad: 0, total: 0.5 }), 'short of minSamples (500)'],
    ['no requests', () => ({}), 'totalQuery finds no events of the canary'],
    ['a query for bad events that never finds a series', () => ({ total: 1e6 }), 'badQuery finds nothing'],
  ];
  for (const [name, counting, message] of undecided) {
    it(`is Inconclusive at its limit with ${name}`, async () => {
      const { run, result } = await play(counting, comparison({}, { count: 8 }));
      expect([run.status.phase, result.count]).to.deep.equal(['Inconclusive', 8]);
      expect(run.status.message).to.include(message);
    });
  }

  it('takes a missing series for 0 once the query has found one', async () => {
    expect((await play(rates(undefined, 40))).run.status.phase).to.equal('Successful');
  });

  it('counts every second once, through restarts, a lost answer and an outage of Prometheus', async () => {
    const isDown = (second) => second >= 460 && second < 490;
    const counting = (_, second) => (isDown(second) ? undefined : { bad: 1, total: 100 });
    const measurementRetention = [{ metricName: 'errors', limit: 1 }];
    const metric = comparison({}, { count: 5, initialDelay: '30s' });
    const player = new ComparisonPlayer([metric], counting, { measurementRetention });
    await player.play(150);
    await player.play(210, { losesAnswer: true });
    player.now += 190_000;
    await player.play();
    const [lost] = player.windows.splice(2, 1);
    expect(lost).to.deep.equal([150, 210]);
    expect(player.windows.filter(([, end]) => !isDown(end)).join(' ')).to.equal('30,90 90,150 150,400 400,490 490,550');
    expect(player.result).to.include({ count: 5, error: 3 });
    expect(player.result.message).to.include('in 5 windows the canary had 1% bad (5 of 500)');
  });

  const canary = (value) => ({ args: [{ name: 'canary-hash', value }, SIDES[1]] });
  const errors: [message: string, counting: Counting, settings?: object, spec?: object][] = [
    [
      'badQuery gives 2000 for canary, but totalQuery only 20',
      (side) => ({ bad: side === 'canary' ? 2000 : 0, total: 20 }),
    ],
    ['badQuery gives NaN for canary', rates(NaN, 0)],
    ['badQuery gives -5 for stable', rates(0, -5)],
    ['did you mean `toleratedRatio`?', rates(0, 0), { toleratedRation: 2 }],
    ['both sides have the hash stable', rates(0, 0), {}, canary('stable')],
    ['the argument canary-hash is "a\\"} or {"', rates(0, 0), {}, canary('a"} or {')],
    ['the argument canary-hash is ""', rates(0, 0), {}, { args: [] }],
  ];
  for (const [message, counting, settings, spec] of errors) {
    it(`ends in Error: ${message}`, async () => {
      const { run } = await play(counting, comparison(settings), spec);
      expect(run.status.phase).to.equal('Error');
      expect(run.status.message).to.include(message);
    });
  }
});
