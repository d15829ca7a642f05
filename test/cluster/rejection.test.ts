// A rejected build stays rejected, whatever is typed next.
import { expect } from 'chai';
import { helmProgram, writeChart } from '../support/helm.ts';
import {
  appImage,
  deployment,
  DEPLOYMENTS,
  REPLICA_SETS,
  rollout,
  ROLLOUTS,
  scenario,
  service,
  sharedCluster,
} from '../support/index.ts';
import { plugin, pluginError, tryPlugin } from '../support/plugin.ts';
import {
  expectSizes,
  hashOf,
  patchSpec,
  patchStatus,
  release,
  resume,
  waitForPause,
  waitForSelector,
  waitForSizes,
} from '../support/releases.ts';
import { applyRoutes, routedRollout, waitForWeight } from '../support/routed-rollout.ts';
import { installRouterCrds } from '../support/router-crds.ts';
import { GATEWAY_HTTP } from '../support/router-fixtures.ts';

const steps = [{ setWeight: 50 }, { pause: {} }];
const annotations = { 'outrider/drain-seconds': '0' };
const web = (app, options = {}) => rollout({ app, steps, proxy: false, annotations, ...options });
const abort = (ns) => patchStatus(ns, { abort: true }).then(() => ns.waitForPhase('web', 'Degraded'));

async function promote(ns, tag) {
  await release(ns, tag);
  await waitForPause(ns, 1);
  await resume(ns);
  return ns.waitForPhase('web', 'Healthy');
}

/** `good` is stable, and `bad` is at the pause. Returns the hash of `good`. */
async function badAtPause(ns, options = {}) {
  const { status } = await ns.deploy(web('good', options));
  await release(ns, 'bad');
  await ns.waitForPhase('web', 'Paused');
  return status.stableRS;
}

async function expectAborted(ns, stableRS) {
  await ns.barrier();
  const { status } = await ns.waitForStatus('web', {});
  expect(status).to.include({ abort: true, phase: 'Degraded', stableRS });
  return status.message;
}

