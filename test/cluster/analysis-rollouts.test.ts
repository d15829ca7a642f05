import { expect } from 'chai';
import { HASH_LABEL } from '../../controller/api/keys.ts';
import type { Service } from '../../controller/api/objects.ts';
import type { AnalysisRun } from '../../controller/api/types.ts';
import {
  ANALYSIS_RUNS,
  CLUSTER_ANALYSIS_TEMPLATES,
  EVENTS,
  rollout,
  type RolloutOptions,
  scenario,
  service,
  SERVICES,
  type TestNamespace,
} from '../support/index.ts';
import { analysisTemplate, MetricService } from '../support/metric-service.ts';

const using = (templateName: string, rest: object = {}): object => ({ templates: [{ templateName }], ...rest });
const small = (options: RolloutOptions, app = 'v1') =>
  rollout({
    replicas: 1,
    proxy: false,
    app,
    ...options,
    annotations: { 'outrider/drain-seconds': '0', ...options.annotations },
  });

/** Deploys v1 and starts the release of v2. Returns the hash of v1. */
async function release(ns: TestNamespace, options: RolloutOptions): Promise<string> {
  const { status } = await ns.deploy(small(options));
  await ns.apply(small(options, 'v2'));
  return status?.stableRS ?? '';
}

const inconclusive = { phase: 'Paused', pauseConditions: [{ reason: 'InconclusiveAnalysisRun' }] };

