// Addresses and bodies, built so that a user's text stays text.
import type { MetricHeader } from '../../api/types.ts';
import type { HttpHeaders, HttpRequest } from './client.ts';

export type Parameters = Readonly<Record<string, string>>;

export function parseAddress(text: string | undefined, field: string): URL {
  const address = (text ?? '').trim();
  if (/^https?:\/\/[^/]/i.test(address) && URL.canParse(address)) return new URL(address);
  // The text is not quoted, since it may hold a password.
  throw new Error(`${field} is ${address === '' ? 'missing' : 'not a URL'}: write http://HOST:PORT or https://HOST`);
}

/** Keeps the path and the query of the address. */
export function endpoint(address: URL, path: string, parameters: Parameters = {}): URL {
  const url = new URL(address);
  url.pathname = (url.pathname.endsWith('/') ? url.pathname.slice(0, -1) : url.pathname) + path;
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return url;
}

export function headersOf(written: readonly MetricHeader[] = []): HttpHeaders {
  return Object.fromEntries(written.map(({ key, value }) => [key.toLowerCase(), value]));
}

export function postJson(url: URL, body: unknown, headers: HttpHeaders = {}): HttpRequest {
  return {
    method: 'POST',
    url,
    headers: { ...headers, 'content-type': 'application/json' },
    body: JSON.stringify(body),
  };
}

export function postForm(url: URL, fields: Parameters, headers: HttpHeaders = {}): HttpRequest {
  const body = new URLSearchParams(fields).toString();
  return { method: 'POST', url, headers: { ...headers, 'content-type': 'application/x-www-form-urlencoded' }, body };
}
