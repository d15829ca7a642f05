import { expect } from 'chai';
import { retryPatch } from '../../../cli/operations/retry-inconclusive.ts';
import { HELD_BACK } from '../../../controller/analysis/evidence.ts';
import { validateReferences } from '../../../controller/rollout/validation/references.ts';
import { validateRollout } from '../../../controller/rollout/validation/rollout.ts';
import { templateOf } from '../../sim/world/pods.ts';
import { Release } from './release.ts';

const using = (...args) => ({ templates: [{ templateName: 'check' }], args });
const field = (fieldPath) => ({ name: 'x', valueFrom: { fieldRef: { fieldPath } } });
const LATEST = { name: 'x', valueFrom: { podTemplateHashValue: 'Latest' } };
const SERVICES = { stableService: 'stable', canaryService: 'canary' };
const runsOf = (web) => web.api.all('AnalysisRun');
const isPromoted = (web) => web.status.stableRS === web.hash('v2');
const pausesOf = (web) => (web.status.pauseConditions ?? []).map(({ reason }) => reason);

/** v2 is released, its runs have this verdict, and its template this provider. */
async function released(spec, { verdict = 'Successful', provider, image, argo } = {}) {
  const web = await (argo ? Release.underArgo(spec) : Release.of(spec));
  const metrics = [{ name: 'check', provider: provider ?? { web: { url: 'http://127.0.0.1' } } }];
  web.api.merge('AnalysisTemplate', 'check', { spec: { args: [{ name: 'x', value: '' }], metrics } });
  web.verdict = verdict;
  web.images.set('v2', image);
  await web.push('v2');
  return web;
}

describe('a background run without evidence', () => {
  const spec = { progressDeadlineSeconds: 60, canary: { analysis: using(), steps: [{ setWeight: 20 }] } };

  for (const verdict of ['NoData', 'OnlyErrors', 'NeverEnds']) {
    it(`holds the last step (${verdict}), pauses at the deadline, and lets go when evidence comes`, async () => {
      const web = await released(spec, { verdict });
      await web.wait(59);
      web.restart();
      expect([web.sizes, pausesOf(web)]).to.deep.equal([{ v1: 4, v2: 1 }, []]);
      expect(web.status.message).to.include('no measurement of metric "check" was successful');
      await web.wait(1);
      expect(pausesOf(web)).to.deep.equal(['InconclusiveAnalysisRun']);
      web.verdict = 'Successful';
      await web.wait(1);
      expect(isPromoted(web)).to.equal(true);
    });
  }

  it('is no consent once it is cancelled', async () => {
    const web = await released(spec, { verdict: 'Cancelled' });
    expect([isPromoted(web), pausesOf(web)]).to.deep.equal([false, ['InconclusiveAnalysisRun']]);
  });

  it('holds every step once it has stopped measuring', async () => {
    const steps = [{ pause: { duration: 200 } }, { setWeight: 20 }, { pause: {} }];
    const web = await released({ canary: { analysis: using(), steps } }, { verdict: 'NeverEnds' });
    await web.wait(300);
    expect(web.status.currentStepIndex).to.equal(0);
    expect(web.notices.join()).to.include('AnalysisRunStalled');
  });

  for (const argo of [false, true]) {
    it(`holds every step while the controller holds a measurement back${argo ? ', under compat=argo too' : ''}`, async () => {
      const steps = [{ pause: { duration: 20 } }, { setWeight: 20 }, { pause: {} }];
      const web = await released({ canary: { analysis: using(), steps } }, { verdict: 'NeverEnds', argo });
      const say = (message) =>
        web.api.merge('AnalysisRun', web.api.all('AnalysisRun')[0].metadata.name, { status: { message } });
      say(HELD_BACK);
      await web.wait(30);
      expect(web.status.currentStepIndex).to.equal(0);
      say(null);
      await web.wait(30);
      expect(web.status.currentStepIndex).to.equal(2);
    });
  }

  it('only warns under compat=argo, which the simulation would catch', async () => {
    const web = await released(spec, { verdict: 'OnlyErrors', argo: true });
    expect(isPromoted(web)).to.equal(true);
    expect([...web.notices, ...web.events].join()).to.include('the promotion would wait');

    const checked = await Release.of(spec);
    checked.verdict = 'OnlyErrors';
    await checked.after({ metadata: { annotations: { 'outrider/compat': 'argo' } } });
    expect(String(await checked.push('v2').catch((error) => error))).to.include('a promotion without evidence');
  });
});

