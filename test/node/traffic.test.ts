import { expect } from 'chai';
import { eventually, type Recording, REPLICA_SETS, scenario, sharedCluster } from '../support/index.ts';
import {
  BY_HTTP_ROUTE,
  BY_NGINX_INGRESS,
  BY_TRAEFIK_SERVICE,
  failuresAmong,
  PATIENCE,
  ProxiedApp,
  type Front,
} from '../support/proxied-app.ts';
import type { Moment } from '../support/recording.ts';
import { liveWeight } from '../support/router-fixtures.ts';
import { startTraefik, type Traefik } from '../support/traefik.ts';

// Of 3 replicas, the canary has 2 until the last step, so stable must keep its pods while the third one starts.
const STEPS = [{ setWeight: 40 }, { pause: {} }, { setWeight: 60 }, { pause: { duration: 1 } }];

async function finish(app: ProxiedApp, version: string, ...flags: string[]): Promise<void> {
  await app.ns.outrider('promote', 'web', ...flags);
  app.stable = version;
  await app.settle('Healthy');
}

/** By a recording, since a weight may have come and gone by the time the controller is back. */
async function killAtWeights(app: ProxiedApp, recording: Recording, ...weights: number[]): Promise<void> {
  const { fixture } = app.front;
  const weightAt = ({ all }: Moment): number => liveWeight(fixture, fixture.resources.flatMap(all));
  for (const weight of weights) {
    const reached = (): boolean => recording.moments().some((moment) => weightAt(moment) >= weight);
    await eventually(`a weight of ${weight}`, reached, PATIENCE);
    await app.controller.restart();
  }
}

/** Each begins where the one before it ended, with nothing but stable pods. */
const STORIES: Record<string, (app: ProxiedApp) => Promise<unknown>> = {
  'a full canary': async (app) => finish(app, await app.release()),

  async 'an abort'(app) {
    await app.release();
    await app.ns.outrider('abort', 'web');
    await app.settle('Degraded');
  },

  async 'a third revision in mid-canary'(app) {
    await app.release();
    await finish(app, await app.release());
  },

  async 'a return to stable'(app) {
    await app.release();
    await app.apply(app.stable);
    await app.settle('Healthy');
  },

  'a full promotion': async (app) => finish(app, await app.release(), '--full'),

  async 'a controller killed in mid-step'(app) {
    const version = await app.release();
    const recording = await app.ns.record(...app.front.fixture.resources);
    await Promise.all([killAtWeights(app, recording, 60, 100), finish(app, version)]);
  },
};

