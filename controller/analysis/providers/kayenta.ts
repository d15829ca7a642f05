import { formatTime, parseTime } from '../../api/time.ts';
import type { KayentaMetric, KayentaScope, KayentaScopePair } from '../../api/types.ts';
import { httpClient, type HttpReply, type HttpRequest } from '../../clients/http/client.ts';
import { dig, excerpt, jsonOf, listIn, statusError, textIn, unexpected } from '../../clients/http/replies.ts';
import { endpoint, parseAddress, postJson } from '../../clients/http/requests.ts';
import { positiveDuration } from './fields.ts';
import { ageOf, pollDelay, SHORTEST_POLL_MS } from './polling.ts';
import type { Provider, ProviderContext, VerdictReading } from './provider.ts';

const TIMEOUT_MS = 15_000;
const LONGEST_POLL_MS = 15_000;
/** While Kayenta is down, polling goes on until the judgement is this old. */
const PATIENCE_MS = 600_000;

const ask = (context: ProviderContext, request: HttpRequest): Promise<HttpReply> =>
  httpClient(context, { timeoutMs: TIMEOUT_MS })(request);

export const kayenta: Provider<KayentaMetric> = {
  async start(config, context) {
    const { application, metricsAccountName, configurationAccountName, storageAccountName } = config;
    const address = parseAddress(config.address, 'kayenta address');
    const scopes = Object.fromEntries(config.scopes.map((pair) => [pair.name, scopesOf(pair, config, context)]));
    const id = await findConfig(address, config, context);
    const accounts = { application, metricsAccountName, configurationAccountName, storageAccountName };
    const url = endpoint(address, `/canary/${encodeURIComponent(id)}`, accounts);
    const body = jsonOf(await ask(context, postJson(url, { scopes, thresholds: config.threshold })));
    const canaryExecutionId = textIn(dig(body, 'canaryExecutionId'), 'a canaryExecutionId');
    return { kind: 'pending', pollAfterMs: SHORTEST_POLL_MS, metadata: { canaryExecutionId } };
  },

  async poll(config, context, measurement) {
    const id = measurement.metadata?.canaryExecutionId;
    if (!id) throw new Error('the measurement has no canaryExecutionId');
    const url = endpoint(parseAddress(config.address, 'kayenta address'), `/canary/${encodeURIComponent(id)}`);
    const pending = { kind: 'pending', pollAfterMs: pollDelay(measurement, context.now(), LONGEST_POLL_MS) } as const;
    let reply: HttpReply;
    try {
      reply = await ask(context, { url });
      if (reply.status === 429 || reply.status >= 500) throw statusError(reply);
    } catch (error) {
      if (ageOf(measurement, context.now()) < PATIENCE_MS) return pending;
      throw error;
    }
    const body = jsonOf(reply);
    const complete = dig(body, 'complete');
    if (typeof complete !== 'boolean') unexpected('"complete"', body);
    return complete ? verdictOf(body, config) : pending;
  },
};

async function findConfig(address: URL, config: KayentaMetric, context: ProviderContext): Promise<string> {
  const { application, canaryConfigName } = config;
  // Argo Rollouts looks in the storage account, so a template that worked there may have its config in that one.
  for (const configurationAccountName of new Set([config.configurationAccountName, config.storageAccountName])) {
    const url = endpoint(address, '/canaryConfig', { application, configurationAccountName });
    const configs = listIn(jsonOf(await ask(context, { url })), 'canary configs');
    const found = configs.find((candidate) => dig(candidate, 'name') === canaryConfigName);
    if (found !== undefined) return textIn(dig(found, 'id'), "a canary config's id");
  }
  throw new Error(`Canary config not found: the application "${application}" has none named "${canaryConfigName}"`);
}

function scopesOf(pair: KayentaScopePair, { lookback }: KayentaMetric, { run, metric, now }: ProviderContext): object {
  const { name, controlScope, experimentScope } = pair;
  for (const field of ['start', 'end'] as const) {
    if (!controlScope[field] === !experimentScope[field]) continue;
    throw new Error(`kayenta scope "${name}": set ${field} on both controlScope and experimentScope, or on neither`);
  }
  const time = now();
  const windowStart = (): number =>
    lookback
      ? (parseTime(run.status?.startedAt) ?? time)
      : time -
        positiveDuration(metric.interval, "the metric's interval, which kayenta needs without start or lookback,");
  const filled = ({ scope, region, step, start, end }: KayentaScope): object => ({
    scope,
    location: region,
    step,
    start: start || formatTime(windowStart()),
    end: end || formatTime(time),
  });
  return { controlScope: filled(controlScope), experimentScope: filled(experimentScope) };
}

function verdictOf(body: unknown, { threshold: { pass, marginal } }: KayentaMetric): VerdictReading {
  const exact = dig(body, 'result', 'judgeResult', 'score', 'score');
  if (typeof exact !== 'number') {
    const cause = JSON.stringify(dig(body, 'exception') ?? dig(body, 'status') ?? 'no cause given');
    throw new Error(`Kayenta ended without a score: ${excerpt(cause)}`);
  }
  const score = Math.trunc(exact);
  const value = String(score);
  if (score >= pass) return { kind: 'verdict', phase: 'Successful', value };
  const [phase, missed] =
    score >= marginal ? (['Inconclusive', `pass (${pass})`] as const) : (['Failed', `marginal (${marginal})`] as const);
  return { kind: 'verdict', phase, value, message: `the score ${score} is below ${missed}` };
}