describe('a gate', () => {
  const places = {
    step: { canary: { steps: [{ analysis: using() }] } },
    background: { canary: { analysis: using(), steps: [{ pause: { duration: 5 } }] } },
    cutover: { blueGreen: { activeService: 'active', prePromotionAnalysis: using() } },
  };
  for (const [name, spec] of Object.entries(places)) {
    it(`(${name}) pauses on a Successful run whose measurements all failed, and retry runs it again`, async () => {
      const web = await released(spec, { verdict: 'AllFail' });
      await web.wait(10);
      expect([isPromoted(web), pausesOf(web)]).to.satisfy(
        ([is, why]) => !is && why.includes('InconclusiveAnalysisRun'),
      );
      web.verdict = 'Successful';
      await web.after({ status: retryPatch(web.rollout) });
      expect([isPromoted(web), runsOf(web).length]).to.deep.equal([true, 2]);
    });
  }

  it('is not approved by a retry', async () => {
    const steps = [{ pause: {} }];
    const web = await released({ canary: { analysis: using(), steps } }, { verdict: 'Inconclusive' });
    web.verdict = 'Successful';
    await web.after({ status: retryPatch(web.rollout) });
    expect([pausesOf(web), runsOf(web).length]).to.deep.equal([['CanaryPauseStep'], 2]);
  });

  it('waits for a measurement as long as its own timeout allows', async () => {
    const spec = { ...places.step, progressDeadlineSeconds: 30, progressDeadlineAbort: true };
    const provider = { web: { url: 'http://127.0.0.1', timeoutSeconds: 900 } };
    const web = await released(spec, { verdict: 'NeverEnds', provider });
    await web.wait(900);
    expect(web.status.abort).to.equal(undefined);
  });

  it('ends under the deadline if its run never measures', async () => {
    const spec = { ...places.step, progressDeadlineSeconds: 30, progressDeadlineAbort: true };
    const web = await released(spec, { verdict: 'NeverEnds' });
    await web.wait(151);
    expect(web.status.abort).to.equal(true);
  });
});

describe('a run that addresses the canary', () => {
  const byService = { web: { url: 'http://canary.default.svc/health' } };
  const byHash = { prometheus: { query: 'up{pod=~"web-{{args.x}}-.*"}' } };
  const job = (...command) => ({ job: { spec: { template: { spec: { containers: [{ name: 'a', command }] } } } } });

  for (const provider of [byService, byHash]) {
    it(`by ${provider.web ? 'Service' : 'hash'} starts in the background only when a new pod serves`, async () => {
      const canary = { ...SERVICES, analysis: using(LATEST), steps: [{ setWeight: 20 }] };
      const web = await released({ canary }, { provider, image: 'never' });
      expect(runsOf(web)).to.deep.equal([]);
      web.images.clear();
      await web.wait(1);
      expect([runsOf(web).length, isPromoted(web)]).to.deep.equal([1, true]);
    });
  }

  const first = { canary: { ...SERVICES, steps: [{ analysis: using(LATEST) }] } };
  for (const provider of [byService, byHash, job('curl', 'canary:80')]) {
    it(`(${Object.keys(provider)}) never starts as the first step, and lint and the Rollout say so`, async () => {
      const web = await released(first, { provider });
      expect(runsOf(web)).to.deep.equal([]);
      expect(web.status.message).to.include('Put a setWeight or setCanaryScale step before it');
      expect(web.notices.join()).to.include('the canary has no pod at this step');
    });
  }

  it("does not start as an Experiment's analysis either", async () => {
    const analyses = [{ name: 'check', templateName: 'check' }];
    const steps = [{ experiment: { templates: [{ name: 'trial', specRef: 'canary' }], duration: '1s', analyses } }];
    const web = await released({ canary: { ...SERVICES, steps } }, { provider: byService });
    expect(web.api.all('Experiment')).to.deep.equal([]);
    expect(web.status.message).to.include('addresses the Service canary, where no new pod serves');
    expect(web.notices.join()).to.include('the canary has no pod at this step');
  });

  it('is no pre-flight Job, which waits for nothing', async () => {
    expect(isPromoted(await released(first, { provider: job('migrate', '{{args.x}}') }))).to.equal(true);
  });
});