describe('traffic through real Traefik', () => {
  let traefik: Traefik;
  const report: string[] = [];
  const options = { controller: false };
  before(async () => (traefik = await startTraefik(await sharedCluster())));
  after(async () => {
    await traefik.daemon.stop();
    console.log(report.sort().join('\n'));
  });

  async function sample(app: ProxiedApp, count: number, headers?: Record<string, string>): Promise<string[]> {
    const answers: string[] = [];
    while (answers.length < count) answers.push(await traefik.ask(app.host, headers));
    return answers;
  }

  function losesNoRequest(front: Front, dynamicStableScale: boolean): void {
    const name = `${front.fixture.name}${dynamicStableScale ? ' with dynamicStableScale' : ''}`;
    scenario(`${name} loses no request in ${Object.keys(STORIES).join(', ')}`, options, async (ns) => {
      // With the shortest delays, only the order of the writes and the drain protect a request.
      const delays = dynamicStableScale ? {} : { scaleDownDelaySeconds: 0, abortScaleDownDelaySeconds: 1 };
      const canary = { steps: STEPS, dynamicStableScale, ...delays };
      const app = await new ProxiedApp(ns, traefik, front, { replicas: 3, canary }).start();
      for (const [title, story] of Object.entries(STORIES)) {
        await story(app);
        if (title === Object.keys(STORIES).at(-1)) await app.outlastTerminatingPods();
        const outcomes = app.takeOutcomes();
        report.push(`      ${name}, ${title}: ${failuresAmong(outcomes).length} of ${outcomes.length} requests failed`);
        expect(failuresAmong(outcomes), `the requests that failed in ${title}`).to.deep.equal([]);
        expect(new Set(outcomes.map((it) => it.split(' ')[2])).size, `versions seen in ${title}`).to.be.above(1);
        const onlyStable = async (): Promise<boolean> =>
          (await sample(app, 20)).every((it) => it === `200 ${app.stable}`);
        await eventually(`only stable to answer after ${title}`, onlyStable, PATIENCE);
      }
    });
  }

  function splitsAsWeighted(front: Front): void {
    const { name, headerRoutes, canary: settings } = front.fixture;
    const title = `${name} splits as weighted${headerRoutes ? ' and by header' : ''}`;
    scenario(`${title}, and loses requests when pods go before their weight`, options, async (ns) => {
      const match = [{ headerName: 'x-beta', headerValue: { exact: 'yes' } }];
      const header = [{ setCanaryScale: { replicas: 1 } }, { setHeaderRoute: { name: 'beta', match } }];
      const canary = {
        trafficRouting: { ...settings.trafficRouting, managedRoutes: [{ name: 'beta' }] },
        steps: [...(headerRoutes ? header : []), { setWeight: 30 }, { pause: {} }],
      };
      const app = await new ProxiedApp(ns, traefik, front, { replicas: 1, canary }).start();
      await app.release();

      // Four standard deviations of 1000 draws at 30% are 58.
      const answers = await sample(app, 1000);
      const toCanary = answers.filter((it) => it === '200 v2').length;
      report.push(`      ${name}, at weight 30: ${toCanary} of ${answers.length} requests reached the canary`);
      expect(new Set(answers)).to.deep.equal(new Set(['200 v1', '200 v2']));
      expect(toCanary).to.be.closeTo(300, 58);
      if (headerRoutes) {
        expect(new Set(await sample(app, 200, { 'x-beta': 'yes' }))).to.deep.equal(new Set(['200 v2']));
        expect(await sample(app, 50, { 'x-beta': 'no' })).to.include('200 v1');
      }
      expect(failuresAmong(app.takeOutcomes())).to.deep.equal([]);

      await app.controller.kill();
      const { status } = await ns.rollout();
      await ns.patch(REPLICA_SETS, `web-${status?.currentPodHash}`, { spec: { replicas: 0 } });
      await eventually('the load to lose a request', () => failuresAmong(app.takeOutcomes()).length > 0, PATIENCE);
    });
  }

  function keepsUsersOnASide(front: Front, movesUsers: boolean): void {
    const { name } = front.fixture;
    scenario(`${name} keeps users with cookies on one side, until an abort or a promotion`, options, async (ns) => {
      const canary = { steps: [{ setWeight: 20 }, { pause: {} }, { setWeight: 60 }, { pause: {} }] };
      const annotations = { 'outrider/session-affinity': 'cookie' };
      const app = await new ProxiedApp(ns, traefik, front, { replicas: 1, canary, annotations }).start();
      const jars = Array.from({ length: 100 }, () => new Map<string, string>());
      const onCanary = async (users = jars): Promise<number[]> => {
        const answers: string[] = [];
        for (const jar of users) answers.push(await traefik.ask(app.host, {}, jar));
        expect(answers.filter((it) => !/^200 v[12]$/.test(it))).to.deep.equal([]);
        return answers.flatMap((it, user) => (it === '200 v2' ? [user] : []));
      };
      // The bounds are about four standard deviations of the users' draws.
      const inForce = async (weight: number): Promise<void> => {
        const isNear = async (): Promise<boolean> =>
          Math.abs((await onCanary(jars.map(() => new Map()))).length - weight) < 15;
        await eventually(`${weight}% of new users to reach the canary`, isNear, PATIENCE);
      };
      const allGet = (count: number): Promise<unknown> =>
        eventually(`${count} users on the canary`, async () => (await onCanary()).length === count, PATIENCE);

      await app.release();
      const first = await onCanary();
      expect(first.length).to.be.closeTo(20, 16);
      expect([await onCanary(), await onCanary()]).to.deep.equal([first, first]);

      await ns.outrider('promote', 'web');
      await inForce(60);
      const second = await onCanary();
      report.push(
        `      ${name}, sticky: ${first.length} of 100 users on the canary at weight 20, ${second.length} at 60`,
      );
      expect(second).to.include.members(first);
      expect(second.length).to.be.closeTo(movesUsers ? 60 : first.length, movesUsers ? 20 : 0);
      expect(await onCanary()).to.deep.equal(second);

      await ns.outrider('abort', 'web');
      await allGet(0);
      await ns.waitForPhase('web', 'Degraded', PATIENCE);
      await ns.outrider('retry', 'rollout', 'web');
      await ns.waitForPhase('web', 'Paused', PATIENCE);
      await eventually('users to be drawn again', async () => (await onCanary()).length > 0, PATIENCE);
      expect((await onCanary()).length).to.be.closeTo(20, 16);
      await ns.outrider('promote', 'web', '--full');
      await allGet(100);
      expect(failuresAmong(app.takeOutcomes())).to.deep.equal([]);
    });
  }

  losesNoRequest(BY_NGINX_INGRESS, true);
  keepsUsersOnASide(BY_HTTP_ROUTE, true);
  keepsUsersOnASide(BY_NGINX_INGRESS, false);
  keepsUsersOnASide(BY_TRAEFIK_SERVICE, false);
  for (const front of [BY_HTTP_ROUTE, BY_TRAEFIK_SERVICE]) {
    losesNoRequest(front, false);
    losesNoRequest(front, true);
    splitsAsWeighted(front);
  }
});
