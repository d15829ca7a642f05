// Each mock answers in the shape that its service documents.
import { expect } from 'chai';
import { nerdGraphOf } from '../../../../controller/analysis/providers/new-relic.ts';
import { cleanUpAfterEach, mock, NOW, reply, take, type Taking } from '../../../support/mock-service.ts';

type Row = [name: string, body: unknown, condition: string, want: object, status?: number];

function judges(ask: (body: unknown, taking: Taking, status?: number) => Promise<object>, rows: Row[]): void {
  for (const [name, body, successCondition, want, status] of rows) {
    it(name, async () => expect(await ask(body, { successCondition }, status)).to.deep.include(want));
  }
}

const passes = (value: string): object => ({ phase: 'Successful', value, message: undefined });
const error = (message: string, noData = false): object => ({ phase: 'Error', message, noData });
const SECOND_FAILS = { phase: 'Failed', message: 'series 2 of 2 is Failed' };
const SECONDS = NOW / 1000;

describe('the datadog provider', () => {
  cleanUpAfterEach();
  const keys = { 'api-key': 'api-k3y\n', 'app-key': 'app-k3y' };
  async function ask(config: object, body: unknown, taking: Taking = {}, status = 200) {
    const { url, seen } = await mock(reply(body, status));
    const secrets = { 'outrider/datadog': { ...keys, address: url } };
    return { ...(await take({ datadog: config }, { secrets, ...taking })), seen };
  }
  const series = (...pointlist: unknown[]): object => ({ status: 'ok', series: [{ metric: 'm', pointlist }] });
  const columns = (...list: object[]): object => ({ data: { type: 'scalar_response', attributes: { columns: list } } });
  const numbers = (...values: unknown[]): object => ({ name: 'query', type: 'number', values });
  const nil = { phase: 'Successful', value: '[]', noData: true };

  it('asks v1 in seconds', async () => {
    const { seen } = await ask({ query: 'sum:a{b:c}', interval: '1m' }, series());
    expect(seen[0]).to.deep.include({
      path: '/api/v1/query',
      query: { query: 'sum:a{b:c}', from: `${SECONDS - 60}`, to: `${SECONDS}` },
    });
    expect(seen[0]?.headers).to.include({ 'dd-api-key': 'api-k3y', 'dd-application-key': 'app-k3y' });
  });

  it('asks v2 in milliseconds, with named queries and a formula', async () => {
    const { seen } = await ask(
      { apiVersion: 'v2', queries: { a: 'x', b: 'y' }, formula: 'a/b', aggregator: 'sum' },
      columns(),
    );
    const queries = [
      ['a', 'x'],
      ['b', 'y'],
    ].map(([name, query]) => ({ data_source: 'metrics', name, query, aggregator: 'sum' }));
    const attributes = { from: NOW - 300_000, to: NOW, queries, formulas: [{ formula: 'a/b' }] };
    expect([seen[0]?.path, JSON.parse(seen[0]?.body ?? '')]).to.deep.equal([
      '/api/v2/query/scalar',
      { data: { type: 'scalar_request', attributes } },
    ]);
  });

  judges(
    (...rest) => ask({ query: 'q' }, ...rest),
    [
      ['takes the last point of v1', series([1, 9], [2, 0.5]), 'result == 0.5', passes('0.5')],
      ['does not read a null point as 0', series([1, null], [2, null]), 'result == nil', nil],
      ['takes the last point that has a value', series([0, 0.4], [2e4, 0.5], [4e4, null]), 'true', passes('0.5')],
      ['does not take a stale one', series([0, 0.4], [2e4, 0.5], [18e4, null]), 'result == nil', nil],
      [
        'judges every series that has a value',
        { series: [0.01, null, 0.5].map((value) => ({ pointlist: [[1, value]] })) },
        'result < 0.05',
        { phase: 'Failed', value: '0.5', message: 'series 2 of 2 is Failed' },
      ],
      ['has a nil result without a series', { status: 'ok', series: [] }, 'default(result, 7) == 7', nil],
      [
        'reports a query that v1 cannot parse',
        { status: 'error', error: 'Rule parse error', series: [] },
        'true',
        error('There were errors in your query: Rule parse error'),
      ],
      [
        'reports a refused key',
        { errors: ['Forbidden'] },
        'true',
        error('received authentication error response code: 403 {"errors":["Forbidden"]}'),
        403,
      ],
    ],
  );

  const tags = { name: 'env', type: 'group', values: [['a', 'b'], ['c'], ['d']] };
  judges(
    (...rest) => ask({ apiVersion: 'v2', query: 'q' }, ...rest),
    [
      ['takes the number of v2', columns(numbers(null, 0)), 'result == 0', passes('0')],
      ['judges every number of v2', columns(numbers(null, 0, 3)), 'result == 0', { phase: 'Failed', value: '3' }],
      ['judges every group', columns(tags, numbers(1, null, 3)), 'result[0] < 2', { phase: 'Failed' }],
      ['has a nil result without a number', columns(numbers(null)), 'result == nil', nil],
      [
        'gives a list for groups, and names them',
        columns(tags, numbers(1, null, 3)),
        'max(result) == 3',
        { ...passes('[1,3]'), metadata: { groups: '[{"name":"a,b","value":1},{"name":"d","value":3}]' } },
      ],
      [
        'reports errors that come with 200',
        { ...columns(numbers(1)), errors: 'bad formula' },
        'true',
        error('There were errors in your query: bad formula'),
      ],
    ],
  );

  it('judges every group, and names the 50 lowest and highest', async () => {
    const values = Array.from({ length: 101 }, (_, index) => 100 - index);
    const body = columns({ type: 'group', values: values.map((it) => [`t${it}`]) }, numbers(...values));
    const { phase, metadata } = await ask({ apiVersion: 'v2', query: 'q' }, body, { successCondition: '50 in result' });
    const shown = JSON.parse(metadata?.groups ?? '').map(({ value }: { value: number }) => value);
    expect([phase, metadata?.groups_truncated, shown]).to.deep.equal([
      'Successful',
      'true',
      values.filter((it) => it !== 50).reverse(),
    ]);
  });

  it('prefers a named Secret, then a whole set of variables, then the Secret "datadog"', async () => {
    const { url: address, seen } = await mock(reply(series()));
    const secret = (key: string) => ({ ...keys, 'api-key': key, address });
    const secrets = { 'outrider/datadog': secret('usual'), 'outrider/dd': secret('central'), 'shop/dd': secret('own') };
    const partial = { DD_API_KEY: 'variable', DD_ADDRESS: address };
    const environment = { ...partial, DD_APP_KEY: 'app' };
    for (const secretRef of [{ name: 'dd', namespaced: true }, { name: 'dd' }, undefined])
      await take({ datadog: { query: 'q', secretRef } }, { secrets, environment });
    await take({ datadog: { query: 'q' } }, { secrets, environment: partial });
    expect(seen.map(({ headers }) => headers['dd-api-key'])).to.deep.equal(['own', 'central', 'variable', 'usual']);
  });

  const mistakes: [config: object, message: string][] = [
    [{}, 'either query or queries'],
    [{ apiVersion: 'v2', query: 'q', queries: { a: 'q' } }, 'write either query or queries'],
    [{ queries: { a: 'q' } }, 'queries needs apiVersion: v2'],
    [{ query: 'q', aggregator: 'sum' }, 'aggregator needs apiVersion: v2'],
    [{ apiVersion: 'v2', query: 'q', formula: 'a' }, 'formula needs queries'],
    [{ apiVersion: 'v2', queries: { a: 'q', b: 'q' } }, 'need a formula'],
    [{ query: 'q', requestTimeout: '0s' }, 'requestTimeout is "0s"'],
    [{ query: 'q', secretRef: { namespaced: true } }, 'needs secretRef.name'],
    [{ query: 'q', secretRef: { name: 'absent' } }, 'secrets "absent" not found'],
  ];
  for (const [config, message] of mistakes) {
    it(`says "${message}"`, async () => expect((await ask(config, series([1, 1]))).message).to.include(message));
  }
});

