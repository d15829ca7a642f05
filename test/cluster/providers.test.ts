import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import type { Job } from '../../controller/analysis/providers/job-object.ts';
import type { AnalysisRun } from '../../controller/api/types.ts';
import { findMatches } from '../../controller/languages/jsonpath/find.ts';
import { parseJsonPath } from '../../controller/languages/jsonpath/parse.ts';
import {
  ANALYSIS_RUNS,
  appImage,
  JOBS,
  type Manifest,
  privateCluster,
  probedSidecar,
  rollout,
  scenario,
  type TestNamespace,
} from '../support/index.ts';
import { analysisRun, analysisTemplate, MetricService } from '../support/metric-service.ts';
import { PROMETHEUS_LOGIN, type RunningPrometheus, startPrometheus } from '../support/prometheus.ts';

const ended = (ns: TestNamespace, name = 'run'): Promise<AnalysisRun> =>
  ns.waitFor<AnalysisRun>(ANALYSIS_RUNS, name, (run: AnalysisRun) => run.status?.completedAt);
const lastOf = (run: AnalysisRun) => run.status?.metricResults?.[0]?.measurements?.at(-1);

function fileOf(ns: TestNamespace, content: object): string {
  const path = join(ns.folder, 'input.json');
  writeFileSync(path, JSON.stringify(content, undefined, 2));
  return path;
}

function jobMetric(name: string, tag: string, spec: object = {}, podSpec: object = {}): object {
  const pod = { restartPolicy: 'Never', containers: [{ name: 'check', image: appImage(tag) }], ...podSpec };
  return {
    name,
    consecutiveErrorLimit: 0,
    provider: { job: { spec: { backoffLimit: 0, template: { spec: pod }, ...spec } } },
  };
}

