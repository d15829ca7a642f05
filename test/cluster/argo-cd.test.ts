// Argo CD's own scripts judge what the controller writes, and their changes steer it.
import { expect } from 'chai';
import { ANALYSIS_RUNS, API_VERSION, EXPERIMENTS } from '../../controller/api/resources.ts';
import { argoCdHealth, offeredActions, runAction } from '../support/argo-cd.ts';
import { appImage, deployment, podTemplate } from '../support/builders.ts';
import { PODS, rollout, scenario } from '../support/index.ts';
import { expectSizes, release, waitForPause, waitForSizes } from '../support/releases.ts';

async function atFirstPause(ns) {
  await ns.deploy(rollout({ steps: [{ setWeight: 50 }, { pause: {} }, { pause: {} }] }));
  await release(ns, 'v2');
  return waitForPause(ns, 1);
}

function jobRun(name, tag) {
  const spec = { restartPolicy: 'Never', containers: [{ name: 'check', image: appImage(tag) }] };
  const metrics = [{ name: 'check', provider: { job: { spec: { backoffLimit: 0, template: { spec } } } } }];
  return { apiVersion: API_VERSION, kind: 'AnalysisRun', metadata: { name }, spec: { metrics } };
}

const inPhase = (ns, resource, name, phase) => ns.waitFor(resource, name, ({ status }) => status?.phase === phase);

describe('Argo CD', () => {
  scenario('shows a pause as Suspended, and resume ends one pause', async (ns) => {
    const paused = await atFirstPause(ns);
    expect(await argoCdHealth(paused)).to.equal('Suspended: CanaryPauseStep');
    expect(await offeredActions(paused)).to.include.members(['abort', 'promote-full', 'resume', 'skip-current-step']);
    await runAction(ns, 'resume');
    await waitForPause(ns, 2);
    await runAction(ns, 'resume');
    const healthy = await ns.waitForPhase('web', 'Healthy');
    expect(await argoCdHealth(healthy)).to.equal('Healthy');
    expect(await offeredActions(healthy)).to.deep.equal(['restart']);
  });

  scenario('skip-current-step does not skip the pause that follows', async (ns) => {
    await atFirstPause(ns);
    await runAction(ns, 'skip-current-step');
    await waitForPause(ns, 2);
    await expectSizes(ns, { v1: 1, v2: 1 });
  });

  scenario('pause stops promote-full until resume', async (ns) => {
    await atFirstPause(ns);
    await runAction(ns, 'pause');
    await runAction(ns, 'promote-full');
    await ns.waitForStatus('web', { message: 'manually paused', currentStepIndex: 3 });
    await ns.barrier();
    await expectSizes(ns, { v1: 1, v2: 1 });
    await runAction(ns, 'resume');
    await ns.waitForPhase('web', 'Healthy');
    await expectSizes(ns, { v2: 2 });
  });

  scenario('abort returns to stable and shows as Degraded, and retry starts again', async (ns) => {
    await atFirstPause(ns);
    await runAction(ns, 'abort');
    const aborted = await ns.waitForPhase('web', 'Degraded');
    expect(await argoCdHealth(aborted)).to.match(/^Degraded: RolloutAborted: Rollout aborted update to revision 2/);
    expect(await offeredActions(aborted)).to.include('retry');
    await waitForSizes(ns, { v1: 2 });
    await runAction(ns, 'retry');
    await waitForPause(ns, 1);
  });

  scenario('abort does nothing to a promoted Rollout, and restart replaces its pods', async (ns) => {
    await ns.deploy(rollout({ replicas: 1 }));
    const [before] = await ns.pods();
    await runAction(ns, 'abort');
    expect((await ns.waitForStatus('web', (status) => !status.abort)).status.phase).to.equal('Healthy');
    await runAction(ns, 'restart');
    await ns.waitForStatus('web', { phase: 'Healthy', restartedAt: (await ns.rollout()).spec.restartAt });
    await ns.waitForList(PODS, (pods) => pods.length === 1 && pods[0].metadata.uid !== before.metadata.uid);
  });

  scenario('shows a new template as Progressing, before and after the controller has seen it', async (ns) => {
    await ns.deploy(rollout({ replicas: 1 }));
    const unseen = await release(ns, 'v2-nopull');
    expect(await argoCdHealth(unseen)).to.equal('Progressing: Waiting for rollout spec update to be observed');
    const stuck = await ns.waitForStatus('web', { message: /cannot pull/ });
    expect(await argoCdHealth(stuck)).to.equal(`Progressing: ${stuck.status.message}`);
  });

  scenario("reads a workload's generation, and the number that kstatus writes", async (ns) => {
    await ns.apply(deployment({ replicas: 0 }));
    const spec = { template: null, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } };
    await ns.deploy(rollout({ replicas: 1, spec, annotations: { 'outrider/status-convention': 'kstatus' } }));
    expect(await argoCdHealth(await ns.rollout())).to.equal('Healthy');
  });

  scenario('follows AnalysisRuns and an Experiment, and terminate ends a run', async (ns) => {
    const selector = { matchLabels: { app: 'web' } };
    const spec = { duration: '1s', templates: [{ name: 'trial', selector, template: podTemplate() }] };
    await ns.apply({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name: 'trial' }, spec });
    await ns.apply(jobRun('endless', 'hang'));
    await ns.apply(jobRun('bad', 'exit1'));
    expect(await argoCdHealth(await inPhase(ns, ANALYSIS_RUNS, 'endless', 'Running'))).to.match(/^Progressing/);
    await runAction(ns, 'terminate', ANALYSIS_RUNS, 'endless');
    expect(await argoCdHealth(await inPhase(ns, ANALYSIS_RUNS, 'endless', 'Inconclusive'))).to.match(/^Unknown/);
    expect(await argoCdHealth(await inPhase(ns, ANALYSIS_RUNS, 'bad', 'Failed'))).to.match(/^Degraded: .*"check"/);
    expect(await argoCdHealth(await inPhase(ns, EXPERIMENTS, 'trial', 'Successful'))).to.match(/^Healthy/);
  });
});
