import { expect } from 'chai';
import { describeProblem } from '../../../controller/api/problem.ts';
import { exemptionAnnotation } from '../../../controller/api/release/freeze-exemption.ts';
import { formatTime } from '../../../controller/api/time.ts';
import { binds, freezeAt, readFreeze } from '../../../controller/rollout/freeze/freeze.ts';
import { freeze, thaw } from '../../sim/world/freezes.ts';
import { stateOf } from '../../sim/world/states.ts';
import { GATEWAY_HTTP } from '../../support/router-fixtures.ts';
import { Release } from './release.ts';

const freezeOf = (data, namespace = 'shop') => readFreeze({ metadata: { name: 'f', namespace }, data });

describe('a freeze window', () => {
  const weekend = { starts: '0 18 * * FRI', ends: '0 6 * * MON', timeZone: 'Europe/Berlin' };
  const night = { starts: '30 2 * * *', ends: '0 4 * * *', timeZone: 'Europe/Berlin' };
  const cases = [
    ['is closed just before it opens', weekend, '2027-03-26T16:59:59.500Z', false, '2027-03-26T17:00:00Z'],
    [
      'ends at 6:00 summer time when it began in winter time',
      weekend,
      '2027-03-26T17:00:00Z',
      true,
      '2027-03-29T04:00:00Z',
    ],
    [
      'is closed from that moment, until 18:00 summer time',
      weekend,
      '2027-03-29T04:00:00Z',
      false,
      '2027-04-02T16:00:00Z',
    ],
    [
      'ends at 6:00 winter time when it began in summer time',
      weekend,
      '2027-11-01T04:30:00Z',
      true,
      '2027-11-01T05:00:00Z',
    ],
    [
      'opens although its start is in the hour that is skipped',
      night,
      '2027-03-28T01:10:00Z',
      true,
      '2027-03-28T02:00:00Z',
    ],
    ['stays open through the hour that is repeated', night, '2027-10-31T01:10:00Z', true, '2027-10-31T03:00:00Z'],
    [
      'is closed between a rare start and a frequent end',
      { ...night, starts: '0 0 1 * *' },
      '2027-01-15T01:00:00Z',
      false,
      '2027-01-31T23:00:00Z',
    ],
    ['waits for `from`', { from: '2027-12-24T00:00:00+01:00' }, '2027-01-01T00:00:00Z', false, '2027-12-23T23:00:00Z'],
    ['is over at `until`', { ...weekend, until: '2027-03-27T00:00:00Z' }, '2027-03-27T00:00:00Z', false, undefined],
  ];
  for (const [name, data, at, open, changesAt] of cases) {
    it(name, () => {
      const state = freezeAt(freezeOf(data), Date.parse(at));
      expect([state.open, state.changesAt && formatTime(state.changesAt)]).to.deep.equal([open, changesAt]);
    });
  }

  const faults = [
    [{ untill: '2020-01-01T00:00:00Z' }, /data.untill.*did you mean `until`/],
    [{ until: '2020-01-01 10:00' }, /"2020-01-01 10:00" is not a time with a zone/],
    [{ ...weekend, starts: '0 0 30 2 *' }, /data.starts.*not a cron expression/],
    [{ ...weekend, timeZone: 'Berlin' }, /"Berlin" is not a time zone/],
    [{ starts: weekend.starts, ends: weekend.ends }, /data.timeZone.*missing/],
    [{ until: '2020-01-01T00:00:00Z', selector: 'a b' }, /not a label selector/],
    [{ selector: `${'a,'.repeat(9000)}a` }, /not a label selector/],
  ];
  for (const [data, message] of faults) {
    it(`holds at all times, and says why, with ${JSON.stringify(data)}`, () => {
      const read = freezeOf(data);
      expect(read.problems.map(describeProblem).join()).to.match(message);
      expect(freezeAt(read, Date.parse('2027-03-24T12:00:00Z')).open).to.equal(true);
    });
  }

  it("binds other namespaces only from the controller's own, and only if it asks", () => {
    const web = { metadata: { name: 'web', namespace: 'shop', labels: { tier: 'web' } } };
    const all = { allNamespaces: 'true' };
    const freezes = [
      freezeOf({}),
      freezeOf({ selector: 'tier=db' }),
      freezeOf(all, 'team'),
      freezeOf({}, 'ops'),
      freezeOf(all, 'ops'),
      freezeOf({ allNamespace: 'true' }, 'ops'),
    ];
    expect(freezes.map((it) => binds(it, web, 'ops'))).to.deep.equal([true, false, false, false, true, true]);
  });
});

