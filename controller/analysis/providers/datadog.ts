import { spend } from '../../api/budget.ts';
import type { StringMap } from '../../api/objects.ts';
import type { DatadogMetric } from '../../api/types.ts';
import { httpClient, type HttpReply } from '../../clients/http/client.ts';
import { dig, excerpt, jsonOf, listIn, numberIn, unexpected } from '../../clients/http/replies.ts';
import { endpoint, parseAddress, postJson } from '../../clients/http/requests.ts';
import { formatDecimal } from '../../languages/decimal.ts';
import { positiveDuration, readProfile } from './fields.ts';
import type { Provider, ProviderContext, ResultReading } from './provider.ts';

const DEFAULT_ADDRESS = 'https://api.datadoghq.com';
const MOST_GROUPS_SHOWN = 100;
/** Null, not an empty list, so that `default(result, 0)` works. */
const NO_DATA: ResultReading = { kind: 'result', result: null, value: '[]' };

export const datadog: Provider<DatadogMetric> = {
  async start(config, context) {
    const fault = faultOf(config);
    if (fault !== undefined) throw new Error(`datadog: ${fault}`);
    const windowMs = windowOf(config);
    const timeoutMs = positiveDuration(config.requestTimeout || '10s', 'datadog requestTimeout');
    const account = await accountOf(config, context);
    const address = parseAddress(account.address || DEFAULT_ADDRESS, 'the Datadog address');
    const headers = { 'dd-api-key': account['api-key'], 'dd-application-key': account['app-key'] };
    const send = httpClient(context, { timeoutMs });
    const to = Math.floor(context.now() / 1000);
    const from = to - Math.ceil(windowMs / 1000);

    if (config.apiVersion === 'v2') {
      const body = scalarRequest(config, from * 1000, to * 1000);
      return { kind: 'reply', reply: await send(postJson(endpoint(address, '/api/v2/query/scalar'), body, headers)) };
    }
    const url = endpoint(address, '/api/v1/query', { query: config.query ?? '', from: String(from), to: String(to) });
    return { kind: 'reply', reply: await send({ url, headers }) };
  },

  read: ({ reply }, config) =>
    config.apiVersion === 'v2' ? scalarReading(bodyOf(reply)) : seriesReading(bodyOf(reply), windowOf(config)),
};

const windowOf = ({ interval }: DatadogMetric): number => positiveDuration(interval || '5m', 'datadog interval');

function faultOf({
  apiVersion,
  query,
  queries = {},
  formula,
  aggregator,
  secretRef,
}: DatadogMetric): string | undefined {
  const named = Object.keys(queries).length;
  if (!['v1', 'v2'].includes(apiVersion || 'v1')) return `apiVersion is "${apiVersion}": write v1 or v2`;
  if (!query === (named === 0)) return 'write either query or queries';
  if (apiVersion !== 'v2' && named > 0) return 'queries needs apiVersion: v2';
  if (apiVersion !== 'v2' && aggregator) return 'aggregator needs apiVersion: v2';
  if (formula && named === 0) return 'formula needs queries, whose names it uses';
  if (!formula && named > 1) return 'two or more queries need a formula that combines them';
  return secretRef?.namespaced && !secretRef.name ? 'secretRef.namespaced needs secretRef.name' : undefined;
}

async function accountOf(
  { secretRef = {} }: DatadogMetric,
  context: ProviderContext,
): Promise<{ 'api-key': string; 'app-key': string; address?: string }> {
  const { DD_API_KEY: apiKey, DD_APP_KEY: appKey, DD_ADDRESS: address } = context.environment;
  if (!secretRef.name && apiKey && appKey && address) {
    [apiKey, appKey].forEach(context.conceal);
    return { 'api-key': apiKey, 'app-key': appKey, address };
  }
  return readProfile(context, {
    name: secretRef.name || 'datadog',
    namespace: secretRef.namespaced ? context.run.metadata.namespace : undefined,
    needs: ['api-key', 'app-key'],
    publicKeys: ['address'],
  });
}

