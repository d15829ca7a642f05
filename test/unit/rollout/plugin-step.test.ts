import { expect } from 'chai';
import { release } from '../../sim/world/events.ts';
import { Release } from './release.ts';

const step = (id: string) => ({ plugin: { name: 'acme/step', config: { id } } });
const result = (phase: string, more = {}) => ({ ok: true, value: { kind: 'result', phase, requeueMs: 0, ...more } });
const DEAD = { ok: false, message: 'step plugin acme/step: it was killed by SIGKILL' };

/** v2 has been applied. `replies` has the answer to each `Operation id`; any other call succeeds. */
async function releasing(replies, steps = [step('a'), step('b'), { pause: {} }], spec = {}) {
  const web = await Release.of({ canary: { steps }, ...spec });
  const calls: string[] = [];
  web.outside.set('stepPlugin', ({ operation, step, status }) => {
    const call = `${operation} ${step.config.id}`;
    calls.push(status === undefined ? call : `${call} ${JSON.stringify(status)}`);
    return replies[call] ?? result('Successful');
  });
  await web.push('v2');
  const entries = () => web.status.canary.stepPluginStatuses?.map((it) => `${it.index} ${it.operation} ${it.phase}`);
  return { web, calls, entries };
}

describe('a plugin step', () => {
  it('is called again when it asks, with the status that it returned, also after a restart', async () => {
    const replies = { 'Run a': result('Running', { requeueMs: 45_000, status: { n: 1 } }) };
    const { web, calls, entries } = await releasing(replies);
    expect(web.status.canary.stepPluginStatuses[0]).to.include({ backoff: '45s', executions: 1 });
    web.restart();
    await web.wait(44);
    expect(calls).to.deep.equal(['Run a']);
    replies['Run a'] = result('Successful');
    await web.wait(2);
    expect(calls).to.deep.equal(['Run a', 'Run a {"n":1}', 'Run b']);
    expect(entries()).to.deep.equal(['0 Run Successful', '1 Run Successful']);
    await web.promote();
    expect(web.status).to.include({ phase: 'Healthy', stableRS: web.hash('v2') });
    expect(calls).to.have.length(3);
  });

  it('aborts when it fails, undoes the steps before it, and stays rejected', async () => {
    const replies = {
      'Run a': result('Successful', { status: { n: 1 } }),
      'Run c': result('Failed', { message: 'no' }),
    };
    const { web, calls } = await releasing(replies, [step('a'), step('b'), step('c')]);
    expect(web.status.message).to.contain('Step Plugin 3 (acme/step) failed: no');
    web.restart();
    await web.wait(100);
    expect(calls).to.deep.equal(['Run a', 'Run b', 'Run c', 'Abort b', 'Abort a {"n":1}']);
    await web.push('v1');
    await web.push('v2');
    expect(web.status.abort).to.equal(true);
    expect(calls).to.have.length(5);
  });

  it('counts for one revision', async () => {
    const replies = {};
    const { web, entries } = await releasing(replies);
    replies['Run a'] = result('Running');
    await web.push('v3');
    expect([web.status.currentStepIndex, entries()]).to.deep.equal([0, ['0 Run Running']]);
  });

  it('is not called while its entry cannot be stored, so an abort that was written meanwhile wins', async () => {
    const { web, calls } = await releasing({}, [{ pause: {} }, step('a')]);
    web.guarantees.gates.onResume(web.rollout);
    web.edit({ status: { pauseConditions: null } });
    web.deliver();
    web.edit({ status: { abort: true } });
    await web.pass();
    web.answer();
    await web.wait(60);
    expect([web.status.abort, calls]).to.deep.equal([true, []]);
  });

  it("does not let a reply for one revision pass the next one's step", async () => {
    const replies = { 'Run a': result('Running') };
    const { web } = await releasing(replies);
    replies['Run a'] = result('Successful');
    web.api.now += 31_000;
    await web.passes(1);
    replies['Run a'] = result('Running');
    release(web, 'v3');
    await web.wait(1);
    expect(web.status).to.include({ currentPodHash: web.hash('v3'), currentStepIndex: 0 });
  });

  for (const [what, reply, words] of [
    ['gives no reply', DEAD, 'killed by SIGKILL'],
    ['returns an error', { ok: true, value: { kind: 'error', message: 'no token' } }, '(acme/step): no token'],
    ['returns an unknown phase', result('Done'), 'it returned the phase "Done"'],
  ]) {
    it(`waits, says why and meets the deadline if the plugin ${what}`, async () => {
      const deadline = { progressDeadlineSeconds: 100, progressDeadlineAbort: true };
      const { web } = await releasing({ 'Run a': reply }, undefined, deadline);
      await web.wait(90);
      expect(web.status).to.include({ phase: 'Progressing', currentStepIndex: 0 });
      expect(web.status.message).to.contain(words);
      await web.wait(20);
      expect(web.status.abort).to.equal(true);
    });
  }

  it('is not called while the Rollout is paused, and is terminated by a full promotion', async () => {
    const { web, calls, entries } = await releasing({ 'Run b': result('Running') });
    await web.after({ spec: { paused: true } });
    await web.wait(100);
    await web.after({ spec: { paused: false }, status: { promoteFull: true } });
    await web.wait(100);
    expect(calls).to.deep.equal(['Run a', 'Run b', 'Terminate b']);
    expect([web.status.phase, entries().at(-1)]).to.deep.equal(['Healthy', '1 Terminate Successful']);
  });

  it('holds up no abort, and gets the Abort that it is owed before a retry runs it again', async () => {
    const replies = { 'Run b': result('Running'), 'Abort b': DEAD };
    const { web, calls } = await releasing(replies, [{ setWeight: 20 }, step('b')]);
    await web.after({ status: { abort: true } });
    expect(web.sizes).to.deep.equal({ v1: 5, v2: 0 });
    await web.after({ status: { abort: false } });
    expect(calls).to.deep.equal(['Run b', 'Abort b']);
    delete replies['Abort b'];
    web.restart();
    await web.wait(1);
    expect(calls).to.deep.equal(['Run b', 'Abort b', 'Abort b', 'Run b']);
  });

  for (const [command, call] of [
    ['abort', 'Abort'],
    ['promoteFull', 'Terminate'],
  ]) {
    it(`gets its ${call} although its last call returned an error`, async () => {
      const replies = { 'Run a': result('Running', { status: { n: 1 } }) };
      const { web, calls } = await releasing(replies);
      replies['Run a'] = { ok: true, value: { kind: 'error', message: 'busy' } };
      await web.wait(31);
      await web.after({ status: { [command]: true } });
      expect(calls).to.deep.equal(['Run a', 'Run a {"n":1}', `${call} a {"n":1}`]);
    });
  }

  it('passes if it is disabled', async () => {
    const { web } = await releasing({ 'Run a': { ok: true, value: { kind: 'disabled' } } });
    expect(web.status.currentStepIndex).to.equal(2);
    expect(web.status.canary.stepPluginStatuses[0]).to.include({ disabled: true });
  });
});
