// One request and its reply, on a connection of its own, so that a service that hangs holds up nothing else.
import { once } from 'node:events';
import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import tls from 'node:tls';
import { VERSION } from '../../api/version.ts';
import { messageOf } from '../../kube/errors.ts';
import { hostOf, openTunnel, portOf, proxyFor } from '../../kube/proxy.ts';

const MIB = 2 ** 20;
export const LARGEST_REPLY_BYTES = 8 * MIB;
/** What all replies that are arriving may hold together, beyond the first MiB of each. So a small one always fits. */
const SHARED_BYTES = 64 * MIB;
let sharedBytesInUse = 0;

export interface Hop {
  readonly method: string;
  readonly url: URL;
  /** Checked, and named in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly text: string;
}

interface Conditions {
  readonly signal: AbortSignal;
  readonly environment: NodeJS.ProcessEnv;
  readonly insecure: boolean;
}

export async function exchange(hop: Hop, { signal, environment, insecure }: Conditions): Promise<HttpReply> {
  const { method, url } = hop;
  let socket: Socket | undefined;
  try {
    signal.throwIfAborted();
    const proxy = proxyFor(url, undefined, environment);
    // Many proxies open tunnels to port 443 only, and expect plain HTTP to be handed to them whole.
    const relay = url.protocol === 'http:' && proxy?.protocol.startsWith('http') ? proxy : undefined;
    const peer = relay ?? url;
    const plain = proxy && !relay ? await tunnel(proxy, url, signal) : connect(portOf(peer), hostOf(peer));
    const connection = peer.protocol === 'https:' ? secure(plain, hostOf(peer), insecure && !relay) : plain;
    socket = connection;

    const body = hop.body === undefined ? undefined : Buffer.from(hop.body);
    const login = relay?.username ? `${unescape(relay.username)}:${unescape(relay.password)}` : undefined;
    const request = http.request({
      method,
      path: `${relay ? url.origin : ''}${url.pathname}${url.search}`,
      headers: {
        host: url.host,
        'user-agent': `outrider/${VERSION}`,
        ...hop.headers,
        ...(method === 'GET' && !body?.length ? {} : { 'content-length': body?.length ?? 0 }),
        ...(login && { 'proxy-authorization': `Basic ${Buffer.from(login).toString('base64')}` }),
      },
      createConnection: () => connection,
      signal,
    });
    // A failure after the reply has begun is reported by the reply.
    request.on('error', () => undefined).end(body);
    const [reply] = (await once(request, 'response', { signal })) as [IncomingMessage];
    const text = await readCapped(reply);
    // A reply without a length ends when its connection does, also if it was the deadline that closed it.
    signal.throwIfAborted();
    return { status: reply.statusCode ?? 0, headers: reply.headers, text };
  } catch (error) {
    // The path and the query are left out, since they may hold a key.
    throw new Error(`${method} ${url.origin}: ${messageOf(signal.aborted ? signal.reason : error)}`, { cause: error });
  } finally {
    socket?.destroy();
  }
}

function secure(socket: Socket, host: string, insecure: boolean): Socket {
  return tls.connect({ socket, host, servername: isIP(host) === 0 ? host : undefined, rejectUnauthorized: !insecure });
}

function tunnel(proxy: URL, url: URL, signal: AbortSignal): Promise<Socket> {
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', () => reject(new Error('the proxy did not answer')), { once: true });
    openTunnel(proxy, url).then((socket) => (signal.aborted ? socket.destroy() : resolve(socket)), reject);
  });
}

async function readCapped(reply: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  let shared = 0;
  try {
    for await (const chunk of reply as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > LARGEST_REPLY_BYTES) throw new Error(`the reply is larger than ${LARGEST_REPLY_BYTES / MIB} MiB`);
      if (size > MIB) {
        shared += chunk.length;
        sharedBytesInUse += chunk.length;
        if (sharedBytesInUse > SHARED_BYTES) throw new Error('too many replies larger than 1 MiB are arriving at once');
      }
      chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString();
  } finally {
    sharedBytesInUse -= shared;
  }
}
