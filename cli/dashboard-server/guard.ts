// Which sites may talk to the dashboard. docs/dashboard.md gives the reasons.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { HttpError } from './http.ts';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

export const SECURITY_HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** Checks the Host and Origin headers. The host may have any port, because a port-forward or a proxy changes it. */
export function checkSite({ host = '', origin }: IncomingHttpHeaders, allowed: readonly string[]): void {
  const authority = host.toLowerCase();
  const name = authority.replace(/:\d+$/, '');
  const matches = (it: string): boolean => it === name || (it.startsWith('*.') && name.endsWith(it.slice(1)));
  if (![...LOOPBACK, ...allowed].some(matches)) {
    throw new HttpError(403, `the host ${JSON.stringify(name)} is not allowed: name it with --allowed-host`);
  }
  if (origin !== undefined && ![`http://${authority}`, `https://${authority}`].includes(origin)) {
    throw new HttpError(403, `a request from the origin ${JSON.stringify(origin)} is not allowed`);
  }
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

export const isSameSecret = (given: string, secret: string): boolean => timingSafeEqual(digest(given), digest(secret));
