import { formatTime, parseTime } from '../../api/time.ts';
import type { CloudWatchMetric, CloudWatchQuery } from '../../api/types.ts';
import { awsQueryClient } from '../../clients/aws/client.ts';
import { membersOf, textAt } from '../../clients/aws/query.ts';
import { dig, unexpected } from '../../clients/http/replies.ts';
import { formatDecimal, parseDecimal } from '../../languages/decimal.ts';
import { positiveDuration } from './fields.ts';
import type { Provider, ResultReading } from './provider.ts';

const CLOUD_WATCH = { service: 'monitoring', version: '2010-08-01' } as const;
const MAX_PAGES = 5;

interface Message {
  readonly Code: string;
  readonly Value: string;
}

/** Users' conditions refer to these field names, so they keep AWS's capitals. */
interface Series {
  readonly Id: string;
  readonly Label: string;
  readonly StatusCode: string;
  readonly Values: readonly number[];
  readonly Timestamps: readonly Date[];
  readonly Messages: readonly Message[];
}

export const cloudWatch: Provider<CloudWatchMetric> = {
  async start({ interval, metricDataQueries }, context) {
    const now = context.now();
    const request = {
      StartTime: formatTime(now - positiveDuration(interval || '5m', 'cloudWatch interval')),
      EndTime: formatTime(now),
      MetricDataQueries: metricDataQueries.map(queryOf),
    };
    const call = await awsQueryClient(CLOUD_WATCH, context);
    const series = new Map<string, Series>();
    const messages: Message[] = [];
    let NextToken: string | undefined;
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const page = await call('GetMetricData', { ...request, NextToken });
      for (const part of membersOf(page, 'MetricDataResults').map(seriesOf)) {
        const key = `${part.Id}/${part.Label}`;
        series.set(key, continued(series.get(key), part));
      }
      messages.push(...messagesIn(page));
      NextToken = textAt(page, 'NextToken');
      if (NextToken === '') return readingOf([...series.values()], messages);
    }
    throw new Error(`CloudWatch has more than ${MAX_PAGES} pages of data: shorten interval, or lengthen period`);
  },
};

function queryOf({ id, expression, label, period, returnData, metricStat }: CloudWatchQuery): object {
  const { namespace, metricName, dimensions } = metricStat?.metric ?? {};
  return {
    Id: id,
    Expression: expression,
    Label: label,
    Period: period,
    ReturnData: returnData,
    MetricStat: {
      Period: metricStat?.period,
      Stat: metricStat?.stat,
      Unit: metricStat?.unit || undefined,
      Metric: {
        Namespace: namespace,
        MetricName: metricName,
        Dimensions: dimensions?.map(({ name, value }) => ({ Name: name, Value: value })),
      },
    },
  };
}

function messagesIn(holder: unknown): Message[] {
  return membersOf(holder, 'Messages').map((it) => ({ Code: textAt(it, 'Code'), Value: textAt(it, 'Value') }));
}

function seriesOf(member: unknown): Series {
  const parsed = (list: string, parse: (text: string) => number | undefined): number[] =>
    membersOf(member, list).map((text) => parse(textAt(text)) ?? unexpected(list, dig(member, list)));
  return {
    Id: textAt(member, 'Id'),
    Label: textAt(member, 'Label'),
    StatusCode: textAt(member, 'StatusCode'),
    Values: parsed('Values', parseDecimal),
    Timestamps: parsed('Timestamps', parseTime).map((ms) => new Date(ms)),
    Messages: messagesIn(member),
  };
}

function continued(earlier: Series | undefined, part: Series): Series {
  if (earlier === undefined) return part;
  return {
    ...part,
    Values: earlier.Values.concat(part.Values),
    Timestamps: earlier.Timestamps.concat(part.Timestamps),
    Messages: earlier.Messages.concat(part.Messages),
  };
}

function readingOf(result: readonly Series[], messages: readonly Message[]): ResultReading {
  const describe = (all: readonly Message[]): string => all.map(({ Code, Value }) => `${Code}: ${Value}`).join('; ');
  const failed = result.find(({ StatusCode }) => StatusCode === 'InternalError' || StatusCode === 'Forbidden');
  if (failed !== undefined) {
    throw new Error(`CloudWatch answered ${failed.StatusCode} for "${failed.Id}" ${describe(failed.Messages)}`.trim());
  }
  const empty = result.filter(({ Values }) => Values.length === 0);
  const partial = result.find(({ StatusCode }) => StatusCode === 'PartialData');
  const gap = empty.length === 0 ? undefined : `CloudWatch has no values for ${empty.map(({ Id }) => Id).join(', ')}`;
  return {
    kind: 'result',
    result,
    // Another `Id` is another query, which `result[0]` does not mean.
    heads: result.filter(({ Id }) => Id === result[0]?.Id),
    value: `[${result.map(({ Values }) => `[${Values.map(formatDecimal).join(' ')}]`).join(' ')}]`,
    noData: empty.length === result.length ? gap : undefined,
    warning: gap ?? (partial && `CloudWatch has only part of the data for ${partial.Id}`),
    ...(messages.length > 0 && { metadata: { messages: describe(messages) } }),
  };
}
