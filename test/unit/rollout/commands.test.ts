import { expect } from 'chai';
import { release } from '../../sim/world/events.ts';
import { Release, STEPS } from './release.ts';

const analysis = { templates: [{ templateName: 'check' }] };
const ABORT = { status: { abort: true } };
const FULL = { status: { promoteFull: true } };
const withSteps = (steps) => ({ spec: { strategy: { canary: { steps } } } });

describe('plan: pause, abort and promotion', () => {
  it('raises a pause together with controllerPause', async () => {
    const { status, sizes, events } = await Release.of({}, 'v2');
    expect(status).to.include({ currentStepIndex: 1, controllerPause: true, phase: 'Paused' });
    expect(status.pauseConditions.map(({ reason }) => reason)).to.deep.equal(['CanaryPauseStep']);
    expect(sizes).to.deep.equal({ v1: 4, v2: 1 });
    expect(events.slice(-2)).to.deep.equal([
      'RolloutStepCompleted: Rollout step 1/4 completed (setWeight: 20)',
      'RolloutPaused: Rollout is paused (CanaryPauseStep)',
    ]);
  });

  it('ends a timed pause at its time, counted across a restart', async () => {
    const web = await Release.of({ canary: { steps: [{ setWeight: 20 }, { pause: { duration: 60 } }] } }, 'v2');
    await web.wait(59);
    web.restart();
    await web.wait(0);
    expect(web.status.phase).to.equal('Paused');
    await web.wait(1);
    expect(web.status).to.include({ phase: 'Healthy', currentStepIndex: 2 });
    expect(web.status).not.to.have.any.keys('pauseConditions', 'controllerPause');
  });

  it('counts a resume for one pause', async () => {
    const web = await Release.of({ canary: { steps: [{ pause: {} }, { pause: {} }] } }, 'v2');
    await web.promote();
    expect(web.status).to.include({ currentStepIndex: 1, phase: 'Paused' });
  });

  const skipped = [
    ['a pause', { pause: {} }],
    ['an inconclusive analysis', { analysis }],
    ['an inconclusive Experiment', { experiment: { templates: [{ name: 'trial', specRef: 'canary' }] } }],
  ];
  for (const [name, step] of skipped) {
    it(`stops at the pause that follows when a client skips ${name}`, async () => {
      const web = await Release.of({ canary: { steps: [{ setWeight: 20 }, step, { pause: {} }] } });
      web.verdict = 'Inconclusive';
      await web.push('v2');
      expect(web.status).to.include({ currentStepIndex: 1, controllerPause: true });
      await web.after({ status: { pauseConditions: null, currentStepIndex: 2 } });
      expect(web.status).to.include({ currentStepIndex: 2, message: 'CanaryPauseStep' });
    });
  }

  it('stops there too when the pause was that of a background run', async () => {
    const web = await Release.of({ canary: { analysis, steps: [{ setWeight: 20 }, { pause: {} }] } });
    web.images.set('v2', 'never');
    await web.push('v2');
    web.verdict = 'Inconclusive';
    await web.after({});
    expect(web.status).to.include({ currentStepIndex: 0, controllerPause: true });
    web.verdict = 'Successful';
    await web.after({ status: { pauseConditions: null, currentStepIndex: 1 } });
    web.images.clear();
    await web.after({});
    expect(web.status).to.include({ currentStepIndex: 1, message: 'CanaryPauseStep' });
  });

  it('stops there too when the controller died before it could record the pause', async () => {
    const web = await Release.of({ canary: { steps: [{ setWeight: 20 }, { analysis }, { pause: {} }] } });
    release(web, 'v2');
    await web.settle({ seconds: 0, runs: false });
    web.api.put({ ...web.api.all('AnalysisRun')[0], status: { phase: 'Inconclusive' } });
    web.deliver();
    await web.pass({ fault: 'crash', at: 1 });
    expect(web.status.message).to.equal('InconclusiveAnalysisRun');
    await web.after({ status: { pauseConditions: null, currentStepIndex: 2 } });
    expect(web.status).to.include({ currentStepIndex: 2, message: 'CanaryPauseStep' });
  });

  it('aborts to stable, leaves the spec alone, and retries from the first step', async () => {
    const web = await Release.of({}, 'v2');
    await web.promote();
    const { spec } = web.rollout;
    await web.after(ABORT);
    expect(web.status.currentStepIndex).to.equal(0);
    expect(web.status.message).to.match(/^RolloutAborted: Rollout aborted update to revision 2; /);
    expect(web.status).to.have.property('abortedAt');
    expect(web.status).not.to.have.any.keys('pauseConditions', 'controllerPause');
    expect([web.sizes, web.rollout.spec]).to.deep.equal([{ v1: 5, v2: 0 }, spec]);

    await web.after({ status: { abort: false } });
    expect(web.status).to.include({ currentStepIndex: 1, phase: 'Paused' }).and.not.have.property('abortedAt');
  });

  it('clears an abort of a promoted Rollout, and does nothing else', async () => {
    const web = await Release.of();
    const { status } = web;
    await web.after(ABORT);
    expect([web.status, web.events]).to.deep.equal([status, []]);
  });

  it('lets a full promotion lift an earlier abort, under compat=argo', async () => {
    const web = await Release.underArgo({}, 'v2');
    await web.after(ABORT);
    await web.after(FULL);
    expect(web.status).to.include({ phase: 'Healthy', currentStepIndex: 4, stableRS: web.hash('v2') });
    expect(web.status).not.to.have.any.keys('abort', 'abortedAt', 'promoteFull');
    expect(web.events.join()).to.contain(`(${web.hash('v2')}): Full promotion requested`);
  });

  it('promotes in full only when the pods are available, and can be aborted until then', async () => {
    const web = await Release.of();
    web.images.set('v2', 'never');
    await web.push('v2');
    await web.after(FULL);
    expect(web.status).to.include({ promoteFull: true, stableRS: web.hash('v1') });
    await web.after(ABORT);
    expect(web.sizes).to.deep.equal({ v1: 5, v2: 0 });
  });

  const beside = [
    ['a full promotion', FULL],
    ['an edit of the steps', withSteps([{ setWeight: 50 }])],
  ];
  for (const [name, patch] of beside) {
    it(`keeps an abort that it sees together with ${name}`, async () => {
      const web = await Release.of({}, 'v2');
      web.edit(patch);
      await web.after(ABORT);
      expect([web.status.abort, web.sizes]).to.deep.equal([true, { v1: 5, v2: 0 }]);
    });
  }

  it('moves no pod under spec.paused, even for a full promotion', async () => {
    const web = await Release.of({}, 'v2');
    await web.after({ spec: { paused: true }, ...FULL });
    expect([web.status.message, web.sizes]).to.deep.equal(['manually paused', { v1: 4, v2: 1 }]);
  });

  it('says that spec.paused keeps an abort from taking effect, under compat=argo', async () => {
    const web = await Release.underArgo({}, 'v2');
    await web.after({ spec: { paused: true }, ...ABORT });
    expect(web.sizes).to.deep.equal({ v1: 4, v2: 1 });
    expect(web.status.message).to.match(/^RolloutAborted: .* revision 2$/);
    expect(web.notices.at(-1)).to.match(/^WouldHold: .*although the Rollout is paused/);
    await web.after({ spec: { paused: null } });
    expect(web.sizes).to.deep.equal({ v1: 5, v2: 0 });
  });

  const states = [
    ['at a pause step', {}, { v1: 8, v2: 2 }],
    ['under spec.paused', { spec: { paused: true } }, { v1: 8, v2: 2 }],
    ['with an invalid spec', { spec: { revisionHistoryLimit: -1 } }, { v1: 8, v2: 2 }],
    ['when aborted', ABORT, { v1: 10, v2: 0 }],
  ];
  for (const [name, patch, sizes] of states) {
    it(`follows replicas ${name}, through zero too`, async () => {
      const web = await Release.of({}, 'v2');
      await web.after(patch);
      const { currentStepIndex } = web.status;
      await web.after({ spec: { replicas: 10 } });
      expect(web.sizes).to.deep.equal(sizes);
      await web.after({ spec: { replicas: 0 } });
      expect(web.sizes).to.deep.equal({ v1: 0, v2: 0 });
      await web.after({ spec: { replicas: 10 } });
      expect([web.sizes.v1 + web.sizes.v2, web.status.currentStepIndex]).to.deep.equal([10, currentStepIndex]);
    });
  }

  for (const replicas of [0, 1]) {
    it(`keeps every pause with ${replicas} replicas, under compat=argo`, async () => {
      const web = await Release.underArgo({ replicas }, 'v2');
      expect(web.notices.join().includes('would wait until replicas')).to.equal(replicas === 0);
      await web.promote();
      expect(web.status).to.include({ currentStepIndex: 3, phase: 'Paused' });
      await web.promote();
      expect([web.status.phase, web.sizes]).to.deep.equal(['Healthy', { v1: 0, v2: replicas }]);
    });
  }
});

