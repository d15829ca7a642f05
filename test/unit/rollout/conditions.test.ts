import { expect } from 'chai';
import { healthOf } from '../../../cli/view/rollout-health.ts';
import { ApiError } from '../../../controller/kube/client-interface.ts';
import { setReady } from '../../../controller/model/model-pods.ts';
import { release } from '../../sim/world/events.ts';
import { GATEWAY_HTTP } from '../../support/router-fixtures.ts';
import { Release } from './release.ts';

const HEALTHY = {
  Progressing: 'True NewReplicaSetAvailable',
  Available: 'True AvailableReason',
  Completed: 'True RolloutCompleted',
  Healthy: 'True RolloutHealthy',
};
const UPDATING = { ...HEALTHY, Completed: 'False RolloutCompleted', Healthy: 'False RolloutHealthy' };

async function stuck(spec = {}) {
  const web = await Release.of(spec);
  web.images.set('v2', 'never');
  await web.push('v2');
  return web;
}

/** Every reason of `Progressing` with its message, in the order written. */
function watchProgress(web) {
  const seen = [];
  web.afterWrite = () => {
    const { status, reason, message } = web.condition('Progressing');
    const line = `${status} ${reason}: ${message.replace(/"web-\w+"/, 'RS')}`;
    if (seen.at(-1) !== line) seen.push(line);
  };
  return seen;
}

describe('plan: conditions', () => {
  it('has no Healthy before it was first true, and no Paused before a pause', async () => {
    const web = new Release({});
    web.images.set('v1', 'never');
    await web.settle();
    expect(web.conditions).to.have.all.keys('Progressing', 'Available', 'Completed');
    expect(web.conditions).to.include({ Available: 'False AvailableReason', Completed: 'True RolloutCompleted' });
    web.images.clear();
    await web.settle();
    expect(web.conditions).to.deep.equal(HEALTHY);
  });

  it('follows a pause, freezes it under an abort, and ends settled', async () => {
    const web = await Release.of({}, 'v2');
    const paused = { ...UPDATING, Paused: 'True RolloutPaused' };
    expect(web.conditions).to.deep.equal({ ...paused, Progressing: 'Unknown RolloutPaused' });
    await web.after({ status: { abort: true } });
    expect(web.conditions).to.deep.equal({ ...paused, Progressing: 'False RolloutAborted' });
    await web.after({ status: { abort: false, promoteFull: true } });
    expect(web.conditions).to.deep.equal({ ...HEALTHY, Paused: 'False RolloutPaused' });
  });

  it('gives each turn of an update its reason and message', async () => {
    const web = await Release.of({ canary: { steps: [{ setWeight: 20 }, { pause: {} }] } });
    const seen = watchProgress(web);
    await web.push('v2');
    await web.after({ status: { abort: true } });
    await web.after({ status: { abort: false } });
    await web.promote();
    await web.after({ spec: { replicas: 6 } });
    web.images.set('v1', 'never');
    await web.push('v1');
    await web.after({ status: { promoteFull: true } });
    expect(new Set(seen)).to.include.all.keys(
      'True NewReplicaSetCreated: Created new replica set RS',
      'True ReplicaSetUpdated: ReplicaSet RS is progressing.',
      'True ReplicaSetNotAvailable: Rollout does not have minimum availability',
      'Unknown RolloutPaused: Rollout is paused',
      'False RolloutAborted: Rollout aborted update to revision 2',
      'Unknown RolloutRetry: Retrying Rollout after abort',
      'Unknown RolloutResumed: Rollout is resumed',
      'True NewReplicaSetAvailable: ReplicaSet RS has successfully progressed.',
    );
  });

  it('finds the ReplicaSet when there is no Progressing condition', async () => {
    const web = await stuck();
    await web.after({ status: { conditions: null } });
    expect(web.conditions.Progressing).to.equal('True FoundNewReplicaSet');
  });

  it('keeps the transition time while the status stays, and moves a rewritten condition to the end', async () => {
    const web = await Release.of();
    const before = web.condition('Progressing');
    web.api.now += 5000;
    web.images.set('v1', 'never');
    await web.after({});
    const after = web.condition('Progressing');
    expect(after).to.include({ reason: 'ReplicaSetNotAvailable', lastTransitionTime: before.lastTransitionTime });
    expect(after.lastUpdateTime).not.to.equal(before.lastUpdateTime);
    expect(web.status.conditions[0].type).to.equal('Completed');
  });

  it('removes InvalidSpec once the spec is valid', async () => {
    const web = await Release.of();
    await web.after({ spec: { revisionHistoryLimit: -1 } });
    expect(web.status.message).to.match(/^InvalidSpec: The Rollout "web" is invalid: spec.revisionHistoryLimit/);
    await web.after({ spec: { revisionHistoryLimit: 1 } });
    expect(web.conditions).to.deep.equal(HEALTHY);
  });

  it("copies a ReplicaSet's failure for as long as it has one", async () => {
    const web = await stuck();
    const failure = { type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message: 'exceeded quota' };
    web.api.merge('ReplicaSet', web.replicaSet('v2').metadata.name, { status: { conditions: [failure] } });
    await web.passes();
    expect(web.condition('ReplicaFailure')).to.include(failure);
    expect(web.status.message).to.match(/: exceeded quota$/);
    await web.settle({ seconds: 0 });
    expect(web.conditions).not.to.have.property('ReplicaFailure');
  });

  it('is not Healthy on the strength of a former stable that waits out its delay', async () => {
    const web = await Release.of({ router: GATEWAY_HTTP, canary: { scaleDownDelaySeconds: 300 } }, 'v2');
    await web.wait(30);
    expect([web.status.phase, web.sizes]).to.deep.equal(['Healthy', { v1: 5, v2: 5 }]);
    web.images.set('v2', 'never');
    await web.after({});
    expect(web.status.phase).to.equal('Progressing');
    expect(web.status.message).to.match(/^updated replicas are still becoming available/);
  });
});

