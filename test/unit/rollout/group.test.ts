import { expect } from 'chai';
import { membersToRollBack } from '../../../cli/operations/group.ts';
import { rolloutRow } from '../../../cli/view/rollout-row.ts';
import { readTimeline } from '../../../controller/api/release/timeline.ts';
import { memberOf } from '../../../controller/rollout/group/member.ts';
import { orderProblems } from '../../../controller/rollout/group/problems.ts';
import { putSource, SOURCES } from '../../sim/config/sources.ts';
import { ConfigWorld } from '../../sim/config/world.ts';
import { Group } from '../../sim/groups/group.ts';
import { withoutRolloutWatch } from '../../sim/groups/history.ts';
import { mendDryRuns, release, resume, retry, rollBack } from '../../sim/world/events.ts';
import { freeze, thaw } from '../../sim/world/freezes.ts';
import { setupOf } from '../../sim/world/setups.ts';
import { stateOf } from '../../sim/world/states.ts';
import { GATEWAY_HTTP } from '../../support/router-fixtures.ts';

const GATED = { canary: { steps: [{ setWeight: 25 }, { pause: {} }] } };
const QUICK = { canary: { steps: [{ setWeight: 25 }] } };
const BLUE_GREEN = { blueGreen: { activeService: 'active', previewReplicaCount: 1 } };
const analysis = { templates: [{ templateName: 'check' }] };

/** Each member is healthy on v1. Those in `updated` then get v2, and go as far as they can. */
async function groupOf(specs, updated = Object.keys(specs)) {
  const members = Object.entries(specs).map(([name, { after, version, ...spec }]) => {
    const annotations = {
      ...(after && { 'outrider/after': after }),
      ...(version && { 'outrider/group-version': version }),
    };
    return [name, { setup: setupOf(spec), annotations }];
  });
  const group = new Group(Object.fromEntries(members));
  await group.settle();
  for (const name of updated) release(group.worlds[name], 'v2');
  await group.settle();
  const act = async (...actions) => {
    for (const action of actions) {
      action();
      await group.settle({ seconds: 120 });
    }
  };
  return { group, act, ...group.worlds };
}

const messageOf = ({ rollout: { status } }) => status.message ?? status.phase;
const sizesOf = (world) => stateOf(world).sizes;
const abort = (world) => () => world.edit({ status: { abort: true } });
const annotate = (world, name, value) => world.edit({ metadata: { annotations: { [`outrider/${name}`]: value } } });
const WAITS_FOR_API = 'WaitingForGroup: "api" has not passed its last gate';
const API_GOES_FIRST = 'WaitingForGroup: "api" must first show that its new revision works';

