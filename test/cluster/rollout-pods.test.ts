// What a Rollout does to pods and ReplicaSets beside scaling them.
import { expect } from 'chai';
import {
  appImage,
  defineResource,
  deployment,
  DEPLOYMENTS,
  eventually,
  ROLLOUTS,
  PODS,
  podTemplate,
  REPLICA_SETS,
  rollout,
  scenario,
} from '../support/index.ts';
import * as web from '../support/releases.ts';

const { patchSpec, release, resume, waitForPause, waitForSizes } = web;
const steps = [{ setWeight: 50 }, { pause: {} }];
const uidsOf = (objects) => objects.map(({ metadata }) => metadata.uid).sort();
const inOneSecond = () => new Date(Date.now() + 1000).toISOString().replace(/\.\d+/, '');
const BUDGETS = defineResource('policy/v1', 'poddisruptionbudgets', 'PodDisruptionBudget');

const waitForRoles = (ns, roles) =>
  ns.waitForList(
    PODS,
    (pods) =>
      pods
        .map(({ metadata }) => metadata.labels.role ?? '-')
        .sort()
        .join() === roles,
  );

describe("a Rollout's pods", () => {
  scenario('get the metadata of their role in place, and their own back afterwards', async (ns) => {
    const canary = {
      canaryMetadata: { labels: { role: 'canary' }, annotations: { trial: 'yes' } },
      stableMetadata: { labels: { role: 'stable' } },
    };
    await ns.deploy(rollout({ steps, canary, spec: { template: { metadata: { labels: { role: 'own' } } } } }));
    await release(ns, 'v2');
    await waitForPause(ns, 1);
    const tried = (await waitForRoles(ns, 'canary,stable')).find(({ metadata }) => metadata.labels.role === 'canary');
    expect(tried.metadata.annotations).to.include({ trial: 'yes' });

    await resume(ns);
    await ns.waitForPhase('web', 'Healthy');
    const promoted = await waitForRoles(ns, 'stable,stable');
    expect(uidsOf(promoted)).to.include(tried.metadata.uid);
    for (const { metadata } of promoted) expect(metadata.annotations ?? {}).to.not.have.property('trial');

    await patchSpec(ns, { strategy: { canary: { canaryMetadata: null, stableMetadata: null } } });
    expect(uidsOf(await waitForRoles(ns, 'own,own'))).to.deep.equal(uidsOf(promoted));
    await ns.waitForList(
      REPLICA_SETS,
      (all) => all.length === 2 && all.every((it) => it.spec.template.metadata.labels.role === 'own'),
    );
  });

  scenario('keep away from the stable pods, also when a ReplicaSet is reused', async (ns) => {
    const antiAffinity = { preferredDuringSchedulingIgnoredDuringExecution: { weight: 7 } };
    const avoided = async ({ status }) => {
      const { spec } = await ns.get(REPLICA_SETS, `web-${status.currentPodHash}`);
      const terms = spec.template.spec.affinity?.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution ?? [];
      return terms.map((term) => [term.weight, ...term.podAffinityTerm.labelSelector.matchExpressions[0].values]);
    };
    expect(await avoided(await ns.deploy(rollout({ steps, canary: { antiAffinity } })))).to.deep.equal([]);
    for (const tag of ['v2', 'v3', 'v2']) {
      await release(ns, tag);
      const paused = await waitForPause(ns, 1);
      expect(await avoided(paused)).to.deep.equal([[7, paused.status.stableRS]]);
      await resume(ns);
      await ns.waitForPhase('web', 'Healthy');
    }
    expect(await ns.replicaSets()).to.have.length(3);
  });

  scenario('are restarted as far as a PodDisruptionBudget allows', async (ns) => {
    await ns.deploy(rollout({ replicas: 3, canary: { maxUnavailable: 3 } }));
    const spec = { selector: { matchLabels: { app: 'web' } }, minAvailable: 3 };
    await ns.apply({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: 'web' }, spec });
    await ns.waitFor(BUDGETS, 'web', { status: { currentHealthy: 3 } });
    const before = uidsOf(await ns.pods());
    const recording = await ns.record(PODS);

    await ns.outrider('restart', 'web', '--in', '1s');
    await eventually('an eviction to be refused', () => ns.controller.writes(ns.name).some(({ code }) => code === 429));
    expect(uidsOf(await ns.pods())).to.deep.equal(before);
    await ns.waitForStatus('web', { message: 'rollout is restarting' });

    await ns.patch(BUDGETS, 'web', { spec: { minAvailable: 2 } });
    const done = await ns.waitForPhase('web', 'Healthy');
    expect(done.status.restartedAt).to.equal(done.spec.restartAt);
    expect(uidsOf(await ns.pods()).filter((uid) => before.includes(uid))).to.deep.equal([]);
    const serves = ({ metadata, status }) =>
      !metadata.deletionTimestamp && status.conditions?.some((it) => it.type === 'Ready' && it.status === 'True');
    await recording.always(({ all }) => all(PODS).filter(serves).length >= 2);
  });

  scenario('are restarted even when none is available', async (ns) => {
    await ns.apply(rollout({ app: 'v1-unready' }));
    await ns.waitForStatus('web', { updatedReplicas: 2 });
    const restartAt = inOneSecond();
    await patchSpec(ns, { restartAt });
    await ns.waitForStatus('web', { restartedAt: restartAt });
    for (const { metadata } of await ns.pods()) expect(metadata.creationTimestamp >= restartAt).to.equal(true);
  });

  scenario('keep a future restart pending through a release', async (ns) => {
    await ns.deploy(rollout());
    await ns.apply(rollout({ app: 'v2', spec: { restartAt: '2999-01-01T00:00:00Z' } }));
    await waitForSizes(ns, { v2: 2 });
    expect((await ns.rollout()).status).to.not.have.property('restartedAt');
  });

  scenario('are adopted by a Rollout that is made again, and released when they stop matching', async (ns) => {
    const { status } = await ns.deploy(rollout());
    const before = uidsOf(await ns.pods());
    await ns.kubectl('delete', 'rollout', 'web', '--cascade=orphan');
    const again = await ns.deploy(rollout());
    expect(again.status.stableRS).to.equal(status.stableRS);
    expect(uidsOf(await ns.pods())).to.deep.equal(before);

    await release(ns, 'v2');
    await ns.waitForPhase('web', 'Healthy');
    await ns.patch(REPLICA_SETS, `web-${status.stableRS}`, { metadata: { labels: { app: 'kept' } } });
    await ns.waitFor(REPLICA_SETS, `web-${status.stableRS}`, ({ metadata }) => !metadata.ownerReferences?.length);
  });
});

