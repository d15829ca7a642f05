import { expect } from 'chai';
import {
  cleanUpAfterEach,
  inTurn,
  mock,
  NOW,
  reply,
  type Responder,
  take,
  type Taking,
} from '../../../support/mock-service.ts';

describe('the kayenta provider', () => {
  cleanUpAfterEach();
  const scope = (name: string, times = {}): object => ({ scope: name, region: 'eu', step: 60, ...times });
  const accounts = {
    application: 'shop & co',
    metricsAccountName: 'm',
    configurationAccountName: 'c',
    storageAccountName: 's',
  };
  async function ask(responder: Responder, taking: Taking = {}, fields: object = {}) {
    const { url, seen } = await mock(responder);
    const scopes = [{ name: 'default', controlScope: scope('"old"'), experimentScope: scope('new') }];
    const kayenta = {
      address: url,
      ...accounts,
      canaryConfigName: 'mine',
      threshold: { pass: 90, marginal: 75 },
      scopes,
      ...fields,
    };
    return { ...(await take({ kayenta }, { interval: '5m', ...taking })), seen };
  }
  const configs = reply([
    { id: 'a', name: 'other' },
    { id: 'b', name: 'mine' },
  ]);
  const started = reply({ canaryExecutionId: '01ABC' });

  it('finds the config and starts a judgement over the last interval', async () => {
    const { seen, ...taken } = await ask(inTurn(configs, started));
    expect(taken).to.deep.include({ phase: 'Running', metadata: { canaryExecutionId: '01ABC' } });
    expect(seen.map(({ method, path, query }) => [method, path, query])).to.deep.equal([
      ['GET', '/canaryConfig', { application: 'shop & co', configurationAccountName: 'c' }],
      ['POST', '/canary/b', accounts],
    ]);
    const sent = (name: string) => ({
      scope: name,
      location: 'eu',
      step: 60,
      start: '2026-03-04T05:01:07Z',
      end: '2026-03-04T05:06:07Z',
    });
    expect(JSON.parse(seen[1]?.body ?? '')).to.deep.equal({
      scopes: { default: { controlScope: sent('"old"'), experimentScope: sent('new') } },
      thresholds: { pass: 90, marginal: 75 },
    });
  });

  it("looks back to the run's start", async () => {
    const { seen } = await ask(inTurn(configs, started), {}, { lookback: true });
    expect(JSON.parse(seen[1]?.body ?? '').scopes.default.controlScope.start).to.equal('2026-03-04T04:00:00Z');
  });

  it('looks for the config in the storage account too', async () => {
    const { seen, message } = await ask(reply([]));
    expect(seen.map(({ query }) => query.configurationAccountName)).to.deep.equal(['c', 's']);
    expect(message).to.match(/^Canary config not found/);
  });

  it('refuses a time on one scope only, and a window without a start', async () => {
    const scopes = [{ name: 'default', controlScope: scope('old', { end: 'x' }), experimentScope: scope('new') }];
    expect((await ask(configs, {}, { scopes })).message).to.include('set end on both');
    expect((await ask(configs, { interval: undefined })).message).to.include("the metric's interval");
  });

  const scored = (score: number): Responder =>
    reply({ complete: true, status: 'succeeded', result: { judgeResult: { score: { score } } } });
  const polls: [name: string, responder: Responder, want: object, ageMs?: number][] = [
    ['passes at the pass mark', scored(90), { phase: 'Successful', value: '90' }],
    ['is inconclusive just below it', scored(89.9), { phase: 'Inconclusive', value: '89' }],
    ['is inconclusive at the marginal mark', scored(75), { phase: 'Inconclusive' }],
    ['fails below that', scored(74), { phase: 'Failed', message: 'the score 74 is below marginal (75)' }],
    [
      'waits for a judgement, at most 15 s at a time',
      reply({ complete: false, status: 'running' }),
      { phase: 'Running', pollAfterMs: 15_000 },
      3_600_000,
    ],
    ['waits through an outage', reply('', 503), { phase: 'Running' }, 599_000],
    ['gives up on an outage after ten minutes', reply('', 503), { phase: 'Error' }, 600_000],
    ['gives up on a judgement that is gone', reply('', 404), { phase: 'Error' }],
    [
      'does not take a missing score for 0',
      reply({ complete: true, status: 'terminal', exception: { error: 'no metrics' } }),
      { phase: 'Error', message: 'Kayenta ended without a score: {"error":"no metrics"}' },
    ],
  ];
  for (const [name, responder, want, ageMs = 0] of polls) {
    it(name, async () => {
      const measurement = {
        phase: 'Running',
        startedAt: '2026-03-04T05:06:07Z',
        metadata: { canaryExecutionId: '01ABC' },
      };
      const taken = await ask(responder, { measurement, now: NOW + ageMs, successCondition: 'false' });
      expect(taken).to.include(want);
      expect(taken.seen.map(({ path }) => path)).to.deep.equal(['/canary/01ABC']);
    });
  }
});
