import type { GraphiteMetric } from '../../api/types.ts';
import { httpClient } from '../../clients/http/client.ts';
import { dig, excerpt, jsonOf, listIn, numberIn } from '../../clients/http/replies.ts';
import { endpoint, parseAddress } from '../../clients/http/requests.ts';
import { parseDecimal } from '../../languages/decimal.ts';
import { required } from './fields.ts';
import { NoDataError, type Provider } from './provider.ts';

const TIMEOUT_MS = 10_000;

export const graphite: Provider<GraphiteMetric> = {
  async start({ address, query }, context) {
    const url = endpoint(parseAddress(address, 'graphite address'), '/render');
    // White space is dropped so that a query can be written over several lines.
    const terms = new URLSearchParams(required(query, 'graphite query').replace(/\s/g, ''));
    terms.set('format', 'json');
    url.search = [url.searchParams.toString(), terms.toString()].filter(Boolean).join('&');
    const reply = await httpClient(context, { timeoutMs: TIMEOUT_MS })({ url });
    if (reply.status >= 400) throw new Error(`error response: ${reply.status} ${excerpt(reply.text)}`);
    return { kind: 'reply', reply };
  },

  read({ reply }) {
    const targets = listIn(jsonOf(reply), 'targets').map((target) => listIn(dig(target, 'datapoints'), 'datapoints'));
    if (targets.every((points) => points.length === 0)) throw new NoDataError('no values found');
    // A target without a number, such as that of a pod which is gone, is left out.
    const [first = resultOf([]), ...others] = targets.map(resultOf).filter(({ result }) => result.length > 0);
    return { kind: 'result', ...first, others };
  },
};

function resultOf(points: readonly unknown[]): { result: number[]; value: string } {
  const result = points
    .map((point) => dig(point, 0))
    .filter((value) => value !== null)
    .map((value) => numberIn(typeof value === 'string' ? (parseDecimal(value) ?? value) : value));
  return { result, value: `[${result.map((number) => number.toFixed(6)).join(',')}]` };
}
