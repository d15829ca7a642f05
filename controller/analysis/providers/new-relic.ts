import { isJsonObject } from '../../api/json.ts';
import type { StringMap } from '../../api/objects.ts';
import type { NewRelicMetric } from '../../api/types.ts';
import { httpClient } from '../../clients/http/client.ts';
import { dataOf } from '../../clients/http/graphql.ts';
import { dig, listIn, unexpected } from '../../clients/http/replies.ts';
import { parseAddress, postJson } from '../../clients/http/requests.ts';
import { readProfile, required } from './fields.ts';
import { NoDataError, type Provider } from './provider.ts';

const DEFAULT_TIMEOUT_SECONDS = 5;
/** Added to the query's `timeout`, so that New Relic's own, more helpful, timeout error arrives before our deadline. */
const TRANSIT_SECONDS = 10;
const NERDGRAPH = new Map([
  ['us', 'https://api.newrelic.com/graphql'],
  ['eu', 'https://api.eu.newrelic.com/graphql'],
  ['jp', 'https://api.jp.newrelic.com/graphql'],
  ['gov', 'https://gov-api.newrelic.com/graphql'],
  ['fedramp', 'https://gov-api.newrelic.com/graphql'],
]);
const QUERY = `query ($accountId: Int!, $query: Nrql!, $timeout: Seconds!) {
  actor { account(id: $accountId) { nrql(query: $query, timeout: $timeout) { results } } }
}`;

export const newRelic: Provider<NewRelicMetric> = {
  async start(config, context) {
    const query = required(config.query, 'newRelic query');
    const timeout = config.timeout || DEFAULT_TIMEOUT_SECONDS;
    if (timeout < 0) throw new Error('newRelic timeout should not be negative');
    const profile = await readProfile(context, {
      name: config.profile || 'newrelic',
      needs: ['personal-api-key', 'account-id'],
      publicKeys: ['account-id', 'region', 'base-url-rest', 'base-url-nerdgraph'],
    });
    if (!/^\d+$/.test(profile['account-id'])) throw new Error('the New Relic account-id is not a whole number');

    const send = httpClient(context, { timeoutMs: 1000 * (timeout + TRANSIT_SECONDS) });
    const request = { query: QUERY, variables: { accountId: Number(profile['account-id']), query, timeout } };
    const reply = await send(postJson(nerdGraphOf(profile), request, { 'api-key': profile['personal-api-key'] }));
    return { kind: 'reply', reply };
  },

  read({ reply }) {
    const rows = listIn(dig(dataOf(reply), 'actor', 'account', 'nrql', 'results'), 'results');
    const cells = rows.flatMap((row) => (isJsonObject(row) ? Object.values(row) : unexpected('a row', row)));
    if (cells.length === 0) throw new NoDataError('no results returned from NRQL query');

    const result = rows.length === 1 ? rows[0] : rows;
    // An average or a percentage of no events is a row that holds null.
    const noData = cells.every((cell) => cell === null) ? 'every value of the result is null' : undefined;
    // With TIMESERIES a facet has many rows, in the order of time.
    const facets = new Set<string>();
    const heads = rows.filter((row) => facets.size < facets.add(JSON.stringify(dig(row, 'facet') ?? null)).size);
    return { kind: 'result', result, value: JSON.stringify(result), heads, noData };
  },

  describe: ({ query }) => ({ ResolvedNewRelicQuery: query }),
};

export function nerdGraphOf(profile: StringMap): URL {
  const address = profile['base-url-nerdgraph'] || NERDGRAPH.get((profile.region || 'us').toLowerCase());
  if (address === undefined) {
    throw new Error(
      `the New Relic region is "${profile.region}": write us, eu, jp, gov or fedramp, or set base-url-nerdgraph`,
    );
  }
  return parseAddress(address, 'base-url-nerdgraph');
}
