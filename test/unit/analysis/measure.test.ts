import { expect } from 'chai';
import type { NoDataPolicy } from '../../../controller/analysis/judge.ts';
import { measure, release } from '../../../controller/analysis/providers/measure.ts';
import {
  NoDataError,
  type Provider,
  type MeasureDependencies,
} from '../../../controller/analysis/providers/provider.ts';
import type { Measured, MeasurementRequest } from '../../../controller/analysis/questions.ts';
import type { Metric, WebMetric } from '../../../controller/api/types.ts';
import { redactor } from '../../../controller/clients/redact.ts';
import { ApiError, type KubeClient } from '../../../controller/kube/client-interface.ts';

const SECRET = 'Zq9 "pa/ss"&<wörd>+7Kx';
const base64 = (text: string): string => Buffer.from(text).toString('base64');

describe('redactor', () => {
  const redact = redactor([`${SECRET}\n`]);
  const forms: [name: string, form: string][] = [
    ['as it is, without its line break', SECRET],
    ['in JSON', JSON.stringify(SECRET).slice(1, -1)],
    ['in JSON within JSON', JSON.stringify(JSON.stringify(SECRET)).slice(3, -3)],
    ["in Go's JSON", 'Zq9 \\"pa/ss\\"\\u0026\\u003cwörd\\u003e+7Kx'],
    ['in a URL component', encodeURIComponent(SECRET)],
    ['in a whole URL', encodeURI(SECRET)],
    ['in a parsed URL', new URL(`http://a.test/?${SECRET}`).search.slice(1)],
    ['in a form', new URLSearchParams({ a: SECRET }).toString().slice(2)],
    ['in HTML', 'Zq9 &quot;pa/ss&quot;&amp;&lt;wörd&gt;+7Kx'],
    ['in base64', base64(SECRET)],
    ['in hex', Buffer.from(SECRET).toString('hex')],
    ['in lower case', SECRET.toLowerCase()],
    ['cut short', SECRET.slice(0, 10)],
  ];
  for (const [name, form] of forms) {
    it(`hides a secret ${name}`, () =>
      expect(redact(`got [${form}] twice: ${form}`)).to.equal('got [*****] twice: *****'));
  }

  it('hides a secret inside Basic credentials, at each alignment', () => {
    for (const user of ['a', 'ab', 'abc']) expect(redact(base64(`${user}:${SECRET}`))).to.match(/^.{2,6}\*{5}.{0,3}$/);
  });

  it('hides the host of a secret address, and the token of a secret header', () => {
    const hide = redactor(['https://Internal.test:9090/', 'Bearer t0ken']);
    expect(hide('ENOTFOUND internal.test; t0ken; https://other.test')).to.equal(
      'ENOTFOUND *****; *****; https://other.test',
    );
  });

  it('hides a secret as it stands in the string of a condition', () => {
    const hide = redactor(['a`b"c\\d-tail']);
    expect(['a``b"c\\d-tail', 'a`b\\"c\\d-tail'].map(hide)).to.deep.equal(['*****', '*****']);
  });

  it('leaves text alone for an empty secret', () => expect(redactor(['', '\n'])('a b\n')).to.equal('a b\n'));
});

