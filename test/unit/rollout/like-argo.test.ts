// Under `--compat=argo`. What is expected here was seen when Argo Rollouts ran the same releases.
import { expect } from 'chai';
import { readTimeline } from '../../../controller/api/release/timeline.ts';
import { frozenReason } from '../../../controller/rollout/controller/frozen.ts';
import { GATEWAY_HTTP } from '../../support/router-fixtures.ts';
import { Release } from './release.ts';

const ARGO = { metadata: { annotations: { 'outrider/compat': 'argo' } } };
const HALF = [{ setWeight: 50 }, { pause: {} }];
const BASIC = { replicas: 2, canary: { steps: HALF } };
const BLUE_GREEN = {
  replicas: 1,
  blueGreen: { activeService: 'active', previewService: 'preview', autoPromotionEnabled: false },
};

/** Without the word that most reasons share. */
const reasons = (web) => web.events.map((it) => it.replace(/^(Rollout)?(\w+).*/s, '$2')).join(' ');
const types = (web) => web.status.conditions.map(({ type }) => type).join(' ');

async function firstDeploy(spec) {
  const web = new Release(spec);
  web.stopChecking();
  await web.after(ARGO);
  return web;
}

describe('plan: events under --compat=argo', () => {
  it("come in Argo Rollouts' order for a canary", async () => {
    const web = await firstDeploy({ ...BASIC, canary: { steps: [...HALF, { pause: { duration: 1 } }] } });
    expect(reasons(web)).to.equal('Updated NewReplicaSetCreated NotCompleted ScalingReplicaSet Completed');
    await web.push('v2');
    expect(reasons(web)).to.equal(
      'Updated NewReplicaSetCreated NotCompleted ScalingReplicaSet ScalingReplicaSet StepCompleted Paused',
    );
    await web.promote();
    await web.wait(2);
    expect(reasons(web)).to.equal(
      'StepCompleted Paused StepCompleted Resumed ScalingReplicaSet ScalingReplicaSet Completed',
    );
  });

  it('tell of a pause that a template or a full promotion ends', async () => {
    const web = await Release.underArgo(BASIC, 'v2', 'v3');
    expect(reasons(web)).to.equal(
      'Updated NewReplicaSetCreated Resumed ScalingReplicaSet ScalingReplicaSet StepCompleted Paused',
    );
    await web.push('v1');
    expect(reasons(web)).to.equal('Updated SkipSteps Resumed ScalingReplicaSet ScalingReplicaSet');
    await web.push('v4');
    await web.after({ status: { abort: true } });
    expect(reasons(web)).to.equal('ScalingReplicaSet Aborted ScalingReplicaSet');
    await web.after({ status: { abort: false } });
    await web.after({ status: { promoteFull: true } });
    expect(reasons(web)).to.equal('ScalingReplicaSet Resumed ScalingReplicaSet Completed');
  });

  it("come in Argo Rollouts' order for blue-green", async () => {
    const web = await firstDeploy(BLUE_GREEN);
    expect(reasons(web)).to.equal(
      'Updated NewReplicaSetCreated SwitchService ScalingReplicaSet Completed SwitchService',
    );
    await web.push('v2');
    expect(reasons(web)).to.equal('Updated NewReplicaSetCreated SwitchService NotCompleted ScalingReplicaSet Paused');
    await web.promote();
    expect(reasons(web)).to.equal('SwitchService Completed');
    await web.push('v3');
    await web.after({ status: { abort: true } });
    await web.push('v2');
    expect(reasons(web)).to.equal('Updated SwitchService');
  });

  it('name no skipped steps for a rollback from rest', async () => {
    const web = await Release.underArgo({ replicas: 1, canary: {}, rollbackWindow: { revisions: 2 } }, 'v2', 'v1');
    expect(reasons(web)).to.equal('Updated NotCompleted ScalingReplicaSet ScalingReplicaSet Completed');
  });
});

describe('plan: objects under --compat=argo', () => {
  it('creates a ReplicaSet empty, and counts its pods for the autoscaler', async () => {
    const web = await Release.underArgo({ ...BASIC, router: GATEWAY_HTTP });
    const sizes = new Set();
    web.afterWrite = () => web.replicaSet('v2') && sizes.add(web.sizes.v2);
    await web.push('v2');
    expect([[...sizes], web.status.HPAReplicas]).to.deep.equal([[0, 1], 3]);
  });

  it('lets no count wait', async () => {
    const [web, usual] = [await Release.underArgo(BASIC), await Release.of(BASIC)];
    for (const it of [web, usual]) {
      it.edit({ spec: { replicas: 5 } });
      it.delays = [];
      await it.settle({ seconds: 0, pods: 0 });
      it.startPods(1);
      await it.settle({ seconds: 0, pods: 0 });
    }
    expect([web.status.availableReplicas, web.delays, usual.delays.length > 0]).to.deep.equal([3, [], true]);
  });

  it('keeps the timeline out of status, and whole', async () => {
    const [web, usual] = [await firstDeploy(BASIC), await Release.of(BASIC)];
    const timeline = (it) => readTimeline(it.status, it.api.all('ReplicaSet')).map(({ event }) => event);
    for (const it of [web, usual]) await it.push('v2');
    expect(types(web)).to.match(/^Available Healthy (Completed Progressing|Progressing Completed) Paused$/);
    for (const it of [web, usual]) await it.after({ status: { abort: true } });
    expect(timeline(web)).to.include('aborted').and.deep.equal(timeline(usual));
  });

  it('adds nothing to a message, and keeps what a user or an abort has left', async () => {
    const web = await Release.underArgo(BLUE_GREEN, 'v2');
    await web.after({ status: { abort: true } });
    await web.wait(60);
    expect(web.sizes.v2).to.equal(0);
    expect(web.replicaSet('v2').metadata.annotations).to.have.property('scale-down-deadline');
    web.images.set('v2', 'crashing');
    await web.after({ status: { abort: false } });
    expect(web.status).to.include({ abort: false, message: 'BlueGreenPause' });
  });

  it('leaves a failing pod out of the message', async () => {
    const web = await Release.underArgo({ replicas: 1, canary: {} });
    web.images.set('v2', 'never');
    await web.push('v2');
    await web.wait(601);
    expect(web.status.message).to.match(/^ProgressDeadlineExceeded: ReplicaSet "web-\w+" has timed out progressing\.$/);
  });

  it('gives a new invalid Rollout one condition and no event', async () => {
    const web = await firstDeploy({ canary: { steps: [{ setWeight: 200 }] } });
    expect([types(web), web.events]).to.deep.equal(['InvalidSpec', []]);
  });

  it('runs a container without a limit that is no quantity', async () => {
    const web = await Release.underArgo({ canary: {} });
    const [container] = web.rollout.spec.template.spec.containers;
    const resources = { limits: { cpu: '1', memory: '1GB' } };
    await web.after({ spec: { template: { spec: { containers: [{ ...container, resources }] } } } });
    const made = web.api.all('ReplicaSet').at(-1).spec.template.spec.containers[0];
    expect([web.status.phase, made.resources]).to.deep.equal(['Healthy', { limits: { cpu: '1' } }]);
    // Under the CRD of Argo Rollouts, that must not look like a template that was pruned.
    expect(frozenReason(web.rollout, web.api.all('ReplicaSet'), { suspect: true })).to.equal(undefined);
  });
});
