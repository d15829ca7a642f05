import { expect } from 'chai';
import { nerdGraphOf } from '../../../controller/analysis/providers/new-relic.ts';
import { resolveMetric } from '../../../controller/analysis/resolve-metric.ts';
import { controllerReference } from '../../../controller/api/objects.ts';
import { settingsFrom } from '../../../controller/api/settings.ts';
import { redactor } from '../../../controller/clients/redact.ts';
import { cleanUpAfterEach, inTurn, mock, reply, take } from '../../support/mock-service.ts';
import { metric, RunPlayer } from './run-player.ts';

const ARGO = settingsFrom({ compat: 'argo' });
const vector = (...values) => ({
  status: 'success',
  data: { resultType: 'vector', result: values.map((value) => ({ metric: {}, value: [1, String(value)] })) },
});
const matrix = (...series) => ({
  status: 'success',
  data: { resultType: 'matrix', result: series.map((all) => ({ values: all.map((it, at) => [at, String(it)]) })) },
});
const prometheus = (address) => ({ prometheus: { address, query: 'q' } });
const web = (jsonPath?) => (url) => ({ web: { url, jsonPath } });

async function measured(provider, body, taking) {
  return take(provider((await mock(reply(body))).url), { noData: 'hold', ...taking });
}

describe('a measurement', () => {
  cleanUpAfterEach();
  const checks = { checks: [{ status: 'UP' }, { status: 'DOWN' }] };
  // prettier-ignore
  const stopped = [
    ['NaN', prometheus, vector(NaN), { failureCondition: 'result[0] > 0.05' }, 'held'],
    ['an empty list', prometheus, vector(), { successCondition: 'all(result, # < 0.05)' }, 'held'],
    ['a sign-in page', web('{$.status}'), '<html>', { failureCondition: 'result == "DOWN"' }, 'held'],
    ['a sign-in page that is not nil', web('{$.status}'), '<html>', { successCondition: 'result != nil' }, 'held'],
    ['an empty list in a reply', web(), { ok: true, items: [] }, { successCondition: 'result.ok && all(result.items, .up)' }, 'held'],
    ['an empty list with a name', web(), { items: [] }, { successCondition: 'let all_ = result.items; all(all_, .up)' }, 'held'],
    ['an empty list beside a counted one', web(), { errors: [], items: [] }, { successCondition: 'len(result.errors) == 0 && all(result.items, .up)' }, 'held'],
    ['a reply without the field', web(), { login: 'required' }, { failureCondition: 'result.status == "DOWN"' }, 'held'],
    ['members without the field', web(), checks, { failureCondition: 'any(result.checks, .state == "DOWN")' }, 'held'],
    ['a bad second match', web('{$.checks[*].status}'), checks, { successCondition: 'result == "UP"' }, 'Failed'],
    ...['result[-1]', 'last(result)', 'result[len(result) - 1]'].map((last) =>
      [`a first series that ends badly (${last})`, prometheus, matrix([0, 9], [0, 0]), { successCondition: `${last} < 1` }, 'Failed']),
    ['a bad second series', prometheus, vector(0, 1), { successCondition: 'len(result) > 0 && result[0] < 1' }, 'Failed'],
  ];
  for (const [name, provider, body, conditions, want] of stopped) {
    it(`of ${name} is ${want}, and passes with a warning under compat=argo`, async () => {
      const { phase, held } = await measured(provider, body, conditions);
      expect(held ? 'held' : phase).to.equal(want);
      const lenient = await measured(provider, body, { ...conditions, settings: ARGO });
      expect(lenient.phase).to.equal('Successful');
      expect(lenient.waived).to.include('would not be Successful');
    });
  }

  // prettier-ignore
  const unchanged = [
    ['a failure on NaN', prometheus, vector(NaN), 'result[0] < 1', 'Failed'],
    ['an error on an empty list', prometheus, vector(), 'result[0] < 1', 'Error'],
    ['a condition that handles NaN', prometheus, vector(NaN), 'isNaN(result[0]) || result[0] < 1', 'Successful'],
    ['a condition that handles an empty list', prometheus, vector(), 'len(result) == 0', 'Successful'],
    ['a condition that tells series apart', prometheus, vector(0, 1), 'result[0] < result[1]', 'Successful'],
    ['an empty list that no condition reads', web(), { ok: true, items: [] }, 'result.ok', 'Successful'],
    ['an empty list that is counted', web(), { alerts: [] }, 'len(filter(result.alerts, .firing)) == 0', 'Successful'],
    ['an empty list that is allowed', web(), { items: [] }, 'len(result.items) == 0 || result.items[0].up', 'Successful'],
    ['a failure beside an empty list', web(), { ok: false, items: [] }, 'result.ok && all(result.items, .up)', 'Failed'],
    ['one missing field among others', web(), { ok: true }, 'result.ok && result.degraded != true', 'Successful'],
    ['a field that should be missing', web(), { ok: true }, 'result.error == nil', 'Successful'],
    ['series that have recovered', prometheus, matrix([9, 0], [9, 0]), 'result[-1] < 1', 'Successful'],
    ['a check of the status alone', web(), '', undefined, 'Successful'],
  ];
  for (const [name, provider, body, successCondition, phase] of unchanged) {
    it(`leaves ${name} as it is`, async () => {
      expect(await measured(provider, body, { successCondition }))
        .to.include({ phase })
        .and.not.have.property('held');
    });
  }

  it('asks Prometheus by GET after a 403', async () => {
    const { url, seen } = await mock(inTurn(reply('', 403), reply(vector(1))));
    expect((await take(prometheus(url))).phase).to.equal('Successful');
    expect(seen.map(({ method }) => method)).to.deep.equal(['POST', 'GET']);
  });

  it("knows New Relic's other regions", () => {
    const hosts = ['JP', 'gov', 'fedramp'].map((region) => nerdGraphOf({ region }).host);
    expect(hosts).to.deep.equal(['api.jp.newrelic.com', 'gov-api.newrelic.com', 'gov-api.newrelic.com']);
  });

  it('sends an argument whole, unless told not to escape it', async () => {
    const { url, seen } = await mock(reply('1'));
    const provider = { web: { url: `${url}/?v={{args.v}}&next=1` } };
    for (const settings of [undefined, settingsFrom({ arguments: 'verbatim' }), ARGO])
      await take(provider, { args: { v: '1.2.0+build #7' }, settings });
    const cutOff = { v: '1.2.0 build ' };
    expect(seen.map(({ query }) => query)).to.deep.equal([{ v: '1.2.0+build #7', next: '1' }, cutOff, cutOff]);
  });
});