describe('a rejected build', () => {
  before(async () => installRouterCrds(await sharedCluster(), GATEWAY_HTTP.resources));

  const edits = {
    'new steps': { canary: { steps: [{ setWeight: 100 }] } },
    'a switch to blue-green': { canary: null, blueGreen: { activeService: 'active' } },
  };
  for (const [name, strategy] of Object.entries(edits)) {
    scenario(`stays aborted after ${name}`, async (ns) => {
      await ns.apply(service('active'));
      const good = await badAtPause(ns);
      await abort(ns);
      await patchSpec(ns, { strategy });
      expect(await expectAborted(ns, good)).to.contain('retry rollout web');
      await waitForSizes(ns, { good: 2 });
    });
  }

  scenario('does not become stable when the stable ReplicaSet is deleted', async (ns) => {
    const first = (await ns.deploy(web('first'))).status.stableRS;
    const good = (await promote(ns, 'good')).status.stableRS;
    await release(ns, 'bad');
    await waitForPause(ns, 1);
    await abort(ns);
    await ns.delete(REPLICA_SETS, `web-${good}`);
    expect((await ns.waitForStatus('web', ({ stableRS }) => stableRS !== good)).status.stableRS).to.equal(first);
    await waitForSizes(ns, { first: 2 });

    await ns.delete(REPLICA_SETS, `web-${first}`);
    await ns.waitForStatus('web', { message: /no stable ReplicaSet.*last good template.*--override-abort/ });
    await expectAborted(ns, first);
  });

  scenario('is passed over by undo and by the rollback window', async (ns) => {
    const good = await badAtPause(ns, { spec: { rollbackWindow: { revisions: 3 } } });
    await abort(ns);
    await promote(ns, 'fixed');
    await plugin(ns, 'undo web');
    expect((await ns.waitForPhase('web', 'Healthy')).status.stableRS).to.equal(good);

    expect(await plugin(ns, 'history web')).to.match(/app:bad +- +rejected at 2[^]*app:fixed +- +proven/);
    expect(await pluginError(ns, 'rollback web --to-revision 2')).to.contain('revision 2 was rejected at');
    expect((await tryPlugin(ns, 'undo web --to-revision 2')).stderr).to.match(/Revision 2 was rejected.*retry rollout/);
    await expectAborted(ns, good);
  });

  scenario('stays rejected when Git applies it again after an undo, until a retry', async (ns) => {
    const good = await badAtPause(ns);
    const { abortedAt } = (await abort(ns)).status;
    await plugin(ns, 'undo web');
    await ns.waitForPhase('web', 'Healthy');
    await ns.apply(web('bad'));
    expect(await expectAborted(ns, good)).to.contain(`rejected at ${abortedAt}`);
    expect(await plugin(ns, 'get rollout web')).to.match(/# revision:4 +rejected[^]*# revision:3 +proven/);
    await plugin(ns, 'retry rollout web');
    await waitForPause(ns, 1);
  });

  scenario('loses its pods to an abort, although the Rollout is paused', async (ns) => {
    await badAtPause(ns);
    await patchSpec(ns, { paused: true });
    await plugin(ns, 'abort web');
    await waitForSizes(ns, { good: 2 });
  });

  scenario('loses the active Service to a return to stable, although the Rollout is paused', async (ns) => {
    const metrics = [{ name: 'slow', initialDelay: '1h', provider: { web: { url: 'http://127.0.0.1:1' } } }];
    const template = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AnalysisTemplate',
      metadata: { name: 'slow' },
      spec: { metrics },
    };
    const blueGreen = { activeService: 'active', postPromotionAnalysis: { templates: [{ templateName: 'slow' }] } };
    const { status } = await ns.deploy(service('active'), template, web('good', { replicas: 1, blueGreen }));
    await release(ns, 'bad');
    await ns.waitForStatus('web', { blueGreen: { postPromotionAnalysisRunStatus: { name: /./ } } });
    await patchSpec(ns, { paused: true });
    await release(ns, 'good');
    await waitForSelector(ns, 'active', status.stableRS);
  });

  scenario('is promoted fully only with --override-abort', async (ns) => {
    const good = await badAtPause(ns);
    await abort(ns);
    expect(await pluginError(ns, 'promote web --full')).to.match(/revision 2 .* was aborted at .*--override-abort/);
    await patchStatus(ns, { promoteFull: true });
    await ns.waitForEvent('PromotionDiscarded');
    await expectAborted(ns, good);
    await plugin(ns, 'promote web --full --override-abort');
    await ns.waitForPhase('web', 'Healthy');
    await expectSizes(ns, { bad: 2 });
  });

  scenario('ends at no weight and no pod with a dynamic stable and minPodsPerReplicaSet', async (ns) => {
    const sizing = { dynamicStableScale: true, minPodsPerReplicaSet: 2, scaleDownDelaySeconds: undefined };
    const manifest = routedRollout(GATEWAY_HTTP, [{ setWeight: 5 }, ...steps], 'good', sizing);
    await applyRoutes(ns, GATEWAY_HTTP);
    await ns.deploy({ ...manifest, spec: { ...manifest.spec, replicas: 4 } });
    await release(ns, 'bad');
    await waitForPause(ns, 2);
    await abort(ns);
    await waitForWeight(ns, GATEWAY_HTTP, 0);
    await waitForSizes(ns, { good: 4 });
  });

  scenario('is left by rollback in mid-release and after a promotion, although Git heals it', async (ns) => {
    const good = await badAtPause(ns);
    const { stdout, stderr } = await tryPlugin(ns, 'rollback web --if-revision 2');
    expect(stdout).to.equal(`rollout 'web' rolled back to revision 1 (${appImage('good')})\n`);
    expect(stderr).to.contain('Git must follow');
    await ns.waitForPhase('web', 'Healthy');

    await promote(ns, 'worse');
    await plugin(ns, 'rollback web --reason errors');
    await ns.apply(web('worse'));
    await waitForSizes(ns, { good: 2 });
    expect(await expectAborted(ns, good)).to.match(/rolled back.*errors/);
  });

  scenario('is left by rollback through a workloadRef, and the Deployment can be applied again', async (ns) => {
    const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const apply = (app) =>
      ns.run(['kubectl', 'apply', '--server-side', '-f', '-'], {
        input: JSON.stringify(deployment({ app, replicas: 0 })),
      });
    await apply('good');
    await ns.deploy(rollout({ replicas: 1, spec: { template: null, workloadRef } }));
    await apply('bad');
    const bad = await ns.waitForAny(REPLICA_SETS, {
      metadata: { labels: { 'rollouts-pod-template-hash': /./ } },
      spec: { template: { spec: { containers: [{ image: appImage('bad') }] } } },
    });
    await ns.waitForStatus('web', { phase: 'Healthy', stableRS: hashOf(bad) });

    await plugin(ns, 'rollback web');
    await waitForSizes(ns, { good: 1 });
    expect((await ns.get(DEPLOYMENTS, 'web')).spec.template.spec.containers[0].image).to.equal(appImage('good'));
    expect(await apply('bad')).to.include({ code: 0, stderr: '' });
    await ns.waitForStatus('web', { abort: true, message: /rolled back/ });
  });

  scenario('leaves Helm 4 no conflict with set image, undo, rollback or a filled-in replicas', async (ns) => {
    const helm = await helmProgram(4);
    const upgrade = async (app, spec, podSpec) => {
      const chart = writeChart(ns.folder, rollout({ app, spec, podSpec }));
      const { code, stderr } = await ns.run([helm, 'upgrade', '--install', 'app', chart, '--server-side=true']);
      expect(code, stderr).to.equal(0);
      return (await ns.waitForPhase('web', 'Healthy')).spec;
    };
    const type = async (line) => {
      await plugin(ns, line);
      await ns.waitForPhase('web', 'Healthy');
    };
    await upgrade('v1', { replicas: null }, { hostname: 'only-in-v1' });
    await ns.waitFor(ROLLOUTS, 'web', { spec: { replicas: 1 } });
    await upgrade('v2', { replicas: 2 });
    await type('undo web');
    expect((await upgrade('v3', { replicas: 1 })).template.spec).to.have.all.keys('initContainers', 'containers');
    await type(`set image web app=${appImage('v4')}`);
    await upgrade('v5', { replicas: 1 });
    await type('rollback web');
    await upgrade('v6', { replicas: 1 });
  });
});
