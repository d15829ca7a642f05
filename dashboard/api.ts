// Requests to the dashboard's server.
import type { ActionRequest } from '../cli/dashboard-server/protocol.ts';
import type { OperationResult } from '../cli/operations/operation.ts';

export const ROOT = document.documentElement.dataset.root ?? '';
const TOKEN_KEY = `outrider-token${ROOT}`;

export class Unauthorized extends Error {}

export const keepToken = (token: string): void => localStorage.setItem(TOKEN_KEY, token);

/** Moves the token out of the address, so that a copied link does not carry it. */
export function takeTokenFromAddress(): void {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (token === undefined) return;
  keepToken(token);
  history.replaceState(null, '', location.pathname + location.search);
}

export async function request(path: string, init: RequestInit): Promise<Response> {
  const token = localStorage.getItem(TOKEN_KEY) ?? '';
  if (!/^[!-~]+$/.test(token)) throw new Unauthorized('The token is missing.');
  const response = await fetch(`${ROOT}/api/page/${path}`, { ...init, headers: { authorization: `Bearer ${token}` } });
  if (response.ok) return response;
  const { message } = (await response.json().catch(() => ({}))) as { message?: string };
  throw new (response.status === 401 ? Unauthorized : Error)(message ?? `The server answered ${response.status}.`);
}

export async function sendAction(key: string, action: ActionRequest): Promise<OperationResult> {
  const response = await request(`rollouts/${key}`, { method: 'POST', body: JSON.stringify(action) });
  return (await response.json()) as OperationResult;
}