describe('plan: first deploy, reset and rollback', () => {
  const annotation = (web, tag, key) => web.replicaSet(tag).metadata.annotations[`rollout.argoproj.io/${key}`];
  const history = async (spec, ...tags) => {
    const web = await Release.of(spec);
    for (const tag of tags) {
      web.api.now += 1000;
      await web.push(tag);
      await web.after(FULL);
    }
    return web;
  };

  it('makes a first revision stable before any pod is ready', async () => {
    const web = new Release({});
    web.images.set('v1', 'never');
    await web.settle();
    expect(web.status).to.include({ stableRS: web.hash('v1'), currentStepIndex: 4, phase: 'Progressing' });
    expect(web.sizes).to.deep.equal({ v1: 5 });
    expect(web.events.join()).to.contain('): Initial deploy');
  });

  it('starts a third template at the first step, beside the same stable', async () => {
    const web = await Release.of({}, 'v2');
    await web.promote();
    await web.push('v3');
    expect(web.status).to.include({ currentStepIndex: 1, stableRS: web.hash('v1') });
    expect(web.sizes).to.deep.equal({ v1: 4, v2: 0, v3: 1 });
  });

  it('creates an empty ReplicaSet for a template that comes under spec.paused', async () => {
    const web = await Release.of({ paused: true }, 'v2');
    expect(web.sizes).to.deep.equal({ v1: 5, v2: 0 });
  });

  it('starts again and lifts an earlier abort when the steps are edited, under compat=argo', async () => {
    const web = await Release.underArgo({}, 'v2');
    await web.after(ABORT);
    await web.after(withSteps([{ setWeight: 40 }, { pause: {} }]));
    expect([web.status.abort, web.sizes]).to.deep.equal([undefined, { v1: 3, v2: 2 }]);
    expect(web.notices.at(-1)).to.match(/^WouldHold: .*revision 2 would stay rejected at /);
  });

  it('only moves the index when the steps of a promoted Rollout are edited', async () => {
    const web = await Release.of();
    await web.after(withSteps([...STEPS, { pause: {} }]));
    expect([web.status.currentStepIndex, web.status.phase, web.events]).to.deep.equal([5, 'Healthy', []]);
  });

  it('does not reset for any other edit of the strategy', async () => {
    const web = await Release.of({}, 'v2');
    await web.promote();
    await web.after({ spec: { minReadySeconds: 1, strategy: { canary: { maxSurge: 3 } } } });
    expect([web.status.currentStepIndex, web.replicaSet('v2').spec.minReadySeconds]).to.deep.equal([3, 1]);
  });

  it('reuses stable under a new revision, at once', async () => {
    const web = await Release.of({}, 'v2', 'v1');
    expect([web.status.phase, web.sizes]).to.deep.equal(['Healthy', { v1: 5, v2: 0 }]);
    expect([annotation(web, 'v1', 'revision'), annotation(web, 'v1', 'revision-history')]).to.deep.equal(['3', '1']);
    expect(web.events).to.include('SkipSteps: Rollback to stable ReplicaSets');
  });

  const returns = [
    ['without a window', undefined, 'v3', 'Paused'],
    ['next to stable', { revisions: 2 }, 'v3', 'Healthy'],
    ['at the edge of the window', { revisions: 2 }, 'v2', 'Healthy'],
    ['outside the window', { revisions: 2 }, 'v1', 'Paused'],
  ];
  for (const [name, rollbackWindow, tag, phase] of returns) {
    it(`is ${phase} after a return to an older template ${name}`, async () => {
      const web = await history({ rollbackWindow }, 'v2', 'v3', 'v4');
      await web.push(tag);
      expect([web.status.phase, annotation(web, tag, 'revision')]).to.deep.equal([phase, '5']);
    });
  }

  it('deletes the oldest ReplicaSets beyond the limit', async () => {
    const web = await history({ revisionHistoryLimit: 1 }, 'v2', 'v3', 'v4');
    expect(web.sizes).to.deep.equal({ v3: 0, v4: 5 });
  });

  it('makes a deleted canary again, at its step and revision', async () => {
    const web = await Release.of({}, 'v2');
    web.api.remove('ReplicaSet', web.replicaSet('v2').metadata.name);
    await web.after({});
    expect([web.status.currentStepIndex, web.sizes]).to.deep.equal([1, { v1: 4, v2: 1 }]);
    expect(annotation(web, 'v2', 'revision')).to.equal('2');
  });

  it('says why it skips the steps when stable was deleted, under compat=argo', async () => {
    const web = await Release.underArgo({}, 'v2');
    web.api.remove('ReplicaSet', web.replicaSet('v1').metadata.name);
    await web.after({});
    expect(web.sizes).to.deep.equal({ v2: 5 });
    expect(web.events.join()).to.contain('): The stable ReplicaSet no longer exists');
    expect(web.notices.join()).to.match(/WouldHold: .*would not become stable/);
  });

  it('keeps the gates when a canary becomes blue-green in mid-update, and back', async () => {
    const web = await Release.of({ canary: { steps: STEPS, stableService: 'web' } }, 'v2');
    const selected = () => web.api.one('Service', 'web').spec.selector['rollouts-pod-template-hash'];
    const blueGreen = { activeService: 'web', autoPromotionEnabled: false };
    await web.after({ spec: { strategy: { canary: null, blueGreen } } });
    expect([web.status.message, web.sizes, selected()]).to.deep.equal([
      'BlueGreenPause',
      { v1: 5, v2: 5 },
      web.hash('v1'),
    ]);
    await web.after({ spec: { strategy: { blueGreen: null, canary: { steps: STEPS, stableService: 'web' } } } });
    expect([web.status.message, web.sizes, selected()]).to.deep.equal([
      'CanaryPauseStep',
      { v1: 4, v2: 1 },
      web.hash('v1'),
    ]);
  });

  const malformed = [
    ['a negative index', { currentStepIndex: -7 }],
    ['no index', { currentStepIndex: null }],
    ['an unknown current hash', { currentPodHash: 'other' }],
    ['an empty step hash', { currentStepHash: '' }],
    ['no conditions', { conditions: null }],
    ['a lone abortedAt', { abortedAt: '2020-01-01T00:00:00Z' }],
  ];
  for (const [name, status] of malformed) {
    it(`is back at its pause after a client writes ${name}`, async () => {
      const web = await Release.of({}, 'v2');
      await web.after({ status });
      expect([web.status.currentStepIndex, web.status.phase, web.sizes]).to.deep.equal([1, 'Paused', { v1: 4, v2: 1 }]);
    });
  }

  it('never writes a new generation beside the old Healthy', async () => {
    const web = await Release.of();
    const seen = new Set();
    release(web, 'v2');
    const generation = String(web.rollout.metadata.generation);
    web.afterWrite = () => web.status.observedGeneration === generation && seen.add(web.status.phase);
    await web.settle();
    expect([...seen]).to.deep.equal(['Progressing', 'Paused']);
  });
});
