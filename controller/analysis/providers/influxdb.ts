import { spend } from '../../api/budget.ts';
import type { InfluxdbMetric } from '../../api/types.ts';
import { httpClient } from '../../clients/http/client.ts';
import { isSuccess, statusError } from '../../clients/http/replies.ts';
import { endpoint, parseAddress, postJson } from '../../clients/http/requests.ts';
import { formatDecimal } from '../../languages/decimal.ts';
import { type Cell, seriesOfAnnotatedCsv } from './annotated-csv.ts';
import { readProfile, required } from './fields.ts';
import { NoDataError, type Provider } from './provider.ts';

const TIMEOUT_MS = 30_000;

export const influxdb: Provider<InfluxdbMetric> = {
  async start(config, context) {
    const query = required(config.query, 'influxdb query');
    const { address, authToken, org } = await readProfile(context, {
      name: config.profile || 'influxdb',
      needs: ['address', 'authToken', 'org'],
      publicKeys: ['address', 'org'],
    });
    const url = endpoint(parseAddress(address, 'the InfluxDB address'), '/api/v2/query', { org });
    const body = { query, type: 'flux', dialect: { annotations: ['datatype', 'default'] } };
    const send = httpClient(context, { timeoutMs: TIMEOUT_MS });
    const reply = await send(postJson(url, body, { authorization: `Token ${authToken}`, accept: 'application/csv' }));
    if (!isSuccess(reply)) throw statusError(reply);
    return { kind: 'reply', reply };
  },

  read({ reply }) {
    spend(reply.text.length);
    const series = seriesOfAnnotatedCsv(reply.text);
    const result = series.flat();
    if (result.length === 0) throw new NoDataError('no results returned from flux query');
    return {
      kind: 'result',
      result,
      heads: series.map(([head]) => head),
      tails: series.map((cells) => cells.at(-1)),
      value: `[${result.map(formatCell).join(' ')}]`,
    };
  },
};

function formatCell(cell: Cell): string {
  if (typeof cell === 'number') return formatDecimal(cell);
  return cell instanceof Date ? cell.toISOString() : String(cell ?? '<nil>');
}