describe('analysis in a Rollout', () => {
  scenario('a step waits for its run, made of nested and cluster-wide templates with arguments', async (ns) => {
    const metrics = await MetricService.start(ns);
    const url = `${metrics.url('rate')}?new={{args.new}}&old={{args.old}}&name={{args.name}}`;
    const shared = {
      args: ['new', 'old', 'name'].map((name) => ({ name })),
      metrics: [metrics.metric('rate', {}, { url })],
    };
    await ns.cluster.apply(analysisTemplate(ns.name, shared, 'ClusterAnalysisTemplate'));
    ns.defer(() => ns.client.delete({ resource: CLUSTER_ANALYSIS_TEMPLATES, name: ns.name }));
    await ns.apply(analysisTemplate('gate', { templates: [{ templateName: ns.name, clusterScope: true }] }));
    const args = [
      { name: 'new', valueFrom: { podTemplateHashValue: 'Latest' } },
      { name: 'old', valueFrom: { podTemplateHashValue: 'Stable' } },
      { name: 'name', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    ];
    const old = await release(ns, { steps: [{ setWeight: 50 }, { analysis: using('gate', { args }) }] });

    const waiting = {
      currentStepIndex: 1,
      stableRS: old,
      canary: { currentStepAnalysisRunStatus: { status: 'Running' } },
    };
    const hash = (await ns.waitForStatus('web', waiting)).status?.currentPodHash;
    metrics.answer('rate', 0.01);
    await ns.waitForStatus('web', { phase: 'Healthy', stableRS: hash });
    expect(metrics.asked.map(({ url }) => url.search)).to.deep.equal([`?new=${hash}&old=${old}&name=web`]);
    const [run, ...others] = await ns.list<AnalysisRun>(ANALYSIS_RUNS);
    expect([run?.metadata.name, others]).to.deep.equal([`web-${hash}-2-1`, []]);
    expect(run?.metadata.labels).to.include({ 'rollout-type': 'Step', 'step-index': '1', [HASH_LABEL]: hash });
  });

  scenario(
    'a background run without data warns on the Rollout, and holds the last step until data comes',
    async (ns) => {
      const metrics = await MetricService.start(ns);
      metrics.answer('rate', []);
      const fields = { interval: '1s', successCondition: 'all(result, # < 1)', failureCondition: undefined };
      await ns.apply(metrics.template('rate', fields));
      const old = await release(ns, { steps: [{ setWeight: 50 }], canary: { analysis: using('rate') } });
      await ns.waitForAny(EVENTS, { reason: 'MeasurementNoData', involvedObject: { kind: 'Rollout' } });
      const held = { stableRS: old, currentStepIndex: 0, message: /waits for the background analysis/ };
      const { status } = await ns.waitForStatus('web', held);
      metrics.answer('rate', [0]);
      await ns.waitForStatus('web', { phase: 'Healthy', stableRS: status?.currentPodHash });
    },
  );

  scenario('a failing step aborts with the value and the condition, and a retry measures afresh', async (ns) => {
    const metrics = await MetricService.start(ns);
    metrics.answer('rate', 0.75);
    await ns.apply(metrics.template('rate'));
    const old = await release(ns, { steps: [{ analysis: using('rate') }] });
    const { status } = await ns.waitForStatus('web', { phase: 'Degraded', abort: true, stableRS: old });
    expect(status?.message).to.include(
      'Step-based analysis phase error/failed: Metric "rate" assessed Failed due to failed (1) > failureLimit (0) ' +
        '(value: 0.75; successCondition: result < 0.1; failureCondition: result >= 0.5)',
    );

    metrics.answer('rate', 0);
    await ns.outrider('retry', 'rollout', 'web');
    await ns.waitForStatus('web', { phase: 'Healthy', stableRS: status?.currentPodHash });
    await ns.waitFor(ANALYSIS_RUNS, `web-${status?.currentPodHash}-2-0.1`, { status: { phase: 'Successful' } });
  });

  scenario('a background run aborts a paused release, and ends with a good one', async (ns) => {
    const metrics = await MetricService.start(ns);
    metrics.answer('rate', 0);
    await ns.apply(metrics.template('rate', { interval: '1s' }));
    const options = {
      steps: [{ setWeight: 50 }, { pause: {} }],
      canary: { analysis: using('rate', { startingStep: 1 }) },
    };
    await release(ns, options);
    await Promise.all([ns.waitForPhase('web', 'Paused'), metrics.waitForRequests('rate', 2)]);
    metrics.answer('rate', 0.9);
    await ns.waitForStatus('web', {
      phase: 'Degraded',
      message: /Background analysis phase error\/failed.*value: 0\.9/,
    });

    metrics.answer('rate', 0);
    await ns.apply(small(options, 'v3'));
    const name = `web-${(await ns.waitForPhase('web', 'Paused')).status?.currentPodHash}-3`;
    await ns.waitFor(ANALYSIS_RUNS, name, (run: AnalysisRun) => run.status?.metricResults?.[0]?.successful);
    await ns.outrider('promote', 'web');
    await ns.waitForPhase('web', 'Healthy');
    await ns.waitFor(ANALYSIS_RUNS, name, { status: { phase: 'Successful', message: 'Run Terminated' } });
  });

  scenario(
    "an inconclusive run pauses, under the Rollout's no-data policy, and a resume starts another",
    async (ns) => {
      const metrics = await MetricService.start(ns);
      metrics.answer('rate', []);
      await ns.apply(metrics.template('rate'), service('active'));
      const blueGreen = { activeService: 'active', prePromotionAnalysis: using('rate'), scaleDownDelaySeconds: 1 };
      await release(ns, { blueGreen, annotations: { 'outrider/no-data': 'inconclusive' } });
      const { status } = await ns.waitForStatus('web', inconclusive);

      metrics.answer('rate', 0);
      await ns.outrider('promote', 'web');
      await ns.waitForStatus('web', { phase: 'Healthy', stableRS: status?.currentPodHash });
      const runs = await ns.list<AnalysisRun>(ANALYSIS_RUNS);
      expect(runs.map((run) => `${run.metadata.name.split('-').at(-1)} ${run.status?.phase}`)).to.deep.equal([
        'pre Inconclusive',
        'pre.1 Successful',
      ]);
    },
  );

  scenario('a run that is replaced or cancelled passes no gate, and retry runs it again', async (ns) => {
    const metrics = await MetricService.start(ns);
    await ns.apply(metrics.template('rate'));
    const options = { steps: [{ analysis: using('rate') }] };
    const old = await release(ns, options);
    const first = await ns.waitForAny<AnalysisRun>(ANALYSIS_RUNS, { status: { phase: 'Running' } });

    await ns.apply(small(options, 'v3'));
    await ns.waitFor(ANALYSIS_RUNS, first.metadata.name, {
      spec: { terminate: true },
      status: { phase: 'Successful' },
    });
    const running = {
      currentStepIndex: 0,
      canary: { currentStepAnalysisRunStatus: { name: /-3-0$/, status: 'Running' } },
    };
    const { status } = await ns.waitForStatus('web', running);

    await ns.outrider('terminate', 'analysisrun', status?.canary?.currentStepAnalysisRunStatus?.name ?? '');
    await ns.waitForStatus('web', { ...inconclusive, currentStepIndex: 0, stableRS: old });

    metrics.answer('rate', 0);
    await ns.outrider('retry', 'rollout', 'web', '--reason', 'once more');
    await ns.waitForStatus('web', { phase: 'Healthy', stableRS: status?.currentPodHash });
    expect(await ns.outrider('history', 'web', '--timeline')).to.match(/analysis retried +0 +admin +once more/);
  });

  scenario('blue-green switches only after pre-promotion, and switches back when post-promotion fails', async (ns) => {
    const metrics = await MetricService.start(ns);
    await ns.apply(metrics.template('pre'), metrics.template('post'), service('active'));
    const blueGreen = {
      activeService: 'active',
      prePromotionAnalysis: using('pre'),
      postPromotionAnalysis: using('post'),
    };
    const old = await release(ns, { blueGreen });
    const active = async () => (await ns.get<Service>(SERVICES, 'active')).spec?.selector?.[HASH_LABEL];

    const { status } = await ns.waitForStatus('web', {
      blueGreen: { prePromotionAnalysisRunStatus: { status: 'Running' } },
    });
    expect([await active(), metrics.count('post')]).to.deep.equal([old, 0]);
    metrics.answer('pre', 0);
    await metrics.waitForRequests('post');
    expect([await active(), (await ns.rollout()).status?.stableRS]).to.deep.equal([status?.currentPodHash, old]);

    metrics.answer('post', 1);
    await ns.waitForStatus('web', {
      phase: 'Degraded',
      stableRS: old,
      message: /post-promotion analysis phase error\/failed/,
    });
    await ns.waitFor(SERVICES, 'active', { spec: { selector: { [HASH_LABEL]: old } } });
  });
});
