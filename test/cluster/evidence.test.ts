// No release passes a gate without pods, and none stands still for ever.
import { expect } from 'chai';
import { appImage, eventually, PODS, REPLICA_SETS, rollout, scenario, service } from '../support/index.ts';
import { plugin, tryPlugin } from '../support/plugin.ts';
import {
  expectSizes,
  patchSpec,
  release,
  resume,
  scale,
  sizesOf,
  waitForPause,
  waitForSizes,
} from '../support/releases.ts';

const web = (options) =>
  rollout({ app: 'good', proxy: false, annotations: { 'outrider/drain-seconds': '0' }, ...options });
const DEADLINE = { progressDeadlineSeconds: 3, progressDeadlineAbort: true };
const waitForTimeout = (ns) => ns.waitForStatus('web', { abort: true, message: /timed out progressing/ });
const waitForOutcome = (ns) => ns.waitForStatus('web', { phase: /Paused|Healthy/ });

describe('a release without evidence', () => {
  scenario('does not pass a timed step by being scaled to 0 and back', async (ns) => {
    const { stableRS } = (await ns.deploy(web({ steps: [{ setWeight: 50 }, { pause: { duration: 1 } }] }))).status;
    await release(ns, 'bad-unready');
    await ns.waitForStatus('web', { updatedReplicas: 1 });
    await scale(ns, 0);
    expect((await waitForOutcome(ns)).status.message).to.match(/^ScaledToZero/);
    expect((await tryPlugin(ns, 'status web --detailed-exit-code')).code).to.equal(6);
    expect((await tryPlugin(ns, 'promote web')).stderr).to.contain('replicas is 0');
    await scale(ns, 2);
    await waitForSizes(ns, { good: 2, 'bad-unready': 1 });
    await ns.barrier();
    expect((await ns.rollout()).status).to.include({ stableRS, currentStepIndex: 0 });
  });

  scenario('waits at 0 in blue-green, where promote --full and rollback still complete', async (ns) => {
    const blueGreen = { activeService: 'active', autoPromotionEnabled: false };
    const { stableRS } = (await ns.deploy(service('active'), web({ replicas: 0, blueGreen }))).status;
    // At 0 the phase is Healthy at once, but only this condition proves a first deploy.
    await ns.waitForStatus('web', (it) => it.conditions.some(({ type }) => type === 'Healthy'));
    await release(ns, 'bad');
    const { status } = await waitForOutcome(ns);
    expect(status).to.include({ phase: 'Paused', stableRS }).and.not.have.property('pauseConditions');
    expect(await tryPlugin(ns, 'status web --until approval')).to.include({ code: 1 });
    await plugin(ns, 'promote web --full');
    await ns.waitForStatus('web', { phase: 'Healthy', stableRS: status.currentPodHash });
    await plugin(ns, 'rollback web');
    await ns.waitForStatus('web', { phase: 'Healthy', stableRS });
  });

  scenario('meets its deadline at an analysis whose run cannot be made', async (ns) => {
    const spec = { args: [{ name: 'x' }], metrics: [{ name: 'm', provider: { web: { url: 'http://127.0.0.1:1' } } }] };
    const args = [{ name: 'x', valueFrom: { fieldRef: { fieldPath: 'status.noSuchField' } } }];
    await ns.deploy(
      { apiVersion: 'argoproj.io/v1alpha1', kind: 'AnalysisTemplate', metadata: { name: 'check' }, spec },
      web({ replicas: 1, steps: [{ analysis: { templates: [{ templateName: 'check' }], args } }] }),
    );
    await patchSpec(ns, DEADLINE);
    await release(ns, 'bad');
    await waitForTimeout(ns);
  });

  scenario('meets its deadline while a pod is ready and unready by turns', async (ns) => {
    // The other new pod never gets ready, so the step cannot pass however long a turn takes.
    await ns.deploy(web({ replicas: 2, steps: [{ setWeight: 100 }, { pause: {} }], canary: { maxSurge: 2 } }));
    await release(ns, 'bad-unready');
    const isNew = ({ spec }) => spec.containers[0].image === appImage('bad-unready');
    const { name } = (await ns.waitForAny(PODS, isNew)).metadata;
    await patchSpec(ns, DEADLINE);
    const progressTimes = new Set();
    for (let ready = true, aborted = false; !aborted; ready = !ready) {
      // The abort deletes the pod.
      await ns.setPodBehaviour(name, 'app', ready ? 'ready' : 'unready').catch(() => undefined);
      const { status } = await eventually('the turn, or the abort', async () => {
        const [now, sets] = await Promise.all([ns.rollout(), ns.list(REPLICA_SETS)]);
        const { readyReplicas = 0 } = sets.find(({ spec }) => isNew(spec.template)).status;
        return (now.status.abort || readyReplicas === Number(ready)) && now;
      });
      aborted = status.abort;
      progressTimes.add(status.conditions.find(({ type }) => type === 'Progressing').lastUpdateTime);
      expect(progressTimes.size, 'times at which it made progress').to.be.below(12);
    }
    await waitForTimeout(ns);
  });

  scenario('meets its deadline while an older ReplicaSet waits out its delay', async (ns) => {
    const options = { replicas: 1, blueGreen: { activeService: 'active', scaleDownDelaySeconds: 3600 } };
    await ns.deploy(service('active'), web({ ...options, app: 'first' }));
    await ns.deploy(web(options));
    await patchSpec(ns, DEADLINE);
    await release(ns, 'bad-unready');
    await waitForTimeout(ns);
  });

  scenario('takes a fix through its steps when stable is dead and a superseded revision serves', async (ns) => {
    await ns.deploy(web({ replicas: 4, steps: [{ setWeight: 25 }, { pause: {} }] }));
    await release(ns, 'superseded');
    await waitForPause(ns, 1);
    await ns.setImageBehaviour(appImage('good'), 'crashloop-backoff600');
    await ns.waitForStatus('web', { availableReplicas: 1 });
    await release(ns, 'fixed');
    await waitForPause(ns, 1);
    await resume(ns);
    await ns.waitForPhase('web', 'Healthy');
    await expectSizes(ns, { fixed: 4 });
  });

  scenario('comes back to replicas and surge after scaling up and down with an unready canary', async (ns) => {
    const total = (wanted) =>
      ns.waitForList(REPLICA_SETS, (all) => Object.values(sizesOf(all)).reduce((a, b) => a + b, 0) === wanted);
    await ns.deploy(web({ replicas: 4, canary: { maxSurge: 2, maxUnavailable: 0 } }));
    await release(ns, 'bad-unready');
    await total(6);
    await scale(ns, 8);
    await total(10);
    await scale(ns, 4);
    await waitForSizes(ns, { good: 4, 'bad-unready': 2 });
  });
});
