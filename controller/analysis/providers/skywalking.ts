import type { SkyWalkingMetric } from '../../api/types.ts';
import { httpClient } from '../../clients/http/client.ts';
import { dataOf } from '../../clients/http/graphql.ts';
import { endpoint, parseAddress, postJson } from '../../clients/http/requests.ts';
import { positiveDuration, required } from './fields.ts';
import { NoDataError, type Provider } from './provider.ts';

const TIMEOUT_MS = 30_000;

export const skywalking: Provider<SkyWalkingMetric> = {
  async start({ address, query, interval }, context) {
    const url = endpoint(parseAddress(address, 'skywalking address'), '/graphql');
    const now = context.now();
    const start = now - positiveDuration(interval, 'skywalking interval');
    const duration = { start: localMinute(start), end: localMinute(now), step: 'MINUTE' };
    const request = { query: required(query, 'skywalking query'), variables: { duration } };
    return { kind: 'reply', reply: await httpClient(context, { timeoutMs: TIMEOUT_MS })(postJson(url, request)) };
  },

  read({ reply }) {
    const result = dataOf(reply);
    if (result === null) throw new NoDataError('no results returned from SkyWalking query');
    return { kind: 'result', result, value: JSON.stringify(result) };
  },
};

/** `2026-01-02 1504`. The server reads it in its own time zone, which ours must match. */
function localMinute(ms: number): string {
  const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 16).replace('T', ' ').replace(':', '');
}