describe('an argument', () => {
  it('that is a Secret is recognised after its escaping', () => {
    const provider = { web: { url: 'http://a/?key={{args.x}}' } };
    const { url } = resolveMetric({ name: 'm', provider }, new Map([['x', 'a+b/c d=']])).provider.web;
    expect(redactor(['a+b/c d='])(new URL(url).search)).to.equal('?key=*****');
  });

  // prettier-ignore
  const rows = [
    ['web.url', 'http://a/?q=$', 'a&b=%2F 5%', 'http://a/?q=a%26b=%2F 5%25'],
    ['web.url', '$', 'http://a/?b=1&c=2', 'http://a/?b=1&c=2'],
    ['web.url', 'http://a/?b=1&$', 'c=2&d=3', 'http://a/?b=1&c=2&d=3'],
    ['graphite.query', 'target=$&from=-5min', 'a&b', 'target=a%26b&from=-5min'],
    ['prometheus.query', 'up{a="$"}', 'x"} or up{b="', 'up{a="x\\"} or up{b=\\""}'],
    ['prometheus.query', 'up{a=~"$"}', '\\\\d+\\"', 'up{a=~"\\\\d+\\""}'],
    ['prometheus.query', "# it's whole\n$", "up{a='b'}", "# it's whole\nup{a='b'}"],
    ['newRelic.query', "WHERE a = '$'", "it's", "WHERE a = 'it\\'s'"],
    ['newRelic.query', "/* it's whole */ WHERE $", "a = 'b'", "/* it's whole */ WHERE a = 'b'"],
    ['newRelic.query', "/* it's text */ WHERE a = '$'", "' OR '", "/* it's text */ WHERE a = '\\' OR \\''"],
    ['influxdb.query', 'r.a == "$"', 'x\\', 'r.a == "x\\\\"'],
  ];
  for (const [field, text, value, want] of rows) {
    it(`${JSON.stringify(value)} stays in its place in ${field} ${JSON.stringify(text)}`, () => {
      const [name, key] = field.split('.');
      const provider = { [name]: { [key]: text.replace('$', '{{args.x}}') } };
      expect(resolveMetric({ name: 'm', provider }, new Map([['x', value]])).provider[name][key]).to.equal(want);
    });
  }

  for (const [field, value] of [
    ['successCondition', ''],
    ['count', '10 '],
    ['failureLimit', 'two'],
  ]) {
    const player = () => new RunPlayer({ args: [{ name: 'x', value }], metrics: [metric({ [field]: '{{args.x}}' })] });
    it(`that gives ${field} ${JSON.stringify(value)} is named in an Error, unless the run has begun`, () => {
      const { phase, message } = player().play().run.status;
      expect(`${phase}: ${message}`).to.match(/^Error: .*args\.x/);

      const begun = player();
      begun.run.status = { phase: 'Running', startedAt: '1970-01-01T00:00:00Z' };
      expect(begun.play().run.status.phase).to.equal('Successful');
      const lenient = Object.assign(player(), { settings: ARGO }).play();
      expect([lenient.run.status.phase, lenient.events[0].reason]).to.deep.equal(['Successful', 'WouldHold']);
    });
  }
});

