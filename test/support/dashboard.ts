import { get, type OutgoingHttpHeaders } from 'node:http';
import type { TestNamespace } from './namespace.ts';

/** The built dashboard, on a free port until the test ends. */
export async function startDashboard(ns: TestNamespace, args: string[] = [], env: NodeJS.ProcessEnv = {}) {
  const command = ns.start(['outrider', 'dashboard', '--port=0', ...args], { env });
  const [, address = ''] = await command.waitForOutput(/(http:\S+)\n/);
  const url = new URL(address);
  const token = env.OUTRIDER_DASHBOARD_TOKEN ?? url.hash.replace('#token=', '');
  const base = url.origin + url.pathname;
  const authorization = `Bearer ${token}`;
  return {
    command,
    address,
    base,
    token,
    port: url.port,
    /** With the token. */
    call: (method: string, path: string, body?: unknown, headers: object = {}) =>
      fetch(base + path, { method, headers: { authorization, ...headers }, body: JSON.stringify(body) }),
    /** With exactly these headers, which fetch() does not allow for Host. */
    statusOf: (path: string, headers: OutgoingHttpHeaders, localAddress?: string) =>
      new Promise((resolve, reject) => {
        get(new URL(path, base), { headers, localAddress }, (response) => resolve(response.destroy().statusCode)).on(
          'error',
          reject,
        );
      }),
  };
}