describe('metric providers', () => {
  let starting: Promise<RunningPrometheus>;
  before(() => {
    let scrapes = 0;
    // Of each 100 requests, v2 fails 1 and v3 fails 25.
    const counters = ([tag, failing]: [string, number]): string[] => [
      `requests_total{image="${appImage(tag)}",code="200"} ${scrapes * (100 - failing)}\n`,
      `requests_total{image="${appImage(tag)}",code="500"} ${scrapes * failing}\n`,
    ];
    const expose = (): string => (scrapes++, Object.entries({ v2: 1, v3: 25 }).flatMap(counters).join(''));
    starting = startPrometheus(expose, 'rate(requests_total[1m])');
    starting.catch(() => undefined);
  });
  after(async () => (await starting).stop());

  const login: Manifest = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'login' },
    stringData: PROMETHEUS_LOGIN,
  };
  const password = { name: 'password', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } };
  async function prometheusMetric(
    name: string,
    query: string,
    successCondition: string,
    fields: object = {},
  ): Promise<object> {
    const authentication = { basicAuth: { username: PROMETHEUS_LOGIN.username, password: '{{args.password}}' } };
    const prometheus = { address: (await starting).address, query, authentication, ...fields };
    return { name, successCondition, provider: { prometheus } };
  }

  scenario(
    'Prometheus promotes a healthy canary, and aborts a failing one with the value and the condition',
    async (ns) => {
      const image = { name: 'image', valueFrom: { fieldRef: { fieldPath: 'spec.template.spec.containers[0].image' } } };
      const rate = (filter: string): string => `sum(rate(requests_total{image="{{args.image}}"${filter}}[1m]))`;
      const metric = await prometheusMetric(
        'success-rate',
        `round(100 * ${rate(',code="200"')} / ${rate('')})`,
        'result[0] >= 95',
      );
      await ns.apply(
        login,
        analysisTemplate('success-rate', { args: [{ name: 'image' }, password], metrics: [metric] }),
      );
      await ns.deploy(
        rollout({
          steps: [{ setWeight: 50 }, { analysis: { templates: [{ templateName: 'success-rate' }], args: [image] } }],
        }),
      );

      await ns.outrider('set', 'image', 'web', `app=${appImage('v2')}`);
      const { status: promoted } = await ns.waitForPhase('web', 'Healthy');
      expect(lastOf(await ns.waitForAny<AnalysisRun>(ANALYSIS_RUNS))).to.include({
        phase: 'Successful',
        value: '[99]',
      });

      await ns.outrider('set', 'image', 'web', `app=${appImage('v3')}`);
      const { status } = await ns.waitForStatus('web', { phase: 'Degraded', abort: true });
      expect(status?.message).to.include('[75]').and.include('result[0] >= 95');
      expect(status?.stableRS).to.equal(promoted?.currentPodHash);
    },
  );

  scenario("analyze reads each of Prometheus's kinds of answer, without a cluster", async (ns) => {
    // After a scrape that timed out, the bare series is empty until the next.
    const seriesByImage = 'count by (image) (last_over_time(requests_total[1h]))';
    const rangeQuery = { start: 'now() - duration("2m")', end: 'now()', step: '1m' };
    const rows: [name: string, query: string, condition: string, want: object, fields?: object][] = [
      ['scalar', '1 / 4', 'result < 1', { phase: 'Successful', value: '0.25' }],
      ['vector', seriesByImage, 'all(result, # == 2)', { phase: 'Successful', value: '[2,2]' }],
      ['range', 'vector(7)', 'len(result) == 3', { phase: 'Successful', value: '[7,7,7]' }, { rangeQuery }],
      ['empty', 'no_such_metric', 'all(result, # < 1)', { phase: 'Inconclusive', value: '[]' }],
      [
        'nan',
        'vector(0) / 0',
        'result[0] < 1',
        { phase: 'Failed', value: '[NaN]', message: 'no data: the result is NaN' },
      ],
      ['string', '"up"', 'true', { phase: 'Error', message: 'Prometheus metric type not supported' }],
      [
        'stranger',
        'up',
        'true',
        { phase: 'Error', message: 'received non 2xx response code: 401 Unauthorized' },
        { authentication: {} },
      ],
      ['typo', 'sum(', 'true', { phase: 'Error' }],
    ];
    const metrics = await Promise.all(
      rows.map(([name, query, condition, , fields]) => prometheusMetric(name, query, condition, fields)),
    );
    const command = [
      'outrider',
      'analyze',
      '-f',
      fileOf(ns, analysisTemplate('all', { args: [password], metrics })),
      '--arg',
      `password=${PROMETHEUS_LOGIN.password}`,
    ];
    const noCluster = { env: { KUBECONFIG: join(ns.folder, 'absent') } };

    const all = await ns.run([...command, '-o', 'json'], noCluster);
    const { items } = JSON.parse(all.stdout);
    rows.forEach(([name, , , want], index) => expect(items[index]).to.include({ name, ...want }));
    expect(items.at(-1).message).to.match(/^bad_data: .*parse error/);
    expect(all.code).to.equal(1);

    const one = await ns.run([...command, '--metric', 'scalar'], noCluster);
    expect(one.code).to.equal(0);
    expect(one.stdout.replace(/ +/g, ' ')).to.equal(
      'scalar (prometheus) ✔ Successful\n value: 0.25\n successCondition: result < 1\n ResolvedPrometheusQuery: 1 / 4\n',
    );
    expect((await ns.run([...command, '--metric', 'empty', '--on-no-data', 'fail'], noCluster)).code).to.equal(1);
  });

  scenario('a Job gets its spec whole, and passes its metric', async (ns) => {
    const volumes = [
      { name: 'checks', configMap: { name: 'checks', items: [{ key: 'a', path: 'a.sh' }] } },
      { name: 'login', secret: { secretName: 'login', defaultMode: 0o400 } },
    ];
    const volumeMounts = volumes.map(({ name }) => ({ name, mountPath: `/${name}`, readOnly: true }));
    const containers = [{ name: 'check', image: appImage('v1'), args: ['{{args.target}}'], volumeMounts }];
    const podFailurePolicy = { rules: [{ action: 'FailJob', onExitCodes: { operator: 'In', values: [42] } }] };
    const metric = jobMetric(
      'Smoke test',
      'v1',
      { podFailurePolicy, completionMode: 'Indexed', completions: 2, parallelism: 2 },
      { volumes, containers, initContainers: [probedSidecar()], hostUsers: false },
    );
    await ns.apply(
      analysisRun('run', {
        args: [{ name: 'target', value: '"a b"' }],
        metrics: [{ ...metric, successCondition: 'false' }],
      }),
    );

    const run = await ended(ns);
    const { spec } = JSON.parse(
      JSON.stringify(run.spec.metrics[0]?.provider.job).replace('{{args.target}}', '\\"a b\\"'),
    );
    const job = await ns.waitForAny<Job>(JOBS, { spec });
    expect(lastOf(run)).to.deep.include({
      phase: 'Successful',
      metadata: { 'job-name': job.metadata.name, 'job-namespace': ns.name },
    });
    expect(job.metadata.ownerReferences?.[0]).to.include({ uid: run.metadata.uid, controller: true });
    expect(await ns.pods(`analysisrun.argoproj.io/uid=${run.metadata.uid}`)).to.have.length(2);
  });

  scenario('a field that a Job would lose is an Error that names it, unless the loss is accepted', async (ns) => {
    // `workloadRef` is newer than this cluster, and the gate of `hostnameOverride` is off.
    const metrics = [
      jobMetric('smoke', 'v1', { backofLimit: 1 }, { hostnameOverride: 'a', workloadRef: { name: 'a' } }),
    ];
    await ns.apply(analysisRun('run', { metrics }));
    const { phase, message } = lastOf(await ended(ns)) ?? {};
    const paths = ['backofLimit', 'template.spec.hostnameOverride', 'template.spec.workloadRef'];
    expect(phase).to.equal('Error');
    for (const path of paths) expect(message).to.include(`spec.metrics[0].provider.job.spec.${path}`);
    expect(await ns.list(JOBS)).to.deep.equal([]);

    await ns.apply(analysisRun('accepted', { metrics }, { 'outrider/dropped-fields': 'warn' }));
    const accepted = lastOf(await ended(ns, 'accepted'));
    expect(accepted?.phase).to.equal('Successful');
    expect(accepted?.metadata?.warnings).to.include('hostnameOverride');
  });

  scenario('a Job that fails, cannot pull, is deleted or is cancelled never passes', async (ns) => {
    const tags = { failed: 'exit1', unpulled: 'nopull', deleted: 'run600', cancelled: 'run600' };
    await ns.apply(
      ...Object.entries(tags).map(([name, tag]) => analysisRun(name, { metrics: [jobMetric('smoke', tag)] })),
    );
    const jobOf = async (name: string): Promise<string> =>
      lastOf(await ns.waitFor<AnalysisRun>(ANALYSIS_RUNS, name, lastOf))?.metadata?.['job-name'] ?? '';
    await ns.delete(JOBS, await jobOf('deleted'));
    const cancelledJob = await jobOf('cancelled');
    await ns.patch(ANALYSIS_RUNS, 'cancelled', { spec: { terminate: true } });

    const ends = await Promise.all(Object.keys(tags).map((name) => ended(ns, name)));
    expect(ends.map(({ status }) => status?.phase)).to.deep.equal(['Failed', 'Inconclusive', 'Error', 'Inconclusive']);
    [/BackoffLimitExceeded/, /container "check" .* cannot pull .*:nopull/, /does not exist/, /Terminated/].forEach(
      (message, index) => expect(lastOf(ends[index]!)?.message).to.match(message),
    );
    await ns.waitForDeletion(JOBS, cancelledJob);
  });

  scenario("retention removes a metric's old Jobs, and none of another metric's", async (ns) => {
    const metrics = [{ ...jobMetric('quick', 'v1'), count: 3, interval: '1s' }, jobMetric('slow', 'run600')];
    const [run] = await ns.apply(
      analysisRun('run', { metrics, measurementRetention: [{ metricName: '.*', limit: 1 }] }),
    );
    await ns.waitFor(ANALYSIS_RUNS, 'run', (it: AnalysisRun) =>
      it.status?.metricResults?.some(({ successful }) => successful === 3),
    );
    const jobs = await ns.waitForList<Job>(JOBS, (items: Job[]) => items.length <= 2);
    expect(jobs.map(({ metadata }) => metadata.name)).to.have.members([
      `${run?.metadata.uid}.quick.3`,
      `${run?.metadata.uid}.slow.1`,
    ]);
  });

  scenario('Jobs go to another namespace of another cluster, without an owner', { controller: false }, async (ns) => {
    const cluster = await privateCluster({ crds: false });
    ns.defer(() => cluster.stop());
    const elsewhere = await cluster.namespace({ controller: false });
    const env = {
      ARGO_ROLLOUTS_ANALYSIS_JOB_NAMESPACE: elsewhere.name,
      ARGO_ROLLOUTS_ANALYSIS_JOB_KUBECONFIG: elsewhere.kubeconfig,
    };
    await ns.startController({ env });
    await ns.apply(analysisRun('run', { metrics: [jobMetric('smoke', 'v1')] }));
    expect((await ended(ns)).status?.phase).to.equal('Successful');
    expect((await elsewhere.list(JOBS)).map(({ metadata }) => metadata.ownerReferences)).to.deep.equal([undefined]);
    expect(await ns.list(JOBS)).to.deep.equal([]);
  });

  scenario("a provider's key and its service's troubles show in Warnings, the key hidden", async (ns) => {
    const service = await MetricService.start(ns);
    service.answer('api/v1/query', (response, { headers }) =>
      response.writeHead(429).end(`slow down, ${headers['dd-api-key']}`),
    );
    const stringData = { address: service.url(''), 'api-key': 'dd-k3y-private', 'app-key': 'dd-app-private' };
    const datadog = { query: 'avg:errors{*}', secretRef: { name: 'dd', namespaced: true } };
    await ns.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'dd' }, stringData });
    await ns.apply(
      analysisRun('run', { metrics: [{ name: 'errors', consecutiveErrorLimit: 0, provider: { datadog } }] }),
    );
    const run = await ended(ns);
    expect((await ns.waitForEvent('MeasurementError', /429 slow down, \*{5}/)).type).to.equal('Warning');
    expect(JSON.stringify([run, await ns.events(), ns.controller.log(), await ns.controller.metrics()])).not.to.include(
      'k3y-private',
    );

    service.answer('page', (response) => response.end('<html>'));
    await ns.apply(
      analysisRun('page', {
        metrics: [service.metric('page', { successCondition: 'result != "down"', failureCondition: undefined })],
      }),
    );
    expect((await ns.waitForEvent('MeasurementWarning', /Successful: the reply is not JSON/)).type).to.equal('Warning');
  });

  scenario("analyze runs a cluster's template, and removes its Job, also when interrupted", async (ns) => {
    await ns.apply(
      analysisTemplate('smoke', { args: [{ name: 'tag' }], metrics: [jobMetric('smoke', '{{args.tag}}')] }),
    );
    expect(await ns.run(['outrider', 'analyze', 'smoke']))
      .to.include({ code: 1, stdout: '' })
      .and.have.property('stderr')
      .that.includes('args.tag was not resolved');
    expect(await ns.outrider('analyze', 'smoke', '-a', 'tag=v1')).to.match(/^smoke \(job\) +✔ Successful/);
    expect(await ns.list(JOBS)).to.deep.equal([]);

    const waiting = ns.start(['outrider', 'analyze', 'smoke', '-a', 'tag=run600']);
    await waiting.waitForOutput('Waiting for "smoke"');
    expect(await ns.list(JOBS)).to.have.length(1);
    waiting.kill('SIGINT');
    expect((await waiting.result).code).to.equal(1);
    expect(await ns.list(JOBS)).to.deep.equal([]);

    const mistyped = fileOf(ns, analysisTemplate('a', { metrics: [{ name: 'a', provider: { web: { ulr: '' } } }] }));
    expect((await ns.run(['outrider', 'analyze', '-f', mistyped])).stderr).to.match(
      /input.json:\d+:\d+ spec.metrics\[0\].provider.web.ulr/,
    );
  });

  scenario('JSONPath finds what kubectl finds', async (ns) => {
    const a = [
      { k: 'v', n: 1, t: true },
      { k: 'w', n: 2, t: false },
      { k: 'x', n: 3, t: true, z: { n: 4 } },
    ];
    const document = { apiVersion: 'v1', kind: 'Sample', metadata: { name: 'a' }, a, o: { 'b.c': 1, b: { c: 2 } } };
    const selectors = [
      '[*]',
      '.*',
      '[0]',
      '[]',
      '[-1]',
      '[1:]',
      '[:-1]',
      '[-2:]',
      '[::2]',
      '[2,0]',
      '[0:1,2]',
      '[?(@.z)]',
      '[?(@.k=="w")]',
      "[?(@.k!='w')]",
      '[?(@.k<"x")]',
      '[?(@.n>=2)]',
      '[?(@.t==true)]',
    ];
    const paths = [
      ...selectors.flatMap((it) => ['', '.n', "['k','n']"].map((rest) => `{$.a${it}${rest}}`)),
      '{.a..n}',
      '{.o.b\\.c}',
      "{.o['b.c']}",
      "{.o['b\\.c']}",
    ];
    const printed = await ns.kubectl(
      'annotate',
      '--local',
      '-f',
      fileOf(ns, document),
      'absent-',
      '-o',
      `jsonpath-as-json=${paths.join('')}`,
    );
    const found: unknown[] = JSON.parse(`[${printed.replace(/^\]\n\[/gm, '],[')}]`);
    expect(paths.map((path) => [path, findMatches(parseJsonPath(path), document)])).to.deep.equal(
      paths.map((path, index) => [path, found[index]]),
    );
  });
});
