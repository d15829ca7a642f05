import { expect } from 'chai';
import { refusal, result } from '../../../support/aws-mock.ts';
import {
  cleanUpAfterEach,
  inTurn,
  mock,
  type Responder,
  type Seen,
  take,
  verifiedScope,
} from '../../../support/mock-service.ts';

describe('the cloudWatch provider', () => {
  cleanUpAfterEach();
  const list = (name: string, items: unknown[]): string =>
    `<${name}>${items.map((it) => `<member>${it}</member>`).join('')}</${name}>`;
  const series = (id: string, values: number[], status = 'Complete'): string =>
    `<Id>${id}</Id><Label>a &amp; b</Label><StatusCode>${status}</StatusCode>${list('Values', values)}${list(
      'Timestamps',
      values.map(() => '2026-03-04T05:05:00Z'),
    )}`;
  const page = (members: string[], rest = ''): Responder =>
    result('GetMetricData', list('MetricDataResults', members) + rest);
  async function ask(responder: Responder, successCondition = 'true', noData?: 'hold') {
    const { url, seen } = await mock(responder);
    const metric = { namespace: 'AWS/ELB', metricName: 'Errors', dimensions: [{ name: 'Name', value: 'a&b=c' }] };
    const metricDataQueries = [
      { id: 'rate', expression: 'errors / 2' },
      { id: 'errors', returnData: false, metricStat: { period: '60', stat: 'Sum', metric } },
    ];
    const environment = {
      AWS_ENDPOINT_URL_CLOUDWATCH: url,
      AWS_REGION: 'eu-west-1',
      AWS_ACCESS_KEY_ID: 'AKID',
      AWS_SECRET_ACCESS_KEY: 'secret-key',
    };
    return { ...(await take({ cloudWatch: { metricDataQueries } }, { environment, successCondition, noData })), seen };
  }

  it('sends a signed GetMetricData for the last five minutes', async () => {
    const [seen] = (await ask(page([]))).seen as [Seen];
    const [first, second] = ['MetricDataQueries.member.1', 'MetricDataQueries.member.2'];
    expect(verifiedScope(seen, 'secret-key')).to.equal('AKID/20260304/eu-west-1/monitoring/aws4_request');
    expect(seen.form).to.deep.equal({
      Action: 'GetMetricData',
      Version: '2010-08-01',
      StartTime: '2026-03-04T05:01:07Z',
      EndTime: '2026-03-04T05:06:07Z',
      [`${first}.Id`]: 'rate',
      [`${first}.Expression`]: 'errors / 2',
      [`${second}.Id`]: 'errors',
      [`${second}.ReturnData`]: 'false',
      [`${second}.MetricStat.Period`]: '60',
      [`${second}.MetricStat.Stat`]: 'Sum',
      [`${second}.MetricStat.Metric.Namespace`]: 'AWS/ELB',
      [`${second}.MetricStat.Metric.MetricName`]: 'Errors',
      [`${second}.MetricStat.Metric.Dimensions.member.1.Name`]: 'Name',
      [`${second}.MetricStat.Metric.Dimensions.member.1.Value`]: 'a&b=c',
    });
  });

  const other = (member: string): string => member.replace('a &amp; b', 'other');
  for (const [members, condition] of [
    [[series('a', []), series('b', [0])], 'all(result[0].Values, # < 1)'],
    [[series('a', [0]), series('b', [])], 'all(result, all(.Values, # < 1))'],
    [[series('a', [0]), other(series('a', []))], 'all(result[0].Values, # < 1)'],
    [[series('a', [])], 'len(result) > 0 && all(result[0].Values, # < 1)'],
  ] as [string[], string][]) {
    it(`holds ${condition} on an empty series among ${members.length}`, async () => {
      expect(await ask(page(members), condition, 'hold')).to.include({ held: true });
    });
  }

  it('judges every series of the first query, and no other query', async () => {
    const phaseWith = async (second: string) =>
      (await ask(page([series('a', [0]), second]), 'all(result[0].Values, # < 1)', 'hold')).phase;
    expect(await phaseWith(other(series('a', [9])))).to.equal('Failed');
    expect(await phaseWith(series('b', [9]))).to.equal('Successful');
    expect(await phaseWith(series('b', []))).to.equal('Successful');
  });

  const next = '<NextToken>more</NextToken>';
  const rows: [name: string, responder: Responder, condition: string, want: object][] = [
    [
      'gives series with capitalised keys',
      page([series('a', [0.1, 0.2]), series('b', [3])]),
      'result[1].Values == [3] && result[0].Label == "a & b" && result[0].Timestamps[0] < now()',
      { phase: 'Successful', value: '[[0.1 0.2] [3]]', message: undefined },
    ],
    [
      'judges all pages',
      inTurn(page([series('a', [1], 'PartialData')], next), (response, seen) =>
        page([series('a', [seen.form.NextToken === 'more' ? 9 : 0])])(response, seen),
      ),
      'max(result[0].Values) < 5',
      { phase: 'Failed', value: '[[1 9]]', message: undefined },
    ],
    ['refuses pages without end', page([series('a', [1])], next), 'true', { phase: 'Error' }],
    [
      'has no data where no series has a value',
      page([series('a', [])]),
      'all(result[0].Values, # < 1)',
      { phase: 'Successful', noData: true, message: 'no data: CloudWatch has no values for a' },
    ],
    [
      'warns of one series without values',
      page([series('a', []), series('b', [1])]),
      'true',
      { message: 'CloudWatch has no values for a' },
    ],
    [
      'does not judge a series that failed',
      page([series('a', [], 'Forbidden')]),
      'true',
      { phase: 'Error', message: 'CloudWatch answered Forbidden for "a"' },
    ],
    [
      'keeps messages',
      page([series('a', [1])], list('Messages', ['<Code>MaxMetricsExceeded</Code><Value>Too many</Value>'])),
      'true',
      { metadata: { messages: 'MaxMetricsExceeded: Too many' } },
    ],
    [
      'reports throttling',
      refusal('Throttling', 'Rate exceeded'),
      'true',
      { phase: 'Error', message: 'GetMetricData: Throttling: Rate exceeded' },
    ],
  ];
  for (const [name, responder, condition, want] of rows)
    it(name, async () => expect(await ask(responder, condition)).to.deep.include(want));
});
