import { spendOnText } from '../../api/budget.ts';
import type { WebMetric } from '../../api/types.ts';
import { httpClient, type HttpRequest } from '../../clients/http/client.ts';
import { oauth2Headers } from '../../clients/http/oauth2.ts';
import { isSuccess, tryJson } from '../../clients/http/replies.ts';
import { headersOf, parseAddress } from '../../clients/http/requests.ts';
import { findMatches } from '../../languages/jsonpath/find.ts';
import { JsonPathError, parseJsonPath, type Path } from '../../languages/jsonpath/parse.ts';
import { NoDataError, type Provider, type ResultReading } from './provider.ts';

const DEFAULT_TIMEOUT_SECONDS = 10;

export const web: Provider<WebMetric> = {
  async start(config, context) {
    const { timeoutSeconds = 0, insecure, jsonPath, authentication } = config;
    const request = requestOf(config);
    // A mistake in it is reported without a request.
    if (jsonPath) parseJsonPath(jsonPath);
    const timeoutMs = 1000 * (timeoutSeconds > 0 ? timeoutSeconds : DEFAULT_TIMEOUT_SECONDS);
    const send = httpClient(context, { timeoutMs, insecure });
    const credentials = await oauth2Headers(authentication?.oauth2, send, context.conceal);
    const reply = await send({ ...request, headers: { ...request.headers, ...credentials } });
    if (!isSuccess(reply)) throw new Error(`received non 2xx response code: ${reply.status}`);
    return { kind: 'reply', reply };
  },

  read: ({ reply }, { jsonPath }) => readingOf(reply.text, jsonPath ? parseJsonPath(jsonPath) : []),
};

function requestOf({ url, method, headers, body, jsonBody, authentication = {} }: WebMetric): HttpRequest {
  const verb = method || 'GET';
  if (!['GET', 'POST', 'PUT'].includes(verb)) throw new Error(`web method "${verb}" is not GET, POST or PUT`);
  if (body && jsonBody) throw new Error('use either Body or JSONBody; both cannot exists for WebMetric payload');
  if ((body || jsonBody) && verb === 'GET') {
    throw new Error('Body/JSONBody can only be used with POST or PUT WebMetric Method types');
  }
  for (const kind of ['basicAuth', 'sigv4'] as const) {
    if (!Object.values(authentication[kind] ?? {}).some(Boolean)) continue;
    throw new Error(`web does not take authentication.${kind}: use oauth2, or an Authorization header`);
  }
  return {
    method: verb,
    url: parseAddress(url, 'web url'),
    headers: { ...headersOf(headers), ...(jsonBody && { 'content-type': 'application/json' }) },
    body: jsonBody ? JSON.stringify(jsonBody) : body || undefined,
  };
}

/** Matches may hold one another, so all of them can be far longer than the reply. */
function shown(match: unknown): string {
  const text = JSON.stringify(match);
  spendOnText(8 * text.length);
  return text;
}

function readingOf(text: string, path: Path): ResultReading {
  const document = tryJson(text);
  if (document === undefined) {
    const plain = { kind: 'result', result: text, value: text } as const;
    if (text === '') return plain;
    if (path.length > 0) return { ...plain, noData: 'the reply is not JSON, so jsonPath found nothing in it' };
    return { ...plain, warning: 'the reply is not JSON, and was judged as text' };
  }
  let matches: readonly unknown[];
  try {
    matches = findMatches(path, document);
  } catch (error) {
    if (!(error instanceof JsonPathError)) throw error;
    throw new Error(`Could not find JSONPath in body: ${error.message}`, { cause: error });
  }
  if (matches.length === 0) throw new NoDataError('result of web metric produced no value');
  const others = matches.slice(1).map((result) => ({ result, value: shown(result) }));
  return { kind: 'result', result: matches[0], value: shown(matches[0]), others };
}
