import { expect } from 'chai';
import { isHeldBack } from '../../../controller/analysis/evidence.ts';
import { passesGate, worst } from '../../../controller/analysis/phase.ts';
import type { AnalysisRunSpec, Metric, TtlStrategy } from '../../../controller/api/types.ts';
import { metric, RunPlayer } from './run-player.ts';

const single = (fields: Partial<Metric>, script = 'S', spec: Partial<AnalysisRunSpec> = {}): RunPlayer =>
  new RunPlayer({ metrics: [metric(fields)], ...spec }, { m: script });
const seconds = (player: RunPlayer): number[] => player.asked.map((line) => Number(line.split(' ').at(-1)));
const warnings = (player: RunPlayer): string[] =>
  player.events.filter((it) => it.type === 'Warning').map((it) => it.reason);
const job = { job: { spec: { template: {} } } };
const every = { interval: '5s' };

describe('the plan of an AnalysisRun', () => {
  describe('schedules', () => {
    const rows: [name: string, fields: Partial<Metric>, script: string, at: number[]][] = [
      ['one measurement without count or interval', {}, 'S', [0]],
      ['one for a count of 0', { count: 0 }, 'S', [0]],
      ['one for a count of 1 with an interval', { count: 1, ...every }, 'S', [0]],
      ['as many as counted', { count: '3', ...every }, 'S', [0, 5, 10]],
      ['without end for an interval alone', { interval: '20s' }, 'S', [0, 20, 40, 60]],
      ['after the initial delay', { initialDelay: '7s', count: 2, ...every }, 'S', [7, 12]],
      ['10 s after an error, which is not counted', { count: 2, ...every }, 'SES', [0, 5, 15]],
      ['five tries at a dead server', {}, 'E', [0, 10, 20, 30, 40]],
      ['no faster than once a second', { count: 2, interval: '0s' }, 'S', [0, 1]],
      ['polls, and the interval from the end', { count: 2, ...every }, 'RRS', [0, 2, 4, 9]],
    ];
    for (const [name, fields, script, at] of rows) {
      it(name, () => expect(seconds(single(fields, script).play(60))).to.deep.equal(at));
    }
  });

  describe('counts', () => {
    const rows: [script: string, counters: object][] = [
      ['ESS', { count: 2, successful: 2, error: 1, consecutiveSuccess: 2 }],
      ['SEF', { count: 2, successful: 1, failed: 1, error: 1 }],
      ['SEI', { count: 2, successful: 1, inconclusive: 1, error: 1 }],
      ['SEE', { count: 1, successful: 1, error: 2, consecutiveError: 2 }],
    ];
    for (const [script, counters] of rows) {
      it(script, () => {
        const result = single({ interval: '10s', failureLimit: 5, inconclusiveLimit: 5 }, script).play(20).result();
        expect({ ...result, measurements: 3 }).to.deep.equal({
          name: 'm',
          phase: 'Running',
          measurements: 3,
          ...counters,
        });
      });
    }
  });

  describe('assesses', () => {
    const rows: [
      name: string,
      fields: Partial<Metric>,
      script: string,
      phase: string,
      taken: number,
      reason?: string,
    ][] = [
      [
        'errors in a row',
        { consecutiveErrorLimit: 1 },
        'ESEE',
        'Error',
        4,
        'consecutiveErrors (2) > consecutiveErrorLimit (1)',
      ],
      [
        'inconclusive ones',
        { inconclusiveLimit: 1 },
        'ISI',
        'Inconclusive',
        3,
        'inconclusive (2) > inconclusiveLimit (1)',
      ],
      ['failures in total', { failureLimit: 1 }, 'FSF', 'Failed', 3, 'failed (2) > failureLimit (1)'],
      ['failures up to the limit', { failureLimit: 1, count: 3 }, 'FSS', 'Successful', 3],
      [
        'successes in a row before the count',
        { failureLimit: -1, consecutiveSuccessLimit: 2, count: 9 },
        'SFSS',
        'Successful',
        4,
      ],
      [
        'too few in a row',
        { failureLimit: 1, consecutiveSuccessLimit: 2, count: 3 },
        'SFS',
        'Inconclusive',
        3,
        'consecutiveSuccessLimit (2) not reached',
      ],
      [
        'too few in a row without a failure limit',
        { failureLimit: -1, consecutiveSuccessLimit: 2, count: 3 },
        'SFS',
        'Failed',
        3,
        'consecutiveSuccessLimit (2) not reached',
      ],
    ];
    for (const [name, fields, script, phase, taken, reason] of rows) {
      it(`${name} as ${phase}`, () => {
        const player = single({ ...every, ...fields }, script).play();
        const { status } = player.run;
        expect([status?.phase, player.result()?.phase, player.asked.length]).to.deep.equal([phase, phase, taken]);
        expect(status?.runSummary).to.deep.equal({ count: 1, [phase.toLowerCase()]: 1 });
        if (reason === undefined) expect(status?.message).to.equal(undefined);
        else expect(status?.message).to.include(`Metric "m" assessed ${phase} due to ${reason}`);
      });
    }
  });

  it('writes the whole status of a run that passes, and its events', () => {
    const player = single({}).play();
    const at = '1970-01-01T00:00:00Z';
    const measurements = [{ phase: 'Successful', value: '[1]', startedAt: at, finishedAt: at }];
    expect(player.run.status).to.deep.equal({
      phase: 'Successful',
      startedAt: at,
      completedAt: at,
      metricResults: [{ name: 'm', phase: 'Successful', count: 1, successful: 1, consecutiveSuccess: 1, measurements }],
      runSummary: { count: 1, successful: 1 },
      dryRunSummary: {},
    });
    expect(player.events).to.deep.equal([
      { type: 'Normal', reason: 'MetricSuccessful', message: "Metric 'm' Completed. Result: Successful" },
      { type: 'Normal', reason: 'AnalysisRunSuccessful', message: 'Analysis Completed. Result: Successful' },
    ]);
    expect(passesGate(player.run)).to.equal(true);
  });

  it('says what was measured and what was required, without a secret', () => {
    const args = [
      { name: 'max', value: '0.5' },
      { name: 'key', valueFrom: { secretKeyRef: { name: 's', key: 'k' } } },
    ];
    const player = single({ successCondition: 'result[0] <\n  {{args.max}} && "{{args.key}}" != ""' }, 'F', {
      args,
    }).play();
    expect(player.run.status?.message).to.equal(
      'Metric "m" assessed Failed due to failed (1) > failureLimit (0) (value: [1]; successCondition: result[0] < 0.5 && "*****" != "")',
    );
    expect(warnings(player)).to.deep.equal(['MetricFailed', 'AnalysisRunFailed']);
  });

  it("quotes a provider's error, and warns of it once", () => {
    const player = single({}, 'E').play();
    expect(player.run.status?.message).to.match(/consecutiveErrorLimit \(4\): "Error Message: refused"$/);
    expect(warnings(player)).to.deep.equal(['MeasurementError', 'MetricError', 'AnalysisRunError']);
  });

  it('ranks phases', () => {
    const order = ['Successful', 'Running', 'Pending', 'Inconclusive', 'Error', 'Failed'];
    expect(order.map((_, end) => worst(...order.slice(0, end + 1).reverse()))).to.deep.equal(order);
  });

  it('ends at once when one metric goes bad, and blames that one', () => {
    const metrics = [
      metric({ name: 'job', provider: job }),
      metric({ name: 'hung' }),
      metric({ name: 'later', initialDelay: '1h' }),
      metric({ initialDelay: '3s' }),
    ];
    const player = new RunPlayer({ metrics }, { job: 'R', hung: '-', m: 'I' }).play();
    expect(player.run.status).to.include({ phase: 'Inconclusive', completedAt: '1970-01-01T00:00:03Z' });
    expect(player.run.status?.message).to.match(/^Metric "m"/);
    expect(player.asked.at(-1)).to.equal('job 1 cancel at 3');
    expect(player.plan().questions.map(({ kind }) => kind)).to.deep.equal(['release']);
  });

  describe('when it is cancelled', () => {
    it('ends Successful, which passes no gate', () => {
      const player = single(every).play(7).terminate().play();
      expect(player.run.status).to.include({ phase: 'Successful', message: 'Run Terminated' });
      expect([passesGate(player.run), player.asked.length, warnings(player)]).to.deep.equal([false, 2, []]);
    });

    it('keeps a failure that had just come in', () => {
      const player = single({}, '-').play();
      const measurement = { phase: 'Failed', finishedAt: '1970-01-01T00:00:00Z' };
      player.answers.set(player.plan().questions[0]?.key ?? '', {
        ok: true,
        at: 0,
        value: { kind: 'measured', measurement },
      });
      expect(player.terminate().play().run.status?.phase).to.equal('Failed');
    });

    it('counts a running Job as Inconclusive, and deletes it', () => {
      const player = single({ provider: job }, 'R').play(3).terminate().play();
      expect(player.result()?.measurements?.[0]).to.include({ phase: 'Inconclusive', message: 'Metric Terminated' });
      expect([player.run.status?.phase, player.asked.at(-1)]).to.deep.equal(['Inconclusive', 'm 1 cancel at 2']);
    });

    it('deletes a Job that may have been created and never recorded', () => {
      expect(single({ provider: job }, '-').play().terminate().play().asked).to.deep.equal(['m 1 cancel at 0']);
    });

    it('starts nothing', () => {
      expect(single({}).terminate().play().asked).to.deep.equal([]);
    });
  });

  describe('says so when it ends Successful without evidence', () => {
    const rows: [name: string, play: () => RunPlayer, message: string][] = [
      [
        'cancelled after errors only',
        () => single(every, 'E').play(15).terminate().play(),
        'Run Terminated: no measurement was successful',
      ],
      [
        'cancelled in its initial delay',
        () => single({ initialDelay: '1h' }).play(1).terminate().play(),
        'Run Terminated: no measurement was successful',
      ],
    ];
    for (const [name, play, message] of rows) {
      it(name, () => {
        const player = play();
        expect(player.run.status).to.include({ phase: 'Successful', message });
        expect(warnings(player)).to.include('AnalysisRunWithoutEvidence');
      });
    }
  });

  it('waits for a dry-run metric, which worsens nothing', () => {
    const metrics = [metric({ name: 'error-rate', ...every, failureLimit: 1 }), metric()];
    const player = new RunPlayer({ metrics, dryRun: [{ metricName: 'rate' }] }, { 'error-rate': 'F' }).play();
    expect(player.run.status).to.deep.include({
      phase: 'Successful',
      completedAt: '1970-01-01T00:00:05Z',
      runSummary: { count: 1, successful: 1 },
      dryRunSummary: { count: 1, failed: 1 },
    });
    expect(player.result('error-rate')).to.include({
      dryRun: true,
      message: 'Metric assessed Failed due to failed (2) > failureLimit (1)',
    });
  });

  describe('retains', () => {
    const values = (player: RunPlayer) => player.result()?.measurements?.map(({ value }) => value);
    const keeping = (...limits: number[]) => ({
      measurementRetention: limits.map((limit, at) => ({ metricName: `m{1,${at + 1}}`, limit })),
    });

    it('ten measurements, and goes on counting', () => {
      const player = single({ ...every, count: 12 }).play();
      expect([player.result()?.count, values(player)?.length, values(player)?.[0]]).to.deep.equal([12, 10, '[3]']);
    });

    it('as many as the last matching rule says', () => {
      expect(values(single({ ...every, count: 5 }, 'S', keeping(4, 2)).play())).to.deep.equal(['[4]', '[5]']);
    });

    it("a Job's measurement until its Job is deleted", () => {
      const player = single({ ...every, count: 3, provider: job }, 'RSRSRS', keeping(1)).play();
      expect(player.asked.filter((line) => line.includes('cleanUp'))).to.deep.equal([
        'm 1 cleanUp at 7',
        'm 2 cleanUp at 14',
      ]);
      expect(values(player)).to.deep.equal(['[3]']);
    });

    it('no more than an object can hold', () => {
      const player = single(every, 'S', keeping(1000)).play(1);
      const [first] = player.result()?.measurements ?? [];
      const measurements = new Array(300).fill({ ...first, value: 'x'.repeat(8000) });
      player.run.status = {
        phase: 'Running',
        ...player.run.status,
        metricResults: [{ name: 'm', phase: 'Running', count: 300, measurements }],
      };
      expect(JSON.stringify(player.play(5).run).length).to.be.within(700_000, 760_000);
    });
  });

  describe('expires', () => {
    const all = { secondsAfterCompletion: 10, secondsAfterFailure: 20, secondsAfterSuccess: 30 };
    const rows: [name: string, ttlStrategy: TtlStrategy, script: string, at: number | undefined][] = [
      ['after success', all, 'S', 31],
      ['after failure', all, 'F', 21],
      ['after any other end', all, 'I', 11],
      ['after completion if the other is unset', { secondsAfterCompletion: 0 }, 'S', 1],
      ['never without a time that applies', { secondsAfterFailure: 1 }, 'S', undefined],
    ];
    for (const [name, ttlStrategy, script, at] of rows) {
      it(name, () => {
        const player = single({}, script, { ttlStrategy }).play();
        expect(player.deleted ? player.now / 1000 : undefined).to.equal(at);
      });
    }

    it('also when the spec was invalid', () => {
      expect(single({ count: 2 }, 'S', { ttlStrategy: all }).play().deleted).to.equal(true);
    });
  });

  describe('refuses', () => {
    const unresolved = 'Unable to resolve metric arguments: ';
    const invalid = 'Analysis spec invalid: ';
    const one = (fields: Partial<Metric>, cause: string): [AnalysisRunSpec, string] => [
      { metrics: [metric(fields)] },
      `${invalid}metrics[0]: ${cause}`,
    ];
    const hidden = [{ name: 'x', valueFrom: { secretKeyRef: { name: 's', key: 'k' } } }];
    const rows: [AnalysisRunSpec, string][] = [
      [{ metrics: new Array(201).fill(metric()) }, `${invalid}metrics has more than 200 entries`],
      [{ metrics: [] }, `${invalid}no metrics specified`],
      [{ metrics: [metric(), metric()] }, `${invalid}metrics[1]: duplicate name 'm'`],
      one({ consecutiveSuccessLimit: -1 }, 'consecutiveSuccessLimit must be >= 0'),
      one({ failureLimit: -2 }, 'failureLimit must be >= 0, or -1 to be disabled'),
      one({ failureLimit: -1 }, 'failureLimit and consecutiveSuccessLimit cannot both be disabled'),
      one({ inconclusiveLimit: -1 }, 'inconclusiveLimit must be >= 0'),
      one({ consecutiveErrorLimit: '-1' }, 'consecutiveErrorLimit must be >= 0'),
      one(
        { count: 2, failureLimit: 1, consecutiveSuccessLimit: 2 },
        'count (2) must be >= failureLimit + consecutiveSuccessLimit (1 + 2) if both >= 0',
      ),
      one({ count: 1, failureLimit: -1, consecutiveSuccessLimit: 2 }, 'count must be >= consecutiveSuccessLimit'),
      one({ count: 1, inconclusiveLimit: 2 }, 'count must be >= inconclusiveLimit'),
      one({ count: 2 }, 'interval must be specified when count > 1'),
      one({ interval: '5' }, 'invalid interval string: "5" is not a duration such as 30s or 1h30m'),
      one({ initialDelay: '1d' }, 'invalid startDelay string: "1d" is not a duration such as 30s or 1h30m'),
      one({ provider: {} }, 'no provider specified'),
      one({ provider: { plugin: { a: {}, b: {} } } }, 'multiple providers specified'),
      [
        { metrics: [metric({ count: '{{args.x}}' })], args: hidden },
        `${invalid}metrics[0]: count cannot come from a Secret`,
      ],
      [
        { metrics: [metric()], dryRun: [{ metricName: '*' }] },
        `${invalid}dryRun[0]: Rule didn't match any metric name(s)`,
      ],
      [
        { metrics: [metric()], measurementRetention: [{ metricName: 'x', limit: 1 }] },
        `${invalid}measurementRetention[0]: Rule didn't match any metric name(s)`,
      ],
      [{ metrics: [metric({ name: '{{ pod }}' })] }, `${unresolved}failed to resolve {{pod}}`],
      [{ metrics: [metric()], args: [{ name: 'unused' }] }, `${unresolved}argument "unused" was not supplied`],
    ];
    for (const [spec, message] of rows) {
      it(message, () => {
        const player = new RunPlayer(spec).play();
        expect(player.run.status).to.include({ phase: 'Error', message, completedAt: '1970-01-01T00:00:00Z' });
        expect([player.asked, warnings(player)]).to.deep.equal([[], ['AnalysisRunError']]);
      });
    }
  });

  describe('across faults', () => {
    it('keeps asking the same question until its answer is stored, under a precondition', () => {
      const player = single({ ...every, count: 2 }, '-').play();
      const [question] = player.plan().questions;
      const measurement = { phase: 'Successful', finishedAt: '1970-01-01T00:00:00Z' };
      player.answers.set(question?.key ?? '', { ok: true, at: 0, value: { kind: 'measured', measurement } });
      const { writes, questions } = player.plan();
      expect(questions).to.deep.equal([question]);
      expect(writes).to.have.nested.property('[0].patch.metadata.resourceVersion', '1');
    });

    it('takes the same measurements although the controller restarts every second', () => {
      const play = (restarts: boolean): RunPlayer => {
        const player = single({ ...every, count: 3, failureLimit: 1 }, 'SEFS');
        for (let second = 0; second < 30; second++) if (player.play(second) && restarts) player.answers.clear();
        return player;
      };
      expect(play(true).asked).to.deep.equal(play(false).asked).and.to.have.length(4);
    });

    it('writes nothing while a poll finds the work still going', () => {
      const player = single({ provider: job }, 'R').play(60);
      expect([player.asked.length, player.writes]).to.deep.equal([31, 2]);
    });

    it('ends for a Secret that is missing, and waits for one that cannot be read just now', () => {
      const player = single({}, '-').play();
      const key = player.plan().questions[0]?.key ?? '';
      player.answers.set(key, { ok: false, at: 0, message: 'timeout' });
      expect(player.plan()).to.have.nested.property('notices[0].reason', 'MeasurementDelayed');
      expect([isHeldBack(player.play().run), player.result()]).to.deep.equal([true, undefined]);
      player.answers.set(key, { ok: true, at: 0, value: { kind: 'unresolvable', message: 'gone' } });
      expect(player.play().run.status).to.include({ phase: 'Error', message: 'gone' });
    });
  });
});