function scalarRequest({ query, queries = {}, formula, aggregator }: DatadogMetric, from: number, to: number): object {
  const named = Object.entries(query ? { query } : queries).map(([name, text]) => ({
    data_source: 'metrics',
    name,
    query: text,
    aggregator: aggregator || 'last',
  }));
  const attributes = { from, to, queries: named, formulas: formula ? [{ formula }] : [] };
  return { data: { type: 'scalar_request', attributes } };
}

function bodyOf(reply: HttpReply): unknown {
  if (reply.status === 401 || reply.status === 403) {
    throw new Error(`received authentication error response code: ${reply.status} ${excerpt(reply.text)}`);
  }
  const body = jsonOf(reply);
  // A query that Datadog cannot run is answered with 200 too.
  const errors = [dig(body, 'error'), dig(body, 'errors'), dig(body, 'data', 'errors')].flat().filter(Boolean);
  if (errors.length === 0) return body;
  const texts = errors.map((error) => (typeof error === 'string' ? error : JSON.stringify(error)));
  throw new Error(`There were errors in your query: ${excerpt(texts.join('; '))}`);
}

/** A series without a value, such as that of a pod which is gone, is left out. */
function numbersReading(found: readonly unknown[]): ResultReading {
  const [first, ...others] = found
    .filter((it) => it != null)
    .map((result) => ({ result, value: formatDecimal(numberIn(result)) }));
  return first === undefined ? NO_DATA : { kind: 'result', ...first, others };
}

/** Datadog's newest points are often still null. A value is stale once nulls fill half of the window after it. */
function latestValue(series: unknown, windowMs: number): unknown {
  const points = listIn(dig(series, 'pointlist') ?? [], 'points');
  const latest = points.findLast((point) => dig(point, 1) != null);
  if (latest === undefined) return undefined;
  const age = numberIn(dig(points, -1, 0)) - numberIn(dig(latest, 0));
  return age > windowMs / 2 ? undefined : dig(latest, 1);
}

function seriesReading(body: unknown, windowMs: number): ResultReading {
  const series = dig(body, 'series') ?? (dig(body, 'status') === 'ok' ? [] : unexpected('"series"', body));
  return numbersReading(listIn(series, 'series').map((one) => latestValue(one, windowMs)));
}

function scalarReading(body: unknown): ResultReading {
  const attributes = dig(body, 'data', 'attributes') ?? unexpected('"data.attributes"', body);
  const columns = listIn(dig(attributes, 'columns') ?? [], 'columns');
  const numbers = columns.find((column) => (dig(column, 'type') ?? 'number') === 'number');
  const values = listIn(dig(numbers, 'values') ?? [], 'values');
  const tagColumns = columns.filter((column) => dig(column, 'type') === 'group');
  if (tagColumns.length === 0) return numbersReading(values);

  spend(values.length * tagColumns.length);
  const nameOf = (row: number): string =>
    tagColumns.flatMap((column) => listIn(dig(column, 'values', row) ?? [], 'tags')).join(',');
  const groups = values.flatMap((value, row) =>
    value === null ? [] : [{ name: nameOf(row), value: numberIn(value) }],
  );
  if (groups.length === 0) return NO_DATA;
  const result = groups.map(({ value }) => value);
  return {
    kind: 'result',
    result,
    heads: result,
    value: `[${result.map(formatDecimal).join(',')}]`,
    metadata: describeGroups(groups),
  };
}

/** Conditions usually test the highest or the lowest values, so a long list keeps both ends. */
function describeGroups(groups: readonly { name: string; value: number }[]): StringMap {
  if (groups.length <= MOST_GROUPS_SHOWN) return { groups: JSON.stringify(groups) };
  const sorted = groups.toSorted((a, b) => a.value - b.value);
  const ends = [...sorted.slice(0, MOST_GROUPS_SHOWN / 2), ...sorted.slice(-MOST_GROUPS_SHOWN / 2)];
  return { groups: JSON.stringify(ends), groups_truncated: 'true' };
}