describe('plan: the progress deadline', () => {
  it('only reports, at its time, and is cleared by progress', async () => {
    const web = await stuck();
    await web.wait(599);
    expect(web.status.phase).to.equal('Progressing');
    await web.wait(1);
    expect(web.status.message).to.match(/^ProgressDeadlineExceeded: ReplicaSet "web-\w+" has timed out progressing/);
    expect(web.sizes.v2).to.equal(1);
    web.images.clear();
    await web.after({});
    expect(web.status.phase).to.equal('Paused');
  });

  it('counts from the last progress', async () => {
    const web = await Release.of({ canary: { maxSurge: 2, maxUnavailable: 0 } });
    web.images.set('v2', 'never');
    await web.push('v2');
    await web.wait(500);
    web.images.clear();
    setReady(web.api, web.api.all('Pod').at(-1), true);
    await web.settle({ seconds: 599, pods: 0 });
    expect(web.status.phase).to.equal('Progressing');
    await web.settle({ seconds: 600, pods: 0 });
    expect(web.status.phase).to.equal('Degraded');
  });

  it('aborts if asked to', async () => {
    const web = await stuck({ progressDeadlineAbort: true });
    await web.wait(600);
    expect(web.status.message).to.match(/^RolloutAborted: .* revision 2: ReplicaSet "web-\w+" has timed out/);
    expect(web.sizes).to.deep.equal({ v1: 5, v2: 0 });
  });

  it('degrades a promoted Rollout that lacks pods, and never aborts it', async () => {
    const web = await Release.of({ progressDeadlineAbort: true });
    web.images.set('v1', 'never');
    await web.wait(600);
    expect([web.conditions.Progressing, web.status.abort]).to.deep.equal(['False ProgressDeadlineExceeded', undefined]);
  });

  it('does not run under spec.paused, and starts afresh afterwards', async () => {
    const web = await stuck();
    await web.after({ spec: { paused: true } });
    await web.wait(5000);
    expect(web.status.phase).to.equal('Paused');
    await web.after({ spec: { paused: null } });
    await web.wait(599);
    expect(web.status.phase).to.equal('Progressing');
  });

  it('runs while the ReplicaSet cannot be created', async () => {
    const web = await Release.of();
    web.api.create = () => Promise.reject(new ApiError(403, 'exceeded quota'));
    release(web, 'v2');
    await web.passes();
    expect([web.status.phase, web.conditions.Progressing]).to.deep.equal([
      'Progressing',
      'False ReplicaSetCreateError',
    ]);
    web.api.now += 600_000;
    await web.passes();
    expect(web.status.message).to.match(/^ProgressDeadlineExceeded: Rollout "web" has timed out .*exceeded quota$/);
    delete web.api.create;
    await web.after({});
    expect([web.status.phase, web.sizes]).to.deep.equal(['Paused', { v1: 4, v2: 1 }]);
  });

  for (const [state, ...earlier] of [['at rest'], ['in mid-update', 'v2']]) {
    it(`runs while a template cannot be checked, and aborts nothing (${state})`, async () => {
      const web = await Release.of({ progressDeadlineAbort: true }, ...earlier);
      const sizes = web.sizes;
      web.outside.set('checkTemplate', () => ({ ok: false, code: 500, message: 'webhook is down' }));
      release(web, 'v3');
      await web.wait(599);
      expect(web.conditions.Progressing).to.equal('False ReplicaSetCreateError');
      await web.wait(2);
      expect(healthOf(web.rollout).status).to.equal('Degraded');
      expect(web.status.message).to.match(/^ProgressDeadlineExceeded: Rollout "web" has timed out .*webhook is down$/);
      expect([web.status.abort, web.sizes]).to.deep.equal([undefined, sizes]);

      web.outside.clear();
      web.restart();
      await web.after({});
      expect([web.status.phase, web.sizes.v3]).to.deep.equal(['Paused', 1]);
    });
  }

  it('is not restarted by a check that fails for another cause', async () => {
    const web = await Release.of();
    release(web, 'v2');
    for (const cause of ['no reply', 'webhook is down', 'no reply']) {
      web.outside.set('checkTemplate', () => ({ ok: false, message: cause }));
      web.restart();
      await web.wait(201);
      expect(web.status.message).to.match(new RegExp(`${cause}$`));
    }
    expect(web.conditions.Progressing).to.equal('False ProgressDeadlineExceeded');
  });

  it('gives a template that cannot be checked its own time, after another has timed out', async () => {
    const web = await stuck();
    await web.wait(601);
    web.outside.set('checkTemplate', () => ({ ok: false, message: 'no reply' }));
    await web.push('v3');
    expect(web.conditions.Progressing).to.equal('False ReplicaSetCreateError');
  });

  it('gives each template that cannot be checked its own time', async () => {
    const web = await Release.of();
    web.outside.set('checkTemplate', () => ({ ok: false, message: 'no reply' }));
    for (const tag of ['v2', 'v3']) {
      await web.push(tag);
      await web.wait(595);
    }
    expect(web.conditions.Progressing).to.equal('False ReplicaSetCreateError');
  });

  it('starts afresh on a return from a template that timed out unchecked', async () => {
    const web = await stuck({ progressDeadlineAbort: true });
    web.outside.set('checkTemplate', () => ({ ok: false, message: 'no reply' }));
    await web.push('v3');
    await web.wait(601);
    await web.push('v2');
    expect([web.status.abort, web.conditions.Progressing]).to.deep.equal([undefined, 'True ReplicaSetUpdated']);
  });

  it('is not missed at the end of a scale-down delay that was longer', async () => {
    const web = await Release.of({ router: GATEWAY_HTTP, canary: { scaleDownDelaySeconds: 3600 } }, 'v2');
    await web.wait(3000);
    web.api.now += 1000_000;
    await web.passes();
    expect([web.status.phase, web.sizes]).to.deep.equal(['Healthy', { v1: 0, v2: 5 }]);
  });

  it('is not missed for a resize that waited for the controller to come back', async () => {
    const web = await Release.of({ progressDeadlineAbort: true }, 'v2');
    web.guarantees.gates.onResume(web.rollout);
    web.edit({ status: { pauseConditions: null } });
    web.deliver();
    await web.pass({ fault: 'crash', at: 1 });
    web.api.now += 3600_000;
    await web.passes();
    expect(web.status).to.include({ phase: 'Progressing', currentStepIndex: 2 });
  });
});