describe('the newRelic provider', () => {
  cleanUpAfterEach();
  const query = 'FROM Transaction SELECT count(*) WHERE name = "a"';
  async function ask(body: unknown, taking: Taking = {}) {
    const { url, seen } = await mock(reply(body));
    const secrets = {
      'outrider/mine': { 'personal-api-key': 'NRAK-1', 'account-id': '42\n', 'base-url-nerdgraph': `${url}/graphql` },
    };
    return { ...(await take({ newRelic: { query, profile: 'mine' } }, { secrets, ...taking })), seen };
  }
  const rows = (...results: object[]): object => ({ data: { actor: { account: { nrql: { results } } } } });

  it('sends the NRQL as a variable', async () => {
    const { seen, metricMetadata } = await ask(rows());
    expect([seen[0]?.path, seen[0]?.headers['api-key'], metricMetadata]).to.deep.equal([
      '/graphql',
      'NRAK-1',
      { ResolvedNewRelicQuery: query },
    ]);
    expect(JSON.parse(seen[0]?.body ?? '').variables).to.deep.equal({ accountId: 42, query, timeout: 5 });
  });

  judges(ask, [
    ['gives one row as an object', rows({ count: 42 }), 'result.count == 42', passes('{"count":42}')],
    ['gives several rows as a list', rows({ a: 1 }, { a: 2 }), 'result[1].a == 2', passes('[{"a":1},{"a":2}]')],
    ['judges every facet', rows({ facet: 'a', n: 0 }, { facet: 'b', n: 9 }), 'result[0].n < 1', SECOND_FAILS],
    ['has no data without rows', rows(), 'true', error('no results returned from NRQL query', true)],
    ['has no data in an empty row', rows({}), 'true', error('no results returned from NRQL query', true)],
    ['has no data in a row of nulls', rows({ rate: null }), 'result.rate != 1', { phase: 'Successful', noData: true }],
    [
      'does not judge data that comes with errors',
      { ...rows({ a: 1 }), errors: [{ message: 'NRQL Syntax Error' }] },
      'true',
      error('the query failed: NRQL Syntax Error'),
    ],
  ]);

  it('finds the address by region', () => {
    expect([nerdGraphOf({}).host, nerdGraphOf({ region: 'EU' }).host]).to.deep.equal([
      'api.newrelic.com',
      'api.eu.newrelic.com',
    ]);
    expect(() => nerdGraphOf({ region: 'mars' })).to.throw('write us, eu, jp, gov or fedramp');
  });

  it('names the keys that the Secret lacks', async () => {
    const { message } = await ask(rows(), { secrets: { 'outrider/mine': {} } });
    expect(message).to.equal('the Secret outrider/mine has no personal-api-key and no account-id');
  });
});

