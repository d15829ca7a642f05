import type { PrometheusMetric, PrometheusRangeQuery } from '../../api/types.ts';
import { awsSigner } from '../../clients/aws/client.ts';
import { basicCredentials, httpClient, type HttpReply, type Send } from '../../clients/http/client.ts';
import { oauth2Headers } from '../../clients/http/oauth2.ts';
import { dig, excerpt, jsonOf, listIn, tryJson, unexpected } from '../../clients/http/replies.ts';
import { endpoint, headersOf, type Parameters, parseAddress, postForm } from '../../clients/http/requests.ts';
import { formatDecimal, parseDecimal } from '../../languages/decimal.ts';
import { evaluateTime } from '../../languages/expression/evaluate.ts';
import { positiveDuration, required } from './fields.ts';
import type { Provider, ProviderContext, ResultReading } from './provider.ts';

const DEFAULT_TIMEOUT_SECONDS = 30;
/** Part of every address of Amazon Managed Service for Prometheus. */
const MANAGED_BY_AWS = 'aps-workspaces';
const UNSIGNED = `sigv4 was not used: the address has no "${MANAGED_BY_AWS}" in it`;

export const prometheus: Provider<PrometheusMetric> = {
  async start(config, context) {
    const { timeout = 0, insecure, rangeQuery, authentication } = config;
    if (timeout < 0) throw new Error('prometheus timeout should not be negative');
    const address = addressOf(config.address || context.environment.ARGO_ROLLOUTS_PROMETHEUS_ADDRESS);
    const now = context.asOf ?? context.now();
    const path = rangeQuery === undefined ? '/api/v1/query' : '/api/v1/query_range';
    const parameters = {
      query: required(config.query, 'prometheus query'),
      ...(rangeQuery === undefined ? { time: seconds(now) } : rangeOf(rangeQuery, now)),
    };

    const plain = httpClient(context, { timeoutMs: 1000 * (timeout || DEFAULT_TIMEOUT_SECONDS), insecure });
    const wantsSignature = Object.values(authentication?.sigv4 ?? {}).some(Boolean);
    const signs = wantsSignature && address.href.includes(MANAGED_BY_AWS);
    const send = await authenticated(plain, config, context, signs ? address : undefined);
    let reply = await send(postForm(endpoint(address, path), parameters));
    // Some proxies in front of Prometheus let only GET through.
    if ([403, 405, 501].includes(reply.status)) reply = await send({ url: endpoint(address, path, parameters) });
    return { kind: 'reply', reply, ...(wantsSignature && !signs && { warning: UNSIGNED }) };
  },

  read: ({ reply }) => readingOf(reply),

  describe: ({ query = '' }) => ({ ResolvedPrometheusQuery: query }),
};

const seconds = (ms: number): string => formatDecimal(ms / 1000);

function addressOf(text: string | undefined): URL {
  if (!text) throw new Error('prometheus address is not configured');
  try {
    return parseAddress(text, 'address');
  } catch (cause) {
    throw new Error('prometheus address is not is url format: write http://HOST:PORT or https://HOST', { cause });
  }
}

function rangeOf(range: PrometheusRangeQuery, now: number): Parameters {
  const timeOf = (field: 'start' | 'end'): string => {
    const time = evaluateTime(range[field] ?? '', now);
    if (!time.ok) throw new Error(`failed to parse rangeQuery.${field} as time: ${time.message}`);
    return seconds(time.value);
  };
  return { start: timeOf('start'), end: timeOf('end'), step: seconds(positiveDuration(range.step, 'rangeQuery.step')) };
}

async function authenticated(
  send: Send,
  { authentication: { oauth2, basicAuth = {}, sigv4 } = {}, headers: written }: PrometheusMetric,
  context: ProviderContext,
  signedAddress: URL | undefined,
): Promise<Send> {
  const { username, password } = basicAuth;
  if ([oauth2?.tokenUrl, username || password, signedAddress].filter(Boolean).length > 1) {
    throw new Error('prometheus authentication has more than one of oauth2, basicAuth and sigv4: keep one');
  }
  if (!username !== !password) {
    throw new Error(
      `missing mandatory parameter in metric for basic auth setup: ${username ? 'password' : 'username'}`,
    );
  }
  if (password) context.conceal(password);
  const headers = {
    ...headersOf(written),
    ...(username && password && { authorization: basicCredentials(username, password) }),
    ...(await oauth2Headers(oauth2, send, context.conceal)),
  };
  const region = sigv4?.region || /aps-workspaces(?:-fips)?\.([a-z\d-]+)\./.exec(signedAddress?.hostname ?? '')?.[1];
  const signer = signedAddress && (await awsSigner({ ...sigv4, region, service: 'aps' }, context));
  return (request) => {
    const whole = { ...request, headers: { ...headers, ...request.headers } };
    return send(signer?.sign(whole) ?? whole);
  };
}

export function readingOf(reply: HttpReply): ResultReading {
  const body = successOf(reply);
  const series = seriesOf(dig(body, 'data'));
  const result = Array.isArray(series) ? series.flat() : series;
  const warnings = listIn(dig(body, 'warnings') ?? [], 'warnings');
  return {
    kind: 'result',
    result,
    heads: Array.isArray(series) ? series.flatMap((samples) => samples.slice(0, 1)) : undefined,
    tails: Array.isArray(series) ? series.flatMap((samples) => samples.slice(-1)) : undefined,
    value: Array.isArray(result) ? `[${result.map(formatDecimal).join(',')}]` : formatDecimal(result),
    ...(warnings.length > 0 && { metadata: { warnings: warnings.map((it) => JSON.stringify(it)).join(', ') } }),
  };
}

function successOf(reply: HttpReply): unknown {
  const body = tryJson(reply.text);
  if (reply.status === 200 && dig(body, 'status') === 'success') return body;
  if (dig(body, 'status') === 'error')
    throw new Error(excerpt([dig(body, 'errorType'), dig(body, 'error')].join(': ')));
  return unexpected('a Prometheus reply with "status": "success"', jsonOf(reply));
}

/** A scalar, or the samples of each series. */
function seriesOf(data: unknown): number | number[][] {
  const result = dig(data, 'result');
  const series = (): readonly unknown[] => {
    const all = listIn(result ?? [], 'series');
    if (!all.some((one) => dig(one, 'histogram') ?? dig(one, 'histograms'))) return all;
    throw new Error('the query gives native histograms: make numbers of them, as histogram_quantile() does');
  };
  switch (dig(data, 'resultType')) {
    case 'scalar':
      return sampleOf(result);
    case 'vector':
      return series().map((one) => [sampleOf(dig(one, 'value'))]);
    case 'matrix':
      return series().map((one) => listIn(dig(one, 'values'), 'samples').map(sampleOf));
    default:
      throw new Error('Prometheus metric type not supported');
  }
}

function sampleOf(pair: unknown): number {
  const text = dig(pair, 1);
  return (typeof text === 'string' ? parseDecimal(text) : undefined) ?? unexpected('a time and a value', pair);
}
