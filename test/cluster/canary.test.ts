import { expect } from 'chai';
import {
  appImage,
  EVENTS,
  probedSidecar,
  REPLICA_SETS,
  rollout,
  ROLLOUTS,
  scenario,
  service,
} from '../support/index.ts';
import * as web from '../support/releases.ts';

const { expectSizes, patchSpec, patchStatus, release, resume, scale, waitForPause, waitForSizes } = web;
const steps = [{ setWeight: 20 }, { pause: {} }];

async function pausedCanary(ns, options = {}) {
  await ns.deploy(rollout({ replicas: 5, steps, ...options }));
  await release(ns, 'v2');
  return waitForPause(ns, 1);
}

describe('a basic canary', () => {
  for (const minor of ['1.34', '1.29']) {
    scenario(`carries a probed sidecar through 20%, a promotion and 100% on ${minor}`, { minor }, async (ns) => {
      await ns.kubectlApply(rollout({ replicas: 5, steps }));
      await ns.kubectl('rollouts', 'status', 'web');
      const recording = await ns.record(REPLICA_SETS);

      await ns.kubectl('rollouts', 'set', 'image', 'web', `app=${appImage('v2')}`);
      const paused = await waitForPause(ns, 1);
      expect(paused.status).to.include({ phase: 'Paused', message: 'CanaryPauseStep', controllerPause: true });
      await expectSizes(ns, { v1: 4, v2: 1 });
      const canary = await ns.get(REPLICA_SETS, `web-${paused.status.currentPodHash}`);
      expect(canary.spec.template.spec.initContainers[0]).to.containSubset(probedSidecar());

      await ns.kubectl('rollouts', 'promote', 'web');
      expect(await ns.kubectl('rollouts', 'status', 'web')).to.match(/Healthy\n$/);
      await expectSizes(ns, { v2: 5 });
      const done = await ns.waitForStatus('web', (status) =>
        status.conditions.some((it) => it.reason === 'NewReplicaSetAvailable'),
      );
      expect(done.status).to.include({
        stableRS: web.hashOf(canary),
        currentStepIndex: 2,
        HPAReplicas: 5,
        selector: 'app=web',
      });
      expect(done.status.duration).to.include({ completionStatus: 'Promoted' }).and.to.have.property('finishedAt');
      const conditions = done.status.conditions.filter(({ type }) => type !== 'Timeline');
      expect(Object.fromEntries(conditions.map((it) => [it.type, it.status]))).to.deep.equal({
        Available: 'True',
        Completed: 'True',
        Healthy: 'True',
        Paused: 'False',
        Progressing: 'True',
      });
      expect(web.revisionOf(done)).to.equal(2);

      await recording.always(({ all }) => {
        expect(web.availableIn(all(REPLICA_SETS))).to.be.at.least(4);
        expect(all(REPLICA_SETS).reduce((total, it) => total + it.spec.replicas, 0)).to.be.at.most(7);
      });
      await ns.waitForEvent('RolloutCompleted', /revision 2 .*Completed all 2 canary steps/);
      const told = [
        'Rollout updated to revision 2',
        `Created ReplicaSet ${canary.metadata.name} (revision 2)`,
        `Scaled up ReplicaSet ${canary.metadata.name} (revision 2) from 0 to 1`,
        'Rollout step 1/2 completed (setWeight: 20)',
        'Rollout is paused (CanaryPauseStep)',
        'Rollout is resumed',
      ];
      await ns.waitForList(EVENTS, (events) => told.every((text) => events.some(({ message }) => message === text)));
    });
  }

  scenario('costs no write while settled or paused, and none after a restart', { controller: false }, async (ns) => {
    const controller = await ns.startController();
    await ns.deploy(rollout({ name: 'idle' }));
    await pausedCanary(ns);
    await ns.expectNoWrites(() => controller.restart());
  });

  scenario('ends a timed pause by itself, and no sooner', async (ns) => {
    await ns.deploy(rollout({ steps: [{ setWeight: 50 }, { pause: { duration: '3s' } }] }));
    const recording = await ns.record(ROLLOUTS);
    await release(ns, 'v2');
    await ns.waitForPhase('web', 'Healthy');
    const statuses = (await recording.stop()).changesOf().map(({ object }) => object.status);
    const { startTime } = statuses.find((it) => it.pauseConditions).pauseConditions[0];
    const endedAt = web.conditionOf({ status: statuses.at(-1) }, 'Paused').lastTransitionTime;
    expect(Date.parse(endedAt) - Date.parse(startTime)).to.be.at.least(3000);
  });

  scenario('aborts, retries from the first step, and is promoted in full', async (ns) => {
    await pausedCanary(ns, { steps: [...steps, { setWeight: 60 }, { pause: {} }] });
    await resume(ns);
    await waitForPause(ns, 3);
    await ns.outrider('abort', 'web');
    const { status } = await ns.waitForPhase('web', 'Degraded');
    expect(status.currentStepIndex).to.equal(0);
    expect(status.message).to.match(/^RolloutAborted: Rollout aborted update to revision 2; /);
    expect(status).to.not.have.any.keys('pauseConditions', 'controllerPause');
    await waitForSizes(ns, { v1: 5 });

    await ns.outrider('retry', 'rollout', 'web');
    expect((await waitForPause(ns, 1)).status).to.not.have.any.keys('abort', 'abortedAt');
    await ns.outrider('promote', 'web', '--full');
    const done = await ns.waitForPhase('web', 'Healthy');
    expect(done.status.duration.completionStatus).to.equal('FastPromoted');
    expect(done.status).to.not.have.property('promoteFull');
    await expectSizes(ns, { v2: 5 });
  });

  scenario('starts again for a third revision, and skips the steps on a return to stable', async (ns) => {
    const { status } = await pausedCanary(ns);
    await release(ns, 'v3');
    expect((await waitForPause(ns, 1)).status.stableRS).to.equal(status.stableRS);
    await expectSizes(ns, { v1: 4, v3: 1 });

    await release(ns, 'v1');
    const done = await ns.waitForPhase('web', 'Healthy');
    expect(done.status).to.include({ currentPodHash: status.stableRS, currentStepIndex: 2 });
    const { metadata } = await ns.get(REPLICA_SETS, `web-${status.stableRS}`);
    expect(metadata.annotations).to.include({
      'rollout.argoproj.io/revision': '4',
      'rollout.argoproj.io/revision-history': '1',
    });
    await ns.waitForEvent('SkipSteps', /Rollback to stable/);
  });

  scenario('goes back to the first step when the steps are edited', async (ns) => {
    await pausedCanary(ns);
    await patchSpec(ns, { strategy: { canary: { steps: [{ pause: {} }, ...steps] } } });
    await waitForPause(ns, 0);
    await waitForSizes(ns, { v1: 5 });
    expect(web.revisionOf(await ns.rollout())).to.equal(2);
  });

  scenario('follows replicas at a pause step, under spec.paused, when invalid and when aborted', async (ns) => {
    await pausedCanary(ns);
    await scale(ns, 10);
    await waitForSizes(ns, { v1: 8, v2: 2 });

    await patchSpec(ns, { paused: true });
    await scale(ns, 2);
    await waitForSizes(ns, { v1: 2, v2: 1 });
    await scale(ns, 10);
    await waitForSizes(ns, { v1: 8, v2: 2 });

    await patchSpec(ns, { paused: false, progressDeadlineSeconds: -1 });
    await ns.waitForStatus('web', { message: /^InvalidSpec: .*progressDeadlineSeconds/ });
    await scale(ns, 5);
    await waitForSizes(ns, { v1: 4, v2: 1 });
    expect((await ns.rollout()).status.currentStepIndex).to.equal(1);

    await patchStatus(ns, { abort: true });
    await waitForSizes(ns, { v1: 5 });
    await scale(ns, 0);
    await waitForSizes(ns, {});
  });

  scenario('keeps a promotion for later while spec.paused is set', async (ns) => {
    await pausedCanary(ns);
    await patchSpec(ns, { paused: true });
    await resume(ns);
    await ns.waitForStatus('web', { message: 'manually paused' });
    await ns.barrier();
    expect((await ns.rollout()).status).to.include({ message: 'manually paused', currentStepIndex: 1 });
    await patchSpec(ns, { paused: false });
    await ns.waitForPhase('web', 'Healthy');
  });

  scenario('makes room first without surge, and waits out minReadySeconds', async (ns) => {
    await ns.deploy(rollout({ canary: { maxSurge: 0, maxUnavailable: 1 } }));
    const recording = await ns.record(REPLICA_SETS);
    await ns.apply(rollout({ app: 'v2', canary: { maxSurge: 0, maxUnavailable: 1 }, spec: { minReadySeconds: 2 } }));
    await ns.waitForPhase('web', 'Healthy');
    await recording.always(({ all }) => {
      expect(all(REPLICA_SETS).reduce((total, it) => total + it.spec.replicas, 0)).to.be.at.most(2);
      expect(web.availableIn(all(REPLICA_SETS))).to.be.at.least(1);
    });
    expect((await ns.replicaSets()).map(({ spec }) => spec.minReadySeconds ?? 0)).to.have.members([0, 2]);
  });

  scenario('reports a missed deadline, follows replicas meanwhile, and goes on when the pods come', async (ns) => {
    await ns.deploy(rollout({ replicas: 5, steps }));
    await ns.apply(rollout({ replicas: 5, steps, app: 'v2-nopull', spec: { progressDeadlineSeconds: 2 } }));
    await ns.waitForStatus('web', {
      phase: 'Degraded',
      message: /^ProgressDeadlineExceeded: .* timed out progressing: .*"app"/,
    });
    await scale(ns, 10);
    await waitForSizes(ns, { v1: 8, 'v2-nopull': 2 });
    await ns.setImageBehaviour(appImage('v2-nopull'), 'ready');
    await ns.waitForPhase('web', 'Paused');
  });

  scenario('aborts at the deadline if asked to', async (ns) => {
    await ns.deploy(rollout());
    await ns.apply(rollout({ app: 'v2-nopull', spec: { progressDeadlineSeconds: 2, progressDeadlineAbort: true } }));
    await ns.waitForStatus('web', { abort: true, message: /^RolloutAborted: .*revision 2: .*timed out progressing/ });
    await waitForSizes(ns, { v1: 2 });
  });

  scenario('keeps as much history as asked, and writes a missing replicas', async (ns) => {
    const first = await ns.deploy(rollout({ spec: { replicas: null, revisionHistoryLimit: 1 } }));
    expect(first.spec.replicas).to.equal(1);
    for (const tag of ['v2', 'v3', 'v4']) {
      await release(ns, tag);
      await ns.waitForPhase('web', 'Healthy');
    }
    await ns.waitForList(REPLICA_SETS, (all) => all.map(web.revisionOf).sort().join() === '3,4');
  });

  scenario('takes another name when a stranger has its own', async (ns) => {
    const { status } = await ns.deploy(rollout({ name: 'twin', spec: rollout().spec }));
    await ns.kubectl('delete', 'rollout', 'twin', '--cascade=foreground');
    const labels = { app: 'stranger' };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'app', image: appImage('other') }] } };
    const spec = { replicas: 0, selector: { matchLabels: labels }, template };
    await ns.apply({ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: { name: `web-${status.stableRS}` }, spec });
    const done = await ns.deploy(rollout());
    expect(done.status.collisionCount).to.equal(1);
    expect(web.revisionOf(done)).to.equal(1);
  });

  scenario('pins its Services, and gives them back', async (ns) => {
    await ns.apply(service('stable'), service('canary'));
    const { status } = await pausedCanary(ns, { canary: { stableService: 'stable', canaryService: 'canary' } });
    await web.waitForSelector(ns, 'stable', status.stableRS);
    await web.waitForSelector(ns, 'canary', status.currentPodHash);
    await patchStatus(ns, { abort: true });
    await web.waitForSelector(ns, 'canary', status.stableRS);
    await ns.waitForPhase('web', 'Degraded');
    await patchStatus(ns, { abort: false, promoteFull: true });
    await web.waitForSelector(ns, 'stable', status.currentPodHash);

    await patchSpec(ns, { strategy: { canary: { canaryService: null } } });
    expect((await web.waitForSelector(ns, 'canary', undefined)).metadata).to.not.have.property('annotations');
    await ns.delete(ROLLOUTS, 'web');
    expect((await web.waitForSelector(ns, 'stable', undefined)).spec.selector).to.deep.equal({ app: 'web' });
  });

  scenario('goes on with the pods that replicaProgressThreshold asks for', async (ns) => {
    const canary = { maxSurge: 4, replicaProgressThreshold: { type: 'Pods', value: 1 } };
    await ns.deploy(rollout({ replicas: 4, steps: [{ setWeight: 50 }, { pause: {} }], canary }));
    await release(ns, 'v2-unready');
    const { status } = await ns.waitForStatus('web', { updatedReplicas: 2 });
    expect(status.currentStepIndex).to.equal(0);
    const [pod] = await ns.pods(`rollouts-pod-template-hash=${status.currentPodHash}`);
    await ns.setPodBehaviour(pod.metadata.name, 'app', 'ready');
    await waitForPause(ns, 1);
  });

  scenario('skips the steps for a revision inside rollbackWindow, and for no other', async (ns) => {
    await ns.deploy(rollout({ replicas: 1, steps, spec: { rollbackWindow: { revisions: 1 } } }));
    for (const tag of ['v2', 'v3']) {
      await release(ns, tag);
      await waitForPause(ns, 1);
      await resume(ns);
      await ns.waitForPhase('web', 'Healthy');
    }
    await release(ns, 'v1');
    await waitForPause(ns, 1);
    await release(ns, 'v2');
    expect((await ns.waitForPhase('web', 'Healthy')).status.duration.completionStatus).to.equal('FastRolledBack');
    await ns.waitForEvent('RolloutCompleted', /Rollback within window/);
  });
});