describe("a Rollout's arguments", () => {
  const withArgument = (path) => ({ canary: { steps: [{ setWeight: 20 }, { analysis: using(field(path)) }] } });

  for (const path of ["metadata.labels['tema']", "spec.template.metadata.labels['ap']", 'spec.replica']) {
    it(`warn of ${path} at rest, and refuse it before any traffic moves`, async () => {
      const web = await Release.of(withArgument('metadata.name'));
      await web.after({ spec: { strategy: withArgument(path) } });
      expect(web.status.phase).to.equal('Healthy');
      expect(web.notices.join()).to.include(`args.x: invalid path ${path}`);
      await web.push('v2');
      expect(web.sizes).to.deep.equal({ v1: 5 });
      expect(web.status.message).to.include(`args.x: invalid path ${path}`);
    });
  }

  it('warn of a field that status never has', () => {
    const messages = ['status.noSuchField', 'status.albs[0].ingress'].map((path) =>
      validateRollout(new Release(withArgument(path)).rollout).map(({ message }) => message),
    );
    expect(messages).to.deep.equal([['args.x: a Rollout has no field status.noSuchField'], []]);
  });

  it('see the template of a workloadRef', async () => {
    const spec = withArgument("spec.template.metadata.labels['version']");
    const web = await released(spec);
    web.stopChecking();
    const { selector } = web.rollout.spec;
    const workload = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'pods' } };
    web.api.put({ ...workload, spec: { selector, template: templateOf('v3') } });
    await web.after({
      spec: { template: null, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'pods' } },
    });
    expect(runsOf(web).map((run) => run.spec.args[0].value)).to.deep.equal(['v2', 'v3']);

    const misspelt = { ...web.rollout, spec: { ...web.rollout.spec, strategy: withArgument('spec.template.nope') } };
    const references = { find: ({ kind }, name) => ({ kind: 'found', object: web.api.one(kind, name) }) };
    expect(validateRollout(misspelt)).to.deep.equal([]);
    expect(validateReferences(misspelt, references)[0].message).to.include('invalid path spec.template.nope');
  });

  it('start a background run again when a label changes, with its failures', async () => {
    const web = await released({ canary: { steps: [{ pause: {} }] } });
    const analysis = using(field("metadata.labels['team']"));
    await web.after({ metadata: { labels: { team: 'a' } }, spec: { strategy: { canary: { analysis } } } });
    const metricResults = [{ name: 'check', phase: 'Running', failed: 2, successful: 1, count: 3 }];
    web.api.merge('AnalysisRun', runsOf(web)[0].metadata.name, { status: { metricResults } });
    web.verdict = 'NeverEnds';
    await web.after({ metadata: { labels: { team: 'b' } } });
    const [old, next] = runsOf(web);
    expect([old.spec.terminate, next.spec.args[0].value]).to.deep.equal([true, 'b']);
    expect(next.status.metricResults).to.deep.equal([{ name: 'check', phase: 'Running', failed: 2 }]);
  });
});
