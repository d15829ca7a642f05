import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Logger } from '../engine/log.ts';
import { messageOf } from '../kube/errors.ts';

export type Routes = Readonly<Record<string, (response: ServerResponse) => unknown>>;

export function answer(response: ServerResponse, code: number, text: string): void {
  response.writeHead(code, { 'content-type': 'text/plain; charset=utf-8' }).end(text);
}

/** Serves read-only paths. `flag` names the port in an error. */
export async function serve(
  flag: string,
  port: number,
  host: string | undefined,
  routes: Routes,
  log: Logger,
): Promise<Server> {
  const paths = new Map(Object.entries(routes));
  const server = createServer((request, response) => {
    const route = paths.get(request.url?.split('?')[0] ?? '');
    if (route === undefined) return answer(response, 404, `not found; try ${[...paths.keys()].join(' or ')}\n`);
    (async () => await route(response))().catch((error: unknown) => {
      log.error(`Cannot serve ${request.url}: ${messageOf(error)}`);
      response.destroy();
    });
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new Error(`cannot listen on ${flag} ${port}: ${messageOf(error)}`, { cause: error });
  }
  log.info({ port: (server.address() as AddressInfo).port }, `Serving ${[...paths.keys()].join(' and ')}`);
  return server;
}