describe('a release under a freeze', () => {
  const timed = { steps: [{ setWeight: 20 }, { pause: { duration: 60 } }] };
  const strategies = {
    canary: { canary: timed },
    'routed canary': { router: GATEWAY_HTTP, canary: timed },
    'blue-green release': { blueGreen: { activeService: 'active', autoPromotionSeconds: 60 } },
  };
  for (const [name, strategy] of Object.entries(strategies)) {
    const spec = { ...strategy, progressDeadlineSeconds: 100, progressDeadlineAbort: true };

    it(`starts no ${name}, follows replicas, and goes on at the end of the freeze`, async () => {
      const web = await Release.of(spec);
      freeze(web, { until: formatTime(web.api.now + 3_600_000) });
      await web.push('v2');
      await web.after({ spec: { replicas: 6 } });
      await web.wait(3590);
      expect([web.status.phase, web.sizes]).to.deep.equal(['Paused', { v1: 6, v2: 0 }]);
      expect(web.status.message).to.match(/^UnderFreeze: an incident \(freeze model\/freeze, until /);
      await web.wait(200);
      expect(web.status).to.include({ phase: 'Healthy', stableRS: web.hash('v2') });
    });

    it(`stops the timer of a ${name}, and keeps its pods and traffic`, async () => {
      const web = await Release.of(spec, 'v2');
      await web.wait(40);
      const { traffic, sizes } = stateOf(web);
      freeze(web);
      await web.wait(3600);
      expect(stateOf(web)).to.deep.include({ traffic, sizes });
      thaw(web);
      await web.wait(15);
      expect(web.status.pauseConditions).to.have.length(1);
      await web.wait(30);
      expect(web.status.stableRS).to.equal(web.hash('v2'));
    });

    it(`holds a full promotion of a ${name}, but not its abort`, async () => {
      const web = await Release.of(spec, 'v2');
      freeze(web);
      await web.after({ status: { promoteFull: true } });
      await web.wait(600);
      expect(web.status).to.include({ phase: 'Paused', stableRS: web.hash('v1') });
      await web.after({ status: { abort: true } });
      await web.wait(60);
      expect(web.sizes).to.deep.equal({ v1: 5, v2: 0 });
    });
  }

  it('is aborted by a run that was already measuring', async () => {
    const web = await Release.of({ canary: { ...timed, analysis: { templates: [{ templateName: 'check' }] } } }, 'v2');
    freeze(web);
    await web.wait(10);
    web.verdict = 'Failed';
    await web.wait(10);
    expect(web.status.message).to.match(/^RolloutAborted: .*Background analysis/);
  });

  it('goes on if it is a first deploy, or a return to a proven revision', async () => {
    const web = new Release({ canary: timed });
    freeze(web);
    await web.wait(10);
    expect(web.status.phase).to.equal('Healthy');
    thaw(web);
    await web.push('v2');
    await web.wait(100);
    freeze(web);
    await web.push('v1');
    await web.wait(100);
    expect(web.status).to.include({ phase: 'Healthy', stableRS: web.hash('v1') });
  });

  it('lets the one revision through that was exempted, and no later one', async () => {
    const web = await Release.of({ canary: timed });
    web.stopChecking();
    freeze(web);
    await web.push('v2');
    const annotations = exemptionAnnotation(web.rollout, { by: 'ana', reason: 'the fix' });
    await web.after({ metadata: { annotations } });
    await web.wait(100);
    expect(web.status).to.include({ phase: 'Healthy', stableRS: web.hash('v2') });
    expect(web.notices.join()).to.contain('FreezeIgnored: ana lets revision 2 through a freeze: the fix');
    expect(web.rollout.metadata.annotations).to.not.have.property('outrider/ignore-freeze');
    await web.push('v3');
    await web.after({ metadata: { annotations } });
    expect(web.sizes.v3).to.equal(0);
  });
});
