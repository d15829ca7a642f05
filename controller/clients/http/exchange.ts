// One request and its reply, on a connection of its own, so that a service that hangs holds up nothing else.
import { once } from 'node:events';
import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import tls, { type SecureContext } from 'node:tls';
import { VERSION } from '../../api/version.ts';
import { messageOf } from '../../kube/errors.ts';
import { hostOf, openTunnel, portOf, proxyFor, proxyLogin } from '../../kube/proxy.ts';
import { trustedContext } from '../../kube/trust.ts';

const MIB = 2 ** 20;
export const LARGEST_REPLY_BYTES = 8 * MIB;
/** A memory budget for all replies in flight. The first MiB of each is not counted, so a small reply always fits. */
const SHARED_BYTES = 64 * MIB;
let sharedBytesInUse = 0;

/** One request of a chain of redirects. */
export interface Hop {
  readonly method: string;
  readonly url: URL;
  /** Already validated, with names in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly text: string;
}

export interface TlsOptions {
  /** Accepts any certificate. */
  readonly insecure?: boolean;
  /** The authorities to trust in place of the system's. */
  readonly trust?: SecureContext;
}

export interface ReplyOptions extends TlsOptions {
  /** Takes the body of a 200, of any size, in place of `text`. */
  readonly save?: (body: IncomingMessage) => Promise<void>;
}

interface ExchangeOptions extends ReplyOptions {
  readonly signal: AbortSignal;
  readonly environment: NodeJS.ProcessEnv;
}

export async function exchange(
  hop: Hop,
  { signal, environment, save, ...tlsOptions }: ExchangeOptions,
): Promise<HttpReply> {
  const { method, url } = hop;
  let socket: Socket | undefined;
  try {
    signal.throwIfAborted();
    const proxy = proxyFor(url, undefined, environment);
    // Many proxies open tunnels to port 443 only, and expect plain HTTP to be handed to them whole.
    const relay = url.protocol === 'http:' && proxy?.protocol.startsWith('http') ? proxy : undefined;
    const peer = relay ?? url;
    const plain = proxy && !relay ? await openTunnel(proxy, url, signal) : connect(portOf(peer), hostOf(peer));
    const connection = peer.protocol === 'https:' ? secure(plain, hostOf(peer), relay ? {} : tlsOptions) : plain;
    socket = connection;

    const body = hop.body === undefined ? undefined : Buffer.from(hop.body);
    const request = http.request({
      method,
      path: `${relay ? url.origin : ''}${url.pathname}${url.search}`,
      headers: {
        host: url.host,
        'user-agent': `outrider/${VERSION}`,
        ...hop.headers,
        ...(method === 'GET' && !body?.length ? {} : { 'content-length': body?.length ?? 0 }),
        ...(relay && proxyLogin(relay)),
      },
      createConnection: () => connection,
      signal,
    });
    // A failure after the reply has begun is reported by the reply.
    request.on('error', () => undefined).end(body);
    const [reply] = (await once(request, 'response', { signal })) as [IncomingMessage];
    const text = save && reply.statusCode === 200 ? await save(reply).then(() => '') : await readCapped(reply);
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

function secure(socket: Socket, host: string, { insecure = false, trust }: TlsOptions): Socket {
  return tls.connect({
    socket,
    host,
    servername: isIP(host) === 0 ? host : undefined,
    rejectUnauthorized: !insecure,
    secureContext: trust ?? trustedContext(),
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
