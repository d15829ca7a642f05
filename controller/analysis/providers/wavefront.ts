import type { WavefrontMetric } from '../../api/types.ts';
import { httpClient } from '../../clients/http/client.ts';
import { dig, excerpt, jsonOf, listIn, numberIn, unexpected } from '../../clients/http/replies.ts';
import { endpoint, parseAddress } from '../../clients/http/requests.ts';
import { required } from './fields.ts';
import { NoDataError, type Provider } from './provider.ts';

const TIMEOUT_MS = 30_000;
const TOKENS = 'wavefront-api-tokens';

interface Point {
  readonly seconds: number;
  readonly value: number;
}

export const wavefront: Provider<WavefrontMetric> = {
  async start(config, context) {
    const host = required(config.address, 'wavefront address');
    const query = required(config.query, 'wavefront query');
    // A token is stored under its host's name, so a template cannot send it anywhere else.
    const token = dig(await context.readSecret(context.controllerNamespace, TOKENS), host);
    if (typeof token !== 'string') {
      throw new Error(`API token not found: the Secret ${context.controllerNamespace}/${TOKENS} has no key "${host}"`);
    }
    const now = context.now();
    const parameters = { q: query, s: String(now), e: String(now), g: 's', p: '1', i: 'true' };
    const url = endpoint(parseAddress(`https://${host}`, 'wavefront address'), '/api/v2/chart/api', parameters);
    const send = httpClient(context, { timeoutMs: TIMEOUT_MS });
    const reply = await send({ url, headers: { authorization: `Bearer ${token}`, accept: 'application/json' } });
    return { kind: 'reply', reply, askedAt: now };
  },

  read({ reply, askedAt: now = 0 }) {
    const body = jsonOf(reply);
    const [failure, warnings] = [dig(body, 'errorMessage'), dig(body, 'warnings')];
    if (typeof failure === 'string' && failure !== '') throw new Error(`the query failed: ${excerpt(failure)}`);

    const series =
      dig(body, 'timeseries') ?? (dig(body, 'query') === undefined ? unexpected('"timeseries"', body) : []);
    const points = listIn(series, 'series').flatMap((one) => nearestPoint(one, now / 1000));
    const remark = typeof warnings === 'string' ? warnings : '';
    if (points.length === 0) {
      throw new NoDataError(`No TimeSeries found in response from Wavefront${remark && `: ${excerpt(remark)}`}`);
    }
    const shown = (format: (point: Point) => string): string =>
      points.length === 1 ? points.map(format).join() : `[${points.map(format).join()}]`;
    const values = points.map(({ value }) => value);
    return {
      kind: 'result',
      result: values.length === 1 ? values[0] : values,
      heads: values,
      value: shown(({ value }) => value.toFixed(2)),
      metadata: {
        timestamps: shown(({ seconds }) => seconds.toFixed(0)),
        drift: shown(({ seconds }) => String(Math.round(now / 1000 - seconds))),
        ...(remark && { warnings: remark }),
      },
    };
  },
};

/** One point, or none. */
function nearestPoint(series: unknown, nowSeconds: number): Point[] {
  const distance = ({ seconds }: Point): number => Math.abs(seconds - nowSeconds);
  return listIn(dig(series, 'data') ?? [], 'points')
    .map((pair) => ({ seconds: numberIn(dig(pair, 0)), value: numberIn(dig(pair, 1)) }))
    .sort((a, b) => distance(a) - distance(b))
    .slice(0, 1);
}