describe('a group', function () {
  this.timeout(60_000);

  describe('at its barrier', () => {
    const waiters = [
      ['a canary keeps the pods of its last step', QUICK, { sizes: { v1: 3, v2: 1 } }],
      ['a canary without steps replaces no pod', { canary: {} }, { sizes: { v1: 4 } }],
      ['a routed canary keeps its last weight', { ...QUICK, router: GATEWAY_HTTP }, { traffic: { v1: 75, v2: 25 } }],
      ['blue-green has all its pods and no traffic', BLUE_GREEN, { sizes: { v1: 4, v2: 4 }, traffic: { v1: 100 } }],
    ];
    for (const [name, spec, state] of waiters) {
      it(`${name}, runs no deadline, and is promoted with the last member`, async () => {
        const deadline = { progressDeadlineSeconds: 30, progressDeadlineAbort: true };
        const { act, api, site } = await groupOf({ api: GATED, site: { ...spec, ...deadline } });
        await act(() => (site.api.now += 3_600_000));
        expect(site.rollout.status).to.include({ phase: 'Paused', message: WAITS_FOR_API });
        expect(stateOf(site)).to.deep.include(state);
        await act(() => resume(api));
        expect([api, site].map(messageOf)).to.deep.equal(['Healthy', 'Healthy']);
        expect(sizesOf(site)).to.deep.equal({ v2: 4 });
      });
    }

    it('waits for no member that has no release', async () => {
      const { site } = await groupOf({ api: GATED, site: QUICK }, ['site']);
      expect(sizesOf(site)).to.deep.equal({ v2: 4 });
    });

    it('promotes none while the pods of a member without gates never get ready', async () => {
      const { act, api, site } = await groupOf({ api: { canary: {} }, site: QUICK }, []);
      api.images.set('v2', 'never');
      await act(() => [api, site].forEach((it) => release(it, 'v2')));
      expect([messageOf(site), sizesOf(site)]).to.deep.equal([API_GOES_FIRST, { v1: 3, v2: 1 }]);
      await act(abort(api));
      expect(sizesOf(site)).to.deep.equal({ v1: 4 });
    });

    const late = { ...QUICK.canary, analysis: { ...analysis, startingStep: 1 } };
    const untested = [
      ['has no steps, and no ready pod', { canary: {} }, (it) => it.images.set('v2', 'never')],
      ['has no steps, and no measurement', { canary: { analysis } }, (it) => (it.verdict = 'NeverEnds')],
      ['starts its analysis after its steps', { canary: late }, (it) => (it.verdict = 'NeverEnds')],
    ];
    for (const [name, spec, fault] of untested) {
      it(`allows no cutover beside a canary that ${name}`, async () => {
        const { group, api, site } = await groupOf({ api: spec, site: BLUE_GREEN }, []);
        fault(api);
        for (const it of [api, site]) release(it, 'v2');
        await group.settle({ seconds: 5 });
        expect([messageOf(site), stateOf(site).traffic]).to.deep.equal([API_GOES_FIRST, { v1: 100 }]);
        api.images.clear();
        api.verdict = 'Successful';
        await group.settle();
        expect([api, site].map(messageOf)).to.deep.equal(['Healthy', 'Healthy']);
      });
    }

    it('lets several canaries without steps go first together', async () => {
      const { group } = await groupOf({ api: { canary: {} }, cron: { canary: {} }, site: BLUE_GREEN });
      expect(group.all.map(sizesOf)).to.deep.equal([{ v2: 4 }, { v2: 4 }, { v2: 4 }]);
    });

    it('allows no cutover beside a member that was let through and then paused', async () => {
      const post = { blueGreen: { ...BLUE_GREEN.blueGreen, postPromotionAnalysis: analysis } };
      const { act, api, site } = await groupOf({ api: post, site: BLUE_GREEN }, []);
      api.verdict = 'NeverEnds';
      await act(
        () => release(api, 'v2'),
        () => api.edit({ spec: { paused: true } }),
        () => release(site, 'v2'),
      );
      expect([messageOf(site), stateOf(site).traffic]).to.deep.equal([API_GOES_FIRST, { v1: 100 }]);
    });

    it('takes a cutover back when the analysis after that of another member fails', async () => {
      const post = { blueGreen: { ...BLUE_GREEN.blueGreen, postPromotionAnalysis: analysis } };
      const { act, api, site } = await groupOf({ api: post, site: BLUE_GREEN }, []);
      api.verdict = 'NeverEnds';
      await act(() => [api, site].forEach((it) => release(it, 'v2')));
      expect(stateOf(site).traffic).to.deep.equal({ v2: 100 });
      await act(() => (api.verdict = 'Failed'));
      expect(stateOf(site).traffic).to.deep.equal({ v1: 100 });
      expect(messageOf(site)).to.contain('since "api" is aborted (Blue/green post-promotion analysis');
    });

    it('lets the background analysis of a waiting member abort it', async () => {
      const { act, api, site } = await groupOf({ api: GATED, site: { canary: { ...QUICK.canary, analysis } } });
      expect(messageOf(site)).to.equal(WAITS_FOR_API);
      await act(() => (site.verdict = 'Failed'));
      expect(messageOf(api)).to.contain('since "site" is aborted');
    });

    it('holds a full promotion, which counts as having passed its gates', async () => {
      const { act, api, site } = await groupOf({ api: GATED, site: GATED });
      await act(() => site.edit({ status: { promoteFull: true } }));
      expect([messageOf(site), sizesOf(site)]).to.deep.equal([WAITS_FOR_API, { v1: 3, v2: 1 }]);
      await act(() => resume(api));
      expect([api, site].map(messageOf)).to.deep.equal(['Healthy', 'Healthy']);
    });

    const setbacks = [
      ['gets a new template', (it) => release(it, 'v3'), resume],
      ['is paused', (it) => it.edit({ spec: { paused: true } }), (it) => it.edit({ spec: { paused: null } })],
      ['is frozen', (it) => freeze(it), thaw],
      ['is scaled to zero', (it) => it.edit({ spec: { replicas: 0 } }), (it) => it.edit({ spec: { replicas: 4 } })],
      [
        'turns invalid',
        (it) => it.edit({ spec: { revisionHistoryLimit: -1 } }),
        (it) => it.edit({ spec: { revisionHistoryLimit: 1 } }),
      ],
    ];
    for (const [name, setback, mend] of setbacks) {
      it(`no longer counts a member as ready that ${name}`, async () => {
        const { act, api, site } = await groupOf({ api: GATED, site: GATED });
        await act(
          () => resume(api),
          () => setback(api),
          () => resume(site),
        );
        expect(messageOf(site)).to.match(/^WaitingForGroup: "api" /);
        await act(() => mend(api));
        expect([api, site].map(messageOf)).to.deep.equal(['Healthy', 'Healthy']);
      });
    }

    it('waits for a template that its controller has not seen', async () => {
      const { group, api, site } = await groupOf({ api: GATED, site: QUICK }, []);
      for (const it of [api, site]) release(it, 'v2');
      group.share();
      await site.settle();
      expect(messageOf(site)).to.equal('WaitingForGroup: "api" has a change that its controller has yet to see');
    });

    it('stays closed when only the API server knows of an abort', async () => {
      const { group, api, site } = await groupOf({
        api: QUICK,
        site: { blueGreen: { ...BLUE_GREEN.blueGreen, autoPromotionEnabled: false } },
      });
      resume(site);
      site.deliver();
      abort(api)();
      group.share();
      await withoutRolloutWatch(site);
      expect(stateOf(site)).to.deep.include({ sizes: { v1: 4, v2: 4 }, traffic: { v1: 100 } });
    });

    it('says so when the members cannot be listed', async () => {
      const { act, site } = await groupOf({ api: GATED, site: QUICK }, []);
      site.outside.set('list', () => ({ ok: false, code: 403, message: 'forbidden' }));
      await act(() => release(site, 'v2'));
      expect(messageOf(site)).to.contain('its group cannot be read: forbidden');
    });

    it('opens when the member that held it is deleted', async () => {
      const { group, act, site } = await groupOf({ api: GATED, site: QUICK });
      await act(() => group.hidden.add('api'));
      expect(messageOf(site)).to.equal('Healthy');
    });
  });

  describe('with an aborted member', () => {
    const stopped = async () => {
      const made = await groupOf({ api: GATED, site: { ...GATED, router: GATEWAY_HTTP } });
      await made.act(() => resume(made.site), abort(made.api));
      return made;
    };

    it('returns the traffic of the others, names the cause, rejects none of them and then writes nothing', async () => {
      const { act, site } = await stopped();
      expect(stateOf(site)).to.deep.include({ traffic: { v1: 100 }, sizes: { v1: 4 } });
      expect(site.rollout.status).to.include({ phase: 'Degraded' }).and.not.have.property('abort');
      expect(rolloutRow(site.rollout).why).to.equal(
        'Stopped with its group, since "api" is aborted; it is not rejected, and starts again when that member is retried or gets a new template',
      );
      const { writes } = site;
      await act(
        () => (site.api.now += 60_000),
        () => site.restart(),
      );
      expect(site.writes).to.equal(writes);
    });

    for (const [name, lift] of [
      ['is retried', (it) => retry(it)],
      ['gets a new template', (it) => release(it, 'v3')],
    ]) {
      it(`starts them again, without their approvals, when it ${name}`, async () => {
        const { act, api, site } = await stopped();
        await act(() => lift(api));
        expect(site.rollout.status).to.include({ message: 'CanaryPauseStep', currentStepIndex: 1 });
        const timeline = readTimeline(site.rollout.status, site.api.all('ReplicaSet'));
        expect(timeline.filter(({ event }) => /aborted|retried/.test(event)).map(({ why }) => why)).to.deep.equal([
          'stopped with its group, since "api" is aborted',
          'its group goes on',
        ]);
      });
    }

    it('lets neither a retry nor a full promotion of a stopped member start it', async () => {
      const { act, site } = await stopped();
      await act(() => site.edit({ status: { abort: false, promoteFull: true } }));
      expect(sizesOf(site)).to.deep.equal({ v1: 4 });
      expect(site.rollout.status).to.not.have.any.keys('abort', 'promoteFull');
    });

    it('keeps an abort that a user gave to a stopped member', async () => {
      const { act, api, site } = await stopped();
      await act(abort(site), () => retry(api));
      expect(messageOf(site)).to.contain('it stays rejected');
      expect(messageOf(api)).to.contain('since "site" is aborted');
    });
  });

  describe('with a member that is rolled back', () => {
    for (const [name, before] of [
      ['in mid-release', () => undefined],
      ['after its abort', (it) => abort(it)()],
    ]) {
      it(`${name}, stops the others until they are retried`, async () => {
        const { act, api, site } = await groupOf({ api: GATED, site: QUICK });
        await act(
          () => before(api),
          () => rollBack(api, 'v1'),
        );
        expect(messageOf(site)).to.contain('since "api" was rolled back');
        await act(() => site.edit({ status: { abort: false } }));
        expect([api, site].map(sizesOf)).to.deep.equal([{ v1: 4 }, { v2: 4 }]);
      });
    }

    it('tells a later release that it waits for a stopped member', async () => {
      const { act, api, cron } = await groupOf({ api: GATED, cron: QUICK, site: QUICK }, ['api', 'site']);
      await act(
        () => rollBack(api, 'v1'),
        () => release(cron, 'v2'),
      );
      expect(messageOf(cron)).to.equal('WaitingForGroup: "site" is stopped');
    });

    it('stops no later release', async () => {
      const { act, api, site } = await groupOf({ api: GATED, site: QUICK }, ['api']);
      await act(
        () => rollBack(api, 'v1'),
        () => release(site, 'v2'),
      );
      expect(sizesOf(site)).to.deep.equal({ v2: 4 });
    });

    it('does not hold that rollback beside an aborted member', async () => {
      const { act, api, site } = await groupOf({ api: QUICK, site: { ...GATED, after: 'api' } });
      await act(abort(site));
      expect(sizesOf(api)).to.deep.equal({ v2: 4 });
      await act(() => rollBack(api, 'v1'));
      expect(sizesOf(api)).to.deep.equal({ v1: 4 });
    });

    it('knows which members had a part in its last release', async () => {
      const { group, act, api, site } = await groupOf({ api: QUICK, cron: QUICK, site: { ...GATED, after: 'api' } }, [
        'cron',
      ]);
      const due = () => {
        const chosen = membersToRollBack(group.all.map(({ rollout }) => rollout));
        return Object.keys(group.worlds).filter((name) => chosen.includes(group.worlds[name].rollout));
      };
      expect(due()).to.deep.equal(['cron']);
      await act(() => [api, site].forEach((it) => release(it, 'v2')));
      expect(due()).to.deep.equal(['api', 'site']);
      await act(() => resume(site));
      expect(due()).to.deep.equal(['api', 'site']);
      await act(() => rollBack(site, 'v1'));
      expect(due()).to.deep.equal(['api']);
      await act(() => rollBack(api, 'v1'));
      expect(due()).to.deep.equal([]);
    });
  });

  describe('with an order', () => {
    it('starts a member after its predecessors, also through one that has no release', async () => {
      const specs = { api: GATED, cron: { ...QUICK, after: 'api' }, site: { ...GATED, after: 'cron' } };
      const { act, api, site } = await groupOf(specs, ['api', 'site']);
      expect([messageOf(site), sizesOf(site)]).to.deep.equal([
        'WaitingForGroup: it starts after the promotion of "api"',
        { v1: 4 },
      ]);
      await act(() => resume(api));
      expect([api, site].map(messageOf)).to.deep.equal(['Healthy', 'CanaryPauseStep']);
    });

    it('promotes all that passed the barrier together before a later member closes it', async () => {
      const { group, api, site, cron } = await groupOf({ api: QUICK, site: { ...GATED, after: 'api' }, cron: GATED });
      resume(cron);
      // The controller of cron is down from when its promotion is all that is left.
      for (const world of [cron, api, site]) {
        group.share();
        await world.settle();
      }
      expect(messageOf(site)).to.equal('WaitingForGroup: it starts after the promotion of "cron"');
      await group.settle();
      expect([api, cron, site].map(messageOf)).to.deep.equal(['Healthy', 'Healthy', 'CanaryPauseStep']);
    });

    it('holds a first deploy until its predecessor has been healthy', async () => {
      const group = new Group({
        api: { setup: setupOf(QUICK) },
        site: { setup: setupOf(QUICK), annotations: { 'outrider/after': 'api' } },
      });
      const { api, site } = group.worlds;
      api.images.set('v1', 'never');
      await group.settle();
      expect([messageOf(site), sizesOf(site)]).to.deep.equal([
        'WaitingForGroup: it starts after the promotion of "api"',
        {},
      ]);
      api.images.clear();
      await group.settle();
      expect([messageOf(site), sizesOf(site)]).to.deep.equal(['Healthy', { v1: 4 }]);
    });

    it('refuses a name that is no member, and a cycle', async () => {
      const { act, api, site } = await groupOf({ api: QUICK, site: { ...QUICK, after: 'apo' } }, []);
      expect(messageOf(site)).to.contain('the group "shop" has no Rollout "apo" (did you mean `api`?)');
      await act(
        () => annotate(site, 'after', 'api'),
        () => annotate(api, 'after', 'site'),
      );
      expect(messageOf(api)).to.match(/^InvalidSpec.*wait for each other: web after site after web/);
      await act(() => annotate(api, 'after', null));
      expect([api, site].map(messageOf)).to.deep.equal(['Healthy', 'Healthy']);
    });
  });

  describe('with a new member that comes after a release', () => {
    async function newcomer(prepare = () => undefined) {
      const group = new Group({
        api: { setup: setupOf(GATED) },
        site: { setup: setupOf(QUICK), annotations: { 'outrider/after': 'api' } },
      });
      const { api, site } = group.worlds;
      await api.settle({ seconds: 0 });
      release(api, 'v2');
      prepare(site);
      const act = async (action) => {
        action?.();
        await group.settle({ seconds: 700 });
      };
      await act();
      return { act, api, site };
    }
    const lifts = [
      ['is retried', (it) => retry(it, { abort: false })],
      ['gets a new template', (it) => release(it, 'v3')],
    ];

    for (const [name, lift] of lifts) {
      it(`keeps its abort until it ${name}`, async () => {
        const { act, api, site } = await newcomer();
        await act(() => [api, site].forEach((it) => abort(it)()));
        await act(() => release(api, 'v1'));
        expect([site.rollout.status.phase, sizesOf(site)]).to.deep.equal(['Degraded', {}]);
        await act(() => release(api, 'v3'));
        await act(() => lift(site));
        await act(() => resume(api));
        expect([api, site].map(messageOf)).to.deep.equal(['Healthy', 'Healthy']);
      });

      it(`deploys after an abort once it ${name}, if its turn has come`, async () => {
        const { act, api, site } = await newcomer();
        await act(abort(site));
        await act(() => release(api, 'v1'));
        expect(site.rollout.status).to.include({ phase: 'Degraded' }).and.have.property('abortedAt');
        await act(() => lift(site));
        expect(messageOf(site)).to.equal('Healthy');
      });

      it(`takes no rollback for the promotion that it waits for, until it ${name}`, async () => {
        const { act, api, site } = await newcomer();
        await act(() => rollBack(api, 'v1'));
        expect(messageOf(site)).to.contain('"api" was rolled back');
        expect(sizesOf(site)).to.deep.equal({});
        await act(() => lift(site));
        expect(messageOf(site)).to.equal('Healthy');
      });
    }

    it('holds nobody up for a timeout that is over', async () => {
      const failure = { ok: false, code: 500, message: 'a webhook is down' };
      const { act, site } = await newcomer((it) => it.outside.set('checkTemplate', () => failure));
      expect(messageOf(site)).to.contain('ProgressDeadlineExceeded');
      await act(() => mendDryRuns(site));
      // The timeout names its Rollout, which has another name in the world of api.
      expect(memberOf(site.rollout)).to.include({ state: 'updating', stage: 'Queued' });
    });
  });

  it('takes an edit of versioned configuration for a release, from before it has a revision', async () => {
    const group = new Group({ api: { setup: setupOf(GATED), kind: ConfigWorld }, site: { setup: setupOf(QUICK) } });
    const { api, site } = group.worlds;
    annotate(api, 'group', 'shop');
    await group.settle();
    putSource(api.api, SOURCES[0], 'bad');
    release(site, 'v2');
    await group.settle({ seconds: 0 });
    expect(messageOf(site)).to.equal('WaitingForGroup: "api" has a change that its controller has yet to see');
    await group.settle();
    abort(api)();
    await group.settle();
    expect(messageOf(site)).to.contain('since "api" is aborted');
    putSource(api.api, SOURCES[0], 'good');
    await group.settle();
    expect(messageOf(site)).to.equal(WAITS_FOR_API);
    resume(api);
    await group.settle();
    expect([api, site].map(messageOf)).to.deep.equal(['Healthy', 'Healthy']);
  });

  it('has at most 100 members', () => {
    const [self, ...others] = Array.from({ length: 101 }, (_, at) => ({ name: `m${at}`, group: 'shop', after: [] }));
    expect(orderProblems(self, others.slice(1))).to.deep.equal([]);
    expect(orderProblems(self, others)[0].message).to.equal('the group has 101 members, and at most 100 are allowed');
  });

  it('starts nothing until every member has the same version', async () => {
    const { act, api, site } = await groupOf(
      { api: { ...GATED, version: 'c1' }, site: { ...QUICK, version: 'c1' } },
      [],
    );
    const apply = (world) => () => [release(world, 'v2'), annotate(world, 'group-version', 'c2')];
    await act(apply(site));
    expect([messageOf(site), sizesOf(site)]).to.deep.equal([
      'WaitingForGroup: the members differ in their group-version: this one has "c2", "api" has "c1"',
      { v1: 4 },
    ]);
    await act(apply(api));
    expect(messageOf(site)).to.equal(WAITS_FOR_API);
  });
});
