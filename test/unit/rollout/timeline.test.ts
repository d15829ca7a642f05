import { expect } from 'chai';
import { TIMELINE } from '../../../controller/api/keys.ts';
import { exemptionAnnotation } from '../../../controller/api/release/freeze-exemption.ts';
import { rollbackAnnotation } from '../../../controller/api/release/rollback-request.ts';
import { readTimeline } from '../../../controller/api/release/timeline.ts';
import { requestersOf } from '../../../controller/api/requesters.ts';
import { signatureIn, signedManager } from '../../../controller/api/signature.ts';
import { rollBack } from '../../sim/world/events.ts';
import { Release, STEPS } from './release.ts';

const entriesOf = (web) => readTimeline(web.status, web.api.all('ReplicaSet'));
const story = (web, revision) =>
  entriesOf(web)
    .filter((it) => it.revision === revision)
    .map(({ event, step }) => (step === undefined ? event : `${event} ${step}`))
    .join(', ');

describe('the timeline', () => {
  it('has each step of a canary once, across restarts', async () => {
    const web = await Release.of({}, 'v2');
    for (let pauses = 2; pauses > 0; pauses--) {
      web.restart();
      await web.promote();
    }
    expect(story(web, 1)).to.equal('started, promoted');
    expect(story(web, 2)).to.equal(
      'started, stepCompleted 0, paused 1, approved 1, stepCompleted 1, stepCompleted 2, paused 3, approved 3, stepCompleted 3, promoted',
    );
  });

  it('follows blue-green', async () => {
    const web = await Release.of({ blueGreen: { activeService: 'active', autoPromotionEnabled: false } }, 'v2');
    await web.promote();
    await web.wait(60);
    expect(story(web, 2)).to.equal('started, paused, approved, cutoverApproved, promoted');
  });

  it('says why an analysis aborted, and goes on with the retry', async () => {
    const web = await Release.of({ canary: { steps: [{ analysis: { templates: [{ templateName: 'check' }] } }] } });
    web.verdict = 'Failed';
    await web.push('v2');
    expect(entriesOf(web).at(-1).why).to.contain('Step-based analysis phase error/failed');
    web.verdict = 'Successful';
    await web.after({ status: { abort: false } });
    expect(story(web, 2)).to.equal('started, aborted 0, retried, stepCompleted 0, promoted');
  });

  it('tells a superseded release from one that was rolled back, although Git heals it', async () => {
    const web = await Release.of({}, 'v2', 'v3');
    rollBack(web, 'v1', { selfHeal: true });
    await web.wait(60);
    await web.push('v1');
    expect([2, 3, 4].map((revision) => story(web, revision))).to.deep.equal([
      'started, stepCompleted 0, paused 1, superseded 1',
      'started, stepCompleted 0, paused 1, rolledBack',
      'restored',
    ]);
  });

  it('names who rolled back after an abort', async () => {
    const web = await Release.of({}, 'v2');
    await web.after({ status: { abort: true } });
    const [to, leaves] = [web.hash('v1'), web.hash('v2')];
    const request = { to, leaves, uid: web.rollout.metadata.uid, stable: to, at: web.status.abortedAt };
    web.edit({ metadata: { annotations: rollbackAnnotation({ ...request, by: 'bo', reason: 'back' }) } });
    await web.push('v1');
    expect(entriesOf(web).at(-1)).to.include({ event: 'restored', by: 'bo', why: 'back' });
  });

  it('says once who let a release through a freeze', async () => {
    const web = await Release.of({}, 'v2');
    await web.after({ metadata: { annotations: exemptionAnnotation(web.rollout, { by: 'ana', reason: 'the fix' }) } });
    await web.promote();
    const exemptions = entriesOf(web).filter(({ event }) => event === 'freezeIgnored');
    expect(exemptions.map(({ by, why }) => [by, why])).to.deep.equal([['ana', 'the fix']]);
  });

  it('costs a release of many steps one write to its ReplicaSet, which also marks it stable', async () => {
    const web = await Release.of({ canary: { steps: [...STEPS, ...Array(6).fill({ pause: {} })] } });
    const filings = [];
    const { onWrite } = web.guarantees;
    web.guarantees.onWrite = (write, ...rest) => {
      if (write.patch?.metadata?.annotations?.[TIMELINE]) filings.push(Object.keys(write.patch.metadata.annotations));
      return onWrite.call(web.guarantees, write, ...rest);
    };
    await web.push('v2');
    while (web.status.phase === 'Paused') await web.promote();
    expect(filings).to.have.length(1);
    expect(filings[0]).to.include('outrider/was-stable');
  });

  it('keeps the first entry and the latest of a release that never ends', async () => {
    const web = await Release.of({}, 'v2');
    for (let round = 0; round < 110; round++) await web.after({ spec: { paused: round % 2 === 0 } });
    await web.push('v3');
    const entries = entriesOf(web).filter(({ revision }) => revision === 2);
    expect([entries.length <= 100, entries[0].event, entries.at(-1).event]).to.deep.equal([
      true,
      'started',
      'superseded',
    ]);
  });

  it('goes on from a record that cannot be read', async () => {
    const web = await Release.of({}, 'v2');
    web.api.merge('ReplicaSet', web.replicaSet('v1').metadata.name, {
      metadata: { annotations: { [TIMELINE]: '[1,{' } },
    });
    await web.push('v1');
    expect([web.status.phase, story(web, 3)]).to.deep.equal(['Healthy', 'restored']);
  });
});

describe('a signature in a field manager', () => {
  it('comes back as it was written', () => {
    const signature = { by: 'oidc:zoë|ops', reason: '5% errors\n🔥 %41' };
    expect(signedManager(signature)).to.match(/^[ -~]+$/);
    expect(signatureIn(signedManager(signature))).to.deep.equal(signature);
  });

  it('fits the limit, the name first', () => {
    for (const by of ['ana', 'a'.repeat(111), 'é'.repeat(300)])
      expect(signedManager({ by, reason: '🔥'.repeat(500) }).length).to.be.at.most(128);
    expect(signatureIn(signedManager({ by: 'ana', reason: 'é'.repeat(99) }))).to.deep.equal({
      by: 'ana',
      reason: `${'é'.repeat(18)}...`,
    });
  });

  it('is that of the last writer, of no controller or backup, and of nobody if two wrote at once', () => {
    const owner = (manager, time, part, field) => ({
      manager,
      time,
      fieldsV1: { [`f:${part}`]: { [`f:${field}`]: {} } },
    });
    const managedFields = [
      owner('helm', '1', 'spec', 'template'),
      owner('kubectl-edit', '2', 'spec', 'template'),
      owner('outrider', '3', 'status', 'abort'),
      { manager: 'restore', time: '3', fieldsV1: { 'f:status': { 'f:currentPodHash': {}, 'f:currentStepIndex': {} } } },
      owner('a', '4', 'spec', 'strategy'),
      owner('b', '4', 'spec', 'strategy'),
    ];
    expect(requestersOf({ metadata: { managedFields } })).to.deep.equal({ template: 'kubectl-edit' });
  });
});
