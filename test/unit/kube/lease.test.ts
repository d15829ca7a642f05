import { expect } from 'chai';
import { LEASES } from '../../../controller/api/resources.ts';
import { Election, type Lease } from '../../../controller/kube/lease.ts';
import { ManualClock } from '../../support/manual-clock.ts';
import { WatchedApi } from '../../support/watched-api.ts';

describe('Election', () => {
  const target = { resource: LEASES, namespace: 'system', name: 'lock' };
  const timing = { leaseDurationMs: 15_000, renewDeadlineMs: 10_000, retryPeriodMs: 2000 };
  let api: WatchedApi;
  let clock: ManualClock;
  beforeEach(() => void ([api, clock] = [new WatchedApi(), new ManualClock()]));

  function candidate(identity: string, onError = (_error: unknown, _failures: number): unknown => undefined) {
    const stop = new AbortController();
    const election = new Election({
      ...target,
      ...timing,
      client: api.client,
      clock,
      identity,
      onError,
      onOtherLeader: () => undefined,
    });
    const state = { election, stop, outcome: 'none' };
    void election.acquire(stop.signal).then(async (won) => won && (state.outcome = await election.hold(stop.signal)));
    return state;
  }

  it('elects one of two that start together, and keeps it', async () => {
    const both = [candidate('a'), candidate('b')];
    await clock.advance(60_000);
    expect(both.map((it) => it.election.leading)).to.deep.equal([true, false]);
    expect(api.peek<Lease>(target)?.spec).to.deep.equal({
      holderIdentity: 'a',
      leaseDurationSeconds: 15,
      leaseTransitions: 0,
      acquireTime: '2026-01-01T00:00:00.000000Z',
      renewTime: '2026-01-01T00:01:00.000000Z',
    });
  });

  it('counts the failures of each outage from one, so that a later outage is logged too', async () => {
    const counts: number[] = [];
    const { election } = candidate('a', (_, failures) => counts.push(failures));
    await clock.advance(0);
    for (const down of [true, false, true]) {
      api.intercept = () => down && Promise.reject(new Error('down'));
      await clock.advance(2 * timing.retryPeriodMs);
    }
    expect([counts, election.leading]).to.deep.equal([[1, 2, 1, 2], true]);
  });

  for (const offset of [1, 700, 1999]) {
    it(`replaces a dead leader within the duration and never beside it, looking ${offset} ms after each renewal`, async () => {
      const dead = candidate('a');
      await clock.advance(offset);
      const standby = candidate('b');
      await clock.advance(6000 - offset);
      dead.stop.abort();
      await clock.advance(12_900);
      expect([dead.election.leading, standby.election.leading]).to.deep.equal([false, false]);
      await clock.advance(2100);
      expect(standby.election.leading).to.equal(true);
      expect(api.peek<Lease>(target)?.spec?.leaseTransitions).to.equal(1);
    });
  }

  it("waits out a stranger's Lease by its own clock, whatever times it states", async () => {
    const spec = { holderIdentity: 'other', leaseDurationSeconds: 30, renewTime: '2001-01-01T00:00:00.000000Z' };
    api.put(LEASES, { metadata: { namespace: 'system', name: 'lock' }, spec });
    const { election } = candidate('a');
    await clock.advance(29_999);
    expect(election.leading).to.equal(false);
    await clock.advance(1);
    expect(election.leading).to.equal(true);
  });

  it('hands over at the next look after a release', async () => {
    const [leader, standby] = [candidate('a'), candidate('b')];
    await clock.advance(3000);
    leader.stop.abort();
    await leader.election.release();
    await clock.advance(2000);
    expect([leader.election.leading, standby.election.leading]).to.deep.equal([false, true]);
  });

  it('knows at once after a freeze that it may not write, and does not renew', async () => {
    const leader = candidate('a');
    await clock.advance(0);
    clock.freeze(10_000);
    expect(leader.election.leading).to.equal(false);
    await clock.advance(0);
    expect([leader.outcome, api.count('update', 'leases')]).to.deep.equal(['lost', 0]);
  });

  it('gives up at the deadline while a renewal hangs', async () => {
    const leader = candidate('a');
    await clock.advance(0);
    api.intercept = () => new Promise(() => undefined);
    await clock.advance(10_000);
    expect(leader.outcome).to.equal('lost');
  });

  it('rides out a short outage, an edit of the Lease and its deletion', async () => {
    const leader = candidate('a');
    await clock.advance(0);
    api.intercept = () => Promise.reject(new Error('down'));
    await clock.advance(7000);
    api.intercept = () => undefined;
    api.merge(target, { metadata: { labels: { edited: 'yes' } } });
    await clock.advance(11_000);
    api.remove(target);
    await clock.advance(20_000);
    expect(leader.election.leading).to.equal(true);
  });

  it('stops at its next renewal when another has taken the Lease', async () => {
    const leader = candidate('a');
    await clock.advance(0);
    api.merge(target, { spec: { holderIdentity: 'other' } });
    await clock.advance(2000);
    expect([leader.outcome, api.peek<Lease>(target)?.spec?.holderIdentity]).to.deep.equal(['lost', 'other']);
  });
});