describe('the graphite provider', () => {
  cleanUpAfterEach();
  async function ask(body: unknown, taking: Taking = {}) {
    const { url, seen } = await mock(reply(body));
    const query = 'target=sum(\n  a.#b,\n  c\n)&target=d&from=-5min&format=png';
    return { ...(await take({ graphite: { address: `${url}/graphite`, query } }, taking)), seen };
  }
  const target = (...values: unknown[]): object => ({
    target: 'a',
    datapoints: values.map((value, at) => [value, at]),
  });

  it('sends the query without white space, and asks for JSON', async () => {
    const { seen } = await ask([]);
    expect(decodeURIComponent(seen[0]?.target ?? '')).to.equal(
      '/graphite/render?target=sum(a.#b,c)&target=d&from=-5min&format=json',
    );
  });

  judges(ask, [
    ['judges every target', [target(1), target(9)], 'max(result) < 5', { phase: 'Failed', value: '[9.000000]' }],
    [
      "takes a target's numbers",
      [target(1, null, '2.5'), target(null)],
      'result == [1, 2.5]',
      passes('[1.000000,2.500000]'),
    ],
    ['has no data without a target', [], 'true', error('no values found', true)],
    [
      'has an empty result where every point is null',
      [target(null)],
      'len(result) == 0',
      { phase: 'Successful', noData: true },
    ],
    [
      'refuses a point that is no number',
      [target('high')],
      'true',
      error('unexpected reply: expected a number, found "high"'),
    ],
  ]);
});

