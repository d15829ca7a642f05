import { createServer, type Server } from 'node:http';
import { ApiError } from '../../controller/kube/client-interface.ts';
import { messageOf } from '../../controller/kube/errors.ts';
import { Refusal } from '../operations/operation.ts';
import { actForPage } from './act.ts';
import { ARGO_ROUTES } from './argo-routes.ts';
import { assetAt } from './assets.ts';
import type { Context, Route, Viewer } from './context.ts';
import { checkSite, SECURITY_HEADERS } from './guard.ts';
import { HttpError, sendJson, sendLine, type Exchange } from './http.ts';
import { logTail } from './log.ts';
import { streamDetail, streamRows } from './streams.ts';
import { withViewer } from './viewer.ts';

const ROUTES: readonly Route[] = [
  ['GET', 'api/page/user', ({ user }) => ({ user })],
  ['GET', 'api/page/rollouts', streamRows],
  ['GET', 'api/page/rollouts/:namespace/:name', streamDetail],
  ['GET', 'api/page/rollouts/:namespace/:name/log', logTail],
  ['POST', 'api/page/rollouts/:namespace/:name', actForPage],
  ...ARGO_ROUTES,
];

/** Errors carry a gRPC code, as those of Argo Rollouts do. 2 is "unknown". */
const GRPC_CODES: Readonly<Record<number, number>> = { 400: 3, 401: 16, 403: 7, 404: 5, 409: 9 };

function match(pattern: string, segments: readonly string[]): Record<string, string> | undefined {
  const parts = pattern.split('/');
  if (parts.length !== segments.length) return undefined;
  if (!parts.every((part, index) => part.startsWith(':') || part === segments[index])) return undefined;
  return Object.fromEntries(parts.map((part, index) => [part.slice(1), decodeURIComponent(segments[index] ?? '')]));
}

function objectName(text: string | undefined): string {
  if (text === undefined || /^[a-z0-9][a-z0-9.-]{0,252}$/.test(text)) return text ?? '';
  throw new HttpError(400, `${JSON.stringify(text)} is not a Kubernetes name`);
}

async function serveApi(context: Context, viewer: Viewer, exchange: Exchange, path: string): Promise<void> {
  const { request, response } = exchange;
  const { namespace, readOnly, log } = context;
  if (readOnly && request.method !== 'GET') throw new HttpError(403, 'this dashboard is read-only');
  for (const [method, pattern, handler] of ROUTES) {
    const params = method === request.method ? match(pattern, path.split('/')) : undefined;
    if (params === undefined) continue;
    const named = { namespace: objectName(params.namespace), name: objectName(params.name) };
    const body = await handler({ namespace, readOnly, log, ...viewer, ...exchange, params, named });
    return body === undefined ? void response.end() : sendJson(response, body);
  }
  throw new HttpError(404, `there is no route ${request.method} ${path}`);
}

async function serve(context: Context, exchange: Exchange): Promise<void> {
  const { request, response } = exchange;
  const { root, hosts } = context;
  const [path = ''] = (request.url ?? '').split('?');
  // Answered before the Host check, because a kubelet's probe sends the pod's IP address as its host.
  if (path === '/healthz') return sendJson(response, { status: 'ok' });
  checkSite(request.headers, hosts);
  if (root !== '' && (path === '/' || path === root))
    return void response.writeHead(302, { location: `${root}/` }).end();
  if (!path.startsWith(`${root}/`)) throw new HttpError(404, `there is no such page; the dashboard is at ${root}/`);

  const within = path.slice(root.length + 1);
  if (within.startsWith('api/'))
    return withViewer(context, request, (viewer) => serveApi(context, viewer, exchange, within));
  const [type, body] = assetAt(context, within);
  response.writeHead(200, { 'content-type': `${type}; charset=utf-8` }).end(body);
}

function statusOf(error: unknown): number {
  if (error instanceof HttpError) return error.status;
  if (error instanceof Refusal) return 409;
  if (error instanceof URIError) return 400;
  // A 401 of the cluster that gets this far is about the dashboard's credentials, not the caller's token.
  return error instanceof ApiError && error.code !== 401 ? error.code : 502;
}

export function dashboardServer(context: Context): Server {
  return createServer((request, response) => {
    const closed = new AbortController();
    response.on('close', () => closed.abort());
    for (const [name, value] of Object.entries(SECURITY_HEADERS)) response.setHeader(name, value);
    const exchange = { request, response, signal: closed.signal };
    serve(context, exchange).catch(async (error: unknown) => {
      const status = statusOf(error);
      const body = { code: GRPC_CODES[status] ?? 2, message: messageOf(error) };
      if (!response.headersSent) return sendJson(response.setHeader('connection', 'close'), body, status);
      await sendLine(exchange, { error: body });
      response.end();
    });
  });
}