describe('measure', () => {
  const holding = async () => ({ data: { token: base64(SECRET), region: base64('us') } });
  const dependencies = (get: () => Promise<unknown> = holding): MeasureDependencies => ({
    now: () => 5000,
    signal: new AbortController().signal,
    kube: () => ({ get }) as unknown as KubeClient,
    controllerNamespace: 'outrider',
    environment: {},
    checkJob: async () => [],
  });
  function request(metric: Partial<Metric> = {}, noData: NoDataPolicy = 'evaluate', key = 'token'): MeasurementRequest {
    const args = [{ name: 'token', value: 'loses', valueFrom: { secretKeyRef: { name: 'api', key } } }];
    const metrics = [{ name: 'm', provider: { web: { url: '{{args.token}}' } }, ...metric }];
    return {
      run: { metadata: { name: 'r', namespace: 'n' }, spec: { args, metrics } },
      metricIndex: 0,
      sequence: 1,
      noData,
    };
  }
  const take = async (web: Provider<WebMetric>, asked = request()) =>
    (await measure(asked, dependencies(), { web })) as Measured;
  const throwing = (error: Error): Provider<WebMetric> => ({ start: () => Promise.reject(error) });
  const times = { startedAt: '1970-01-01T00:00:05Z', finishedAt: '1970-01-01T00:00:05Z' };

  it('judges with the secret, and stores it nowhere', async () => {
    const echo: Provider<WebMetric> = {
      start: async ({ url }) => ({ kind: 'result', result: url, value: url, metadata: { seen: url }, warning: url }),
      describe: ({ url }) => ({ query: `q=${url}` }),
    };
    const { measurement, metricMetadata } = await take(
      echo,
      request({ successCondition: 'result == "{{args.token}}" && len(result) > 9' }),
    );
    expect(measurement).to.deep.equal({
      phase: 'Successful',
      value: '*****',
      message: '*****',
      metadata: { seen: '*****' },
      ...times,
    });
    expect(metricMetadata).to.deep.equal({ query: 'q=*****' });
  });

  it('hides the secret in a condition that fails to evaluate', async () => {
    const one: Provider<WebMetric> = { start: async () => ({ kind: 'result', result: 1, value: '1' }) };
    const { measurement } = await take(one, request({ successCondition: 'asInt("{{args.token}}") > 1' }));
    expect(measurement.message).to.equal(
      'could not evaluate successCondition "asInt("*****") > 1": "*****" is not an integer',
    );
  });

  it("hides a provider's own credentials, but not their public keys", async () => {
    const { measurement } = await take(
      {
        async start(_config, context) {
          const { token, region } = await context.readSecret('outrider', 'api', ['region']);
          context.conceal('fetched-token');
          throw new Error(`${region} refuses ${token} and fetched-token`);
        },
      },
      {
        ...request(),
        run: { metadata: { name: 'r' }, spec: { metrics: [{ name: 'm', provider: { web: { url: '' } } }] } },
      },
    );
    expect(measurement).to.include({ phase: 'Error', message: 'us refuses ***** and *****', value: undefined });
  });

  it('cuts a long text, and hides a secret that straddles the cut', async () => {
    const { measurement } = await take(throwing(new Error(`${'x'.repeat(8187)}${SECRET}${'x'.repeat(1e6)}`)));
    expect(measurement.message).to.equal(`${'x'.repeat(8187)}*****…`);
  });

  it('hides the secret when a cancel fails', async () => {
    const web: Provider<WebMetric> = {
      ...throwing(new Error()),
      cancel: ({ url }) => Promise.reject(new Error(`no ${url}`)),
    };
    const failure = await release({ ...request(), action: 'cancel' }, dependencies(), { web }).catch((error) => error);
    expect(failure.message).to.equal('no *****');
  });

  it('applies the no-data policy to a provider that found nothing, and to no other error', async () => {
    const nothing = throwing(new NoDataError('no values found'));
    expect((await take(nothing)).measurement).to.include({ phase: 'Error', message: 'no values found' });
    expect((await take(nothing, request({}, 'pass'))).measurement.phase).to.equal('Successful');
    expect((await take(throwing(new Error('500')), request({}, 'pass'))).measurement.phase).to.equal('Error');
  });

  it('polls a measurement that has started, and keeps its start and metadata', async () => {
    const web: Provider<WebMetric> = {
      start: async () => ({ kind: 'pending', pollAfterMs: 2000, metadata: { id: '1' } }),
      poll: async (_config, _context, { metadata }) => ({ kind: 'verdict', phase: 'Failed', value: metadata?.id }),
    };
    const { measurement } = await take(web);
    expect(measurement)
      .to.include({ phase: 'Running', resumeAt: '1970-01-01T00:00:07Z' })
      .and.not.to.have.property('finishedAt');
    const polled = await take(web, {
      ...request({ successCondition: 'true' }),
      measurement: { ...measurement, startedAt: 'before' },
    });
    expect(polled.measurement).to.deep.include({
      phase: 'Failed',
      value: '1',
      metadata: { id: '1' },
      startedAt: 'before',
    });
  });

  it('names a plugin, and a provider that it lacks', async () => {
    const messageFor = async (provider: object) =>
      (await take(throwing(new Error()), request({ provider }, 'pass'))).measurement;
    expect((await messageFor({ plugin: { 'a/b': {} } })).message).to.include(
      'plugin a/b: only the controller runs plugins',
    );
    expect(await messageFor({ future: {} })).to.include({
      phase: 'Error',
      message: 'Outrider has no metric provider "future"',
    });
  });

  it('ends the run for a missing key, a missing Secret or a forbidden one, and retries anything else', async () => {
    const unresolvable = (cause: string) => ({
      kind: 'unresolvable',
      message: `Unable to resolve metric arguments: ${cause}`,
    });
    const failing = (code: number) =>
      measure(
        request(),
        dependencies(() => Promise.reject(new ApiError(code, `code ${code}`))),
        {},
      );
    expect(await measure(request({}, 'pass', 'nope'), dependencies(), {})).to.deep.equal(
      unresolvable("key 'nope' does not exist in secret 'api'"),
    );
    expect(await failing(404)).to.deep.equal(unresolvable('code 404'));
    expect(await failing(403)).to.deep.equal(unresolvable('code 403'));
    expect(await failing(500).catch((error) => error)).to.be.instanceOf(ApiError);
  });
});