describe('the influxdb provider', () => {
  cleanUpAfterEach();
  async function ask(body: unknown, taking: Taking = {}) {
    const { url, seen } = await mock(reply(body));
    const secrets = { 'outrider/influxdb': { address: url, org: 'my org', authToken: 't0ken' } };
    return { ...(await take({ influxdb: { query: 'from(bucket: "a")' } }, { secrets, ...taking })), seen };
  }
  const table = (type: string, ...cells: string[]): string =>
    [
      '#group,false,false,true,false',
      `#datatype,string,long,string,${type}`,
      '#default,_result,,,',
      ',result,table,host,_value',
      ...cells.map((cell) => `,,0,"a,\r\n""b""",${cell}`),
      '',
      '',
    ].join('\r\n');

  it('asks for annotated CSV', async () => {
    const { seen } = await ask('');
    expect([seen[0]?.path, seen[0]?.query, seen[0]?.headers.authorization]).to.deep.equal([
      '/api/v2/query',
      { org: 'my org' },
      'Token t0ken',
    ]);
    expect(JSON.parse(seen[0]?.body ?? '')).to.deep.equal({
      query: 'from(bucket: "a")',
      type: 'flux',
      dialect: { annotations: ['datatype', 'default'] },
    });
  });

  const failure =
    '#datatype,string,long\r\n#default,,\r\n,error,reference\r\n,"memory limit reached, giving up",576\r\n';
  judges(ask, [
    [
      'joins the values of all tables',
      table('double', '1', '2.5') + table('long', '3'),
      'result[1] == 2.5 && result[2] % 2 == 1',
      passes('[1 2.5 3]'),
    ],
    [
      'keeps each type',
      table('boolean', 'true') + table('string', '"x,y"') + table('dateTime:RFC3339', '2026-03-04T05:06:00Z'),
      'result[0] && result[1] == "x,y" && result[2] < now()',
      passes('[true x,y 2026-03-04T05:06:00.000Z]'),
    ],
    [
      'judges every table',
      table('double', '0') + table('double', '9').replace(',,0,', ',,1,'),
      'result[0] < 1',
      SECOND_FAILS,
    ],
    [
      'judges the end of every table',
      table('double', '0', '9') + table('double', '0').replace(',,0,', ',,1,'),
      'result[-1] < 1',
      { phase: 'Failed', message: 'series 1 of 2 is Failed' },
    ],
    ['fills in a default', table('double', '').replace('_result,,,', '_result,,,7'), 'result == [7]', passes('[7]')],
    [
      'does not read an empty cell as 0',
      table('double', '').trimEnd(),
      'result[0] == nil',
      { phase: 'Successful', value: '[<nil>]', noData: true },
    ],
    ['has no data in an empty reply', '\r\n', 'true', error('no results returned from flux query', true)],
    [
      'reports a failure that follows good rows',
      table('double', '1') + failure,
      'true',
      error('the query failed: memory limit reached, giving up'),
    ],
    [
      'refuses a table without _value',
      table('double', '1').replace('_value', 'mean'),
      'true',
      error('the query gives a table without a _value column'),
    ],
    [
      'refuses a reply that ends inside a cell',
      `${table('string').trimEnd()}\n,,0,a,"x`,
      'true',
      { phase: 'Error', noData: false },
    ],
  ]);
});