describe('a ReplicaSet that another controller made', () => {
  scenario('may go on lacking a field that it lacked already', { controller: false }, async (ns) => {
    const controller = await ns.startController();
    const podSpec = { hostnameOverride: 'gated' };
    const { status } = await ns.deploy(rollout({ podSpec, annotations: { 'outrider/dropped-fields': 'warn' } }));
    await controller.kill();
    const records = { 'outrider/template-digest': null, 'outrider/lost-fields': null, 'outrider/dropped-fields': null };
    await ns.patch(REPLICA_SETS, `web-${status.stableRS}`, { metadata: { annotations: records } });
    await ns.apply(rollout({ podSpec }));
    await controller.start();
    await ns.waitForAny(REPLICA_SETS, ({ metadata }) => 'outrider/template-digest' in metadata.annotations);

    await release(ns, 'v2');
    await waitForSizes(ns, { v2: 2 });
    expect((await ns.waitForEvent('LostField', /hostnameOverride/)).type).to.equal('Warning');
  });
});

describe('workloadRef', () => {
  const referring = (scaleDown, reference = { apiVersion: 'apps/v1', kind: 'Deployment' }) =>
    rollout({ replicas: 4, spec: { template: null, workloadRef: { ...reference, name: 'web', scaleDown } } });
  const deploymentSize = async (ns) => (await ns.get(DEPLOYMENTS, 'web')).spec.replicas;

  scenario('takes each template from the Deployment, and leaves that alone', async (ns) => {
    await ns.deploy(deployment({ replicas: 1 }), referring('never'));
    await ns.apply(deployment({ replicas: 1, app: 'v2' }));
    const generation = String((await ns.get(DEPLOYMENTS, 'web')).metadata.generation);
    await ns.waitFor(ROLLOUTS, 'web', (it) => web.revisionOf(it) === 2);
    const { metadata, spec, status } = await ns.waitForStatus(
      'web',
      (it) => it.phase === 'Healthy' && it.workloadObservedGeneration >= generation,
    );
    expect(metadata.annotations['rollout.argoproj.io/workload-generation']).to.equal(status.workloadObservedGeneration);
    expect(spec).to.not.have.property('template');
    expect(await deploymentSize(ns)).to.equal(1);
  });

  scenario('takes a template from a PodTemplate', async (ns) => {
    const source = { apiVersion: 'v1', kind: 'PodTemplate' };
    await ns.deploy(
      { ...source, metadata: { name: 'web' }, template: podTemplate({ app: 'v7' }) },
      referring(undefined, source),
    );
    await web.expectSizes(ns, { v7: 4 });
  });

  scenario('scales the Deployment away on success, even if that takes a second revision', async (ns) => {
    await ns.apply(deployment({ app: 'v1-nopull' }), referring('onsuccess'));
    await ns.waitForStatus('web', { updatedReplicas: 4 });
    expect(await deploymentSize(ns)).to.equal(2);
    await ns.apply(deployment({ app: 'v2' }));
    await ns.waitFor(DEPLOYMENTS, 'web', { spec: { replicas: 0 } });
  });

  scenario('scales it away pod by pod, and says so when Git brings it back', async (ns) => {
    await ns.apply(deployment({ replicas: 4, app: 'v1-unready' }), referring('progressively'));
    const { status } = await ns.waitForStatus('web', { updatedReplicas: 4 });
    const [pod] = await ns.pods(`rollouts-pod-template-hash=${status.currentPodHash}`);
    await ns.setPodBehaviour(pod.metadata.name, 'app', 'ready');
    await ns.waitFor(DEPLOYMENTS, 'web', { spec: { replicas: 3 } });
    await ns.setImageBehaviour(appImage('v1-unready'), 'ready');
    await ns.waitForStatus('web', (it) => it.conditions.some(({ type }) => type === 'Healthy'));
    expect(await deploymentSize(ns)).to.equal(0);

    await ns.apply(deployment({ replicas: 4, app: 'v1-unready' }));
    const event = await ns.waitForEvent(
      'WorkloadReplicasConflict',
      /Deployment web has 4 replicas beside this Rollout/,
    );
    expect(event.type).to.equal('Warning');
  });
});
