// Requests to the dashboard's server, and the token that goes with them.
import type { Login } from '../cli/dashboard-server/login.ts';

export const ROOT = document.documentElement.dataset.root ?? '';
export const LOGIN = document.documentElement.dataset.login as Login['kind'];

const TOKEN_KEY = `outrider-token${ROOT}`;
/** A Kubernetes token opens more than this page, so it is forgotten with the tab. */
const storage = LOGIN === 'shared' ? localStorage : sessionStorage;

/** Without a message if no token has been entered. */
export class Unauthorized extends Error {}

/** The server answered, and said no. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The page loads again, so that nothing stays of what another login saw. */
export function switchToken(token: string): void {
  storage.setItem(TOKEN_KEY, token);
  location.reload();
}

/** Moves the token out of the address, so that a copied link does not carry it. True if there was one. */
export function takeTokenFromAddress(): boolean {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (token === undefined) return false;
  if (LOGIN === 'shared') storage.setItem(TOKEN_KEY, token);
  history.replaceState(null, '', location.pathname + location.search);
  return true;
}

export async function request(
  path: string,
  init: RequestInit = {},
  token = storage.getItem(TOKEN_KEY) ?? '',
): Promise<Response> {
  if (LOGIN !== 'proxy' && !/^[!-~]+$/.test(token)) throw new Unauthorized();
  const headers = LOGIN === 'proxy' ? undefined : { authorization: `Bearer ${token}` };
  const response = await fetch(`${ROOT}/api/page/${path}`, { ...init, headers, redirect: 'manual' });
  if (response.ok) return response;
  // A proxy sends an ended session to its login page.
  if (response.type === 'opaqueredirect') throw new Unauthorized('your session with the proxy has ended');
  const body = (await response.json().catch(() => ({}))) as { message?: string };
  const { message = `the server answered ${response.status}` } = body;
  throw response.status === 401 ? new Unauthorized(message) : new Refused(response.status, message);
}

export async function requestJson<Body>(path: string, init?: RequestInit): Promise<Body> {
  return (await (await request(path, init)).json()) as Body;
}