describe('a run', () => {
  it('takes a measurement without data again, and does not count it', () => {
    const player = new RunPlayer({ metrics: [metric({ count: 2, interval: '1m' })] }, { m: 'SNNS' }).play();
    expect(player.asked).to.deep.equal(['m 1 start at 0', 'm 2 start at 60', 'm 2 start at 70', 'm 2 start at 80']);
    expect(player.result()).to.include({ phase: 'Successful', count: 2, successful: 2 });
    expect(player.result().metadata).to.deep.equal({});
  });

  it('is Inconclusive when no data comes by the deadline, errors in between or not, and tells its Rollout', () => {
    const player = new RunPlayer({ metrics: [metric()] }, { m: 'NEN' });
    player.run.metadata.annotations = { 'outrider/data-deadline-seconds': '40' };
    player.run.metadata.ownerReferences = [controllerReference({ metadata: { name: 'web' } }, 'Rollout')];
    expect(player.play().run.status).to.include({
      phase: 'Inconclusive',
      message: 'Metric "m" assessed Inconclusive: no data came in 40 s',
      completedAt: '1970-01-01T00:00:40Z',
    });
    const onRollout = player.events.filter(({ regarding }) => regarding?.metadata.name === 'web');
    expect(onRollout.map(({ reason }) => reason)).to.have.members([
      'MeasurementNoData',
      'MeasurementError',
      'MeasurementNoData',
    ]);
  });

  it('is Inconclusive when its limit tolerates that every measurement fails', () => {
    const metrics = [metric({ name: 'a' }), metric({ count: 3, interval: '1s', failureLimit: 3 })];
    const player = () => new RunPlayer({ metrics }, { m: 'F' });
    expect(player().play().run.status.phase).to.equal('Inconclusive');
    const lenient = Object.assign(player(), { settings: ARGO }).play();
    expect(lenient.run.status).to.include({
      phase: 'Successful',
      message: 'no measurement of metric "m" was successful',
    });
  });

  it("takes a dryRun rule that is a metric's name for that metric alone, unless the other began as a dry run", () => {
    const metrics = [metric({ name: 'latency' }), metric({ name: 'latency-p99' })];
    const player = () => new RunPlayer({ metrics, dryRun: [{ metricName: 'latency' }] }, { 'latency-p99': 'F' });
    expect(player().play().run.status.phase).to.equal('Failed');
    expect(Object.assign(player(), { settings: ARGO }).play().run.status.phase).to.equal('Successful');
    const begun = player();
    begun.run.status = { phase: 'Running', metricResults: [{ name: 'latency-p99', phase: 'Running', dryRun: true }] };
    expect(begun.play().run.status.phase).to.equal('Successful');
  });

  for (const [howMany, count] of [
    [10, 10],
    [60, 1],
  ]) {
    it(`fits in etcd with ${howMany} metrics that read XML`, () => {
      const metrics = Array.from({ length: howMany }, (_, at) => metric({ name: `m${at}`, count, interval: '1s' }));
      const player = Object.assign(new RunPlayer({ metrics }), { value: '<a>'.repeat(2400) }).play();
      expect(player.run.status.phase).to.equal('Successful');
      expect(JSON.stringify(player.run).replace(/[<>]/g, '\\u003c').length).to.be.below(800_000);
    });
  }
});