describe('the wavefront provider', () => {
  cleanUpAfterEach();
  async function ask(body: unknown, taking: Taking = {}) {
    const { port, seen } = await mock(reply(body), 'trusted');
    const address = `localhost:${port}`;
    const secrets = { 'outrider/wavefront-api-tokens': { [address]: 't0ken' } };
    return { ...(await take({ wavefront: { address, query: 'ts(a)' } }, { secrets, ...taking })), seen };
  }
  const chart = (...series: number[][][]): object => ({
    query: 'ts(a)',
    timeseries: series.map((data) => ({ label: 'a', data })),
  });

  it('asks for one point at the present', async () => {
    const { seen } = await ask(chart());
    expect(seen[0]).to.deep.include({
      path: '/api/v2/chart/api',
      query: { q: 'ts(a)', s: `${NOW}`, e: `${NOW}`, g: 's', p: '1', i: 'true' },
    });
    expect(seen[0]?.headers.authorization).to.equal('Bearer t0ken');
  });

  it('sends no token to a host that it is not stored for', async () => {
    const { message, seen } = await ask(chart(), { secrets: { 'outrider/wavefront-api-tokens': { other: 't0ken' } } });
    expect([message?.split(':')[0], seen]).to.deep.equal(['API token not found', []]);
  });

  judges(ask, [
    [
      'gives the nearest point of one series as a number',
      chart([
        [SECONDS - 60, 1],
        [SECONDS - 5, 0.126],
        [SECONDS + 30, 3],
      ]),
      'result == 0.126',
      { ...passes('0.13'), metadata: { timestamps: `${SECONDS - 5}`, drift: '5' } },
    ],
    ['judges every series', chart([[SECONDS, 0]], [[SECONDS, 9]]), 'result[0] < 1', SECOND_FAILS],
    [
      'gives several series as a list',
      chart([[SECONDS, 1]], [[SECONDS, 2]]),
      'result == [1, 2]',
      passes('[1.00,2.00]'),
    ],
    [
      'has no data without a series',
      { query: 'ts(a)', warnings: 'No metrics matching' },
      'true',
      error('No TimeSeries found in response from Wavefront: No metrics matching', true),
    ],
    [
      'reports a query that failed',
      { query: 'ts(', errorType: 'QuerySyntaxError', errorMessage: 'missing )' },
      'true',
      error('the query failed: missing )'),
    ],
  ]);
});

describe('the skywalking provider', () => {
  cleanUpAfterEach();
  async function ask(body: unknown, taking: Taking = {}) {
    const { url, seen } = await mock(reply(body));
    return { ...(await take({ skywalking: { address: url, query: 'query q', interval: '10m' } }, taking)), seen };
  }

  it('sends the window in local minutes', async () => {
    const { TZ } = process.env;
    process.env.TZ = 'Asia/Kolkata';
    const { seen } = await ask({ data: {} }).finally(() =>
      TZ === undefined ? delete process.env.TZ : (process.env.TZ = TZ),
    );
    const duration = { start: '2026-03-04 1026', end: '2026-03-04 1036', step: 'MINUTE' };
    expect([seen[0]?.path, JSON.parse(seen[0]?.body ?? '')]).to.deep.equal([
      '/graphql',
      { query: 'query q', variables: { duration } },
    ]);
  });

  judges(ask, [
    [
      'judges the data',
      { data: { sla: { values: [{ value: 9950 }] } } },
      'all(result.sla.values, .value >= 9900)',
      passes('{"sla":{"values":[{"value":9950}]}}'),
    ],
    ['has no data in null', { data: null }, 'true', error('no results returned from SkyWalking query', true)],
    [
      'reports a query that failed',
      { errors: [{ message: 'Invalid Syntax' }] },
      'true',
      error('the query failed: Invalid Syntax'),
    ],
  ]);
});
