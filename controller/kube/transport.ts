// One HTTP exchange with the API server, over connections that are kept open.
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { isIP, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import tls from 'node:tls';
import type { Clock } from './clock.ts';
import type { Connection } from './connection.ts';
import { type Credential, Credentials } from './credentials.ts';
import { hostOf, openTunnel, portOf, proxyFor } from './proxy.ts';
import { trustedAuthorities } from './trust.ts';

export interface Exchange {
  readonly method: string;
  /** With its query. */
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  /** For the whole exchange, to the last byte of the reply. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
  /** Runs once the connection is ready and before the first byte is sent. If it throws, nothing is sent. */
  readonly beforeSend?: () => void;
}

/** Below the idle limit of common load balancers, so that we do not write to a connection they have dropped. */
const IDLE_CONNECTION_MS = 25_000;

export class Transport {
  private readonly credentials: Credentials;
  private readonly proxy?: URL;
  private readonly open = new Set<ClientRequest>();
  private pool?: { readonly agent: http.Agent; readonly identity: string; credential: Credential };
  private closed = false;

  constructor(
    private readonly connection: Connection,
    private readonly clock: Clock,
  ) {
    this.credentials = new Credentials(connection, clock);
    this.proxy = proxyFor(connection.server, connection.cluster['proxy-url'], process.env);
  }

  /** Resolves with the reply's head. The caller must read its body. A 401 is tried once more with fresh credentials. */
  async send(exchange: Exchange): Promise<IncomingMessage> {
    const credential = await this.credentials.get();
    const reply = await this.sendAs(credential, exchange);
    if (reply.statusCode !== 401) return reply;
    reply.resume();
    this.credentials.refused(credential);
    return this.sendAs(await this.credentials.get(), exchange);
  }

  /** For a WebSocket library, which sends the request itself. */
  async upgradeOptions(): Promise<Pick<http.RequestOptions, 'agent' | 'headers'>> {
    const credential = await this.credentials.get();
    return { agent: this.agentFor(credential), headers: credential.headers };
  }

  close(): void {
    this.closed = true;
    for (const request of this.open) request.destroy(new Error('the client was closed'));
    this.pool?.agent.destroy();
  }

  private sendAs(credential: Credential, exchange: Exchange): Promise<IncomingMessage> {
    const { server } = this.connection;
    const { method, body, signal, timeoutMs, beforeSend } = exchange;
    return new Promise((resolve, reject) => {
      if (this.closed) throw new Error('the client was closed');
      const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) };
      const request = (server.protocol === 'https:' ? https : http).request({
        agent: this.agentFor(credential),
        host: hostOf(server),
        port: portOf(server),
        path: server.pathname.replace(/\/$/, '') + exchange.path,
        method,
        headers: { ...credential.headers, ...exchange.headers, ...length },
        signal,
      });
      let reply: IncomingMessage | undefined;
      const cancelDeadline = this.clock.after(timeoutMs, () => {
        const error = new Error(`no reply within ${timeoutMs / 1000}s`);
        (reply ?? request).destroy(error);
        reject(error);
      });
      const start = (): void => {
        try {
          beforeSend?.();
          request.end(body);
        } catch (error) {
          request.destroy(error as Error);
        }
      };
      this.open.add(request);
      request.on('error', reject);
      request.on('response', (head) => resolve((reply = head)));
      request.on('close', () => {
        cancelDeadline();
        this.open.delete(request);
      });
      request.on('socket', (socket) => {
        if (request.reusedSocket) start();
        else if (socket instanceof tls.TLSSocket) socket.once('secureConnect', start);
        else if (socket.connecting) socket.once('connect', start);
        else start();
      });
    });
  }

  /** A new certificate needs new connections. Those of the old pool close when they fall idle. */
  private agentFor(credential: Credential): http.Agent {
    if (this.pool?.credential === credential) return this.pool.agent;
    const identity = `${credential.ca?.toString()}${credential.cert?.toString()}`;
    const agent = this.pool?.identity === identity ? this.pool.agent : this.createAgent(credential);
    this.pool = { agent, identity, credential };
    return agent;
  }

  private createAgent({ ca, cert, key }: Credential): http.Agent {
    const { server, cluster } = this.connection;
    const name = cluster['tls-server-name'] || hostOf(server);
    const verifies = cluster['insecure-skip-tls-verify'] !== true;
    const secure = server.protocol === 'https:' && {
      // One context for the pool: the agent would otherwise put the certificates' text in its key for each request.
      secureContext: tls.createSecureContext({ ca: ca ?? (verifies ? trustedAuthorities() : []), cert, key }),
      rejectUnauthorized: verifies,
      servername: isIP(name) === 0 ? name : '',
      checkServerIdentity: (_: string, certificate: tls.PeerCertificate) => tls.checkServerIdentity(name, certificate),
    };
    const pooling = { keepAlive: true, timeout: IDLE_CONNECTION_MS };
    const agent = secure ? new https.Agent({ ...pooling, ...secure }) : new http.Agent(pooling);
    const { proxy } = this;
    if (proxy === undefined) return agent;

    const wrap = (socket: Socket): Duplex => (secure ? tls.connect({ ...secure, socket }) : socket);
    return Object.assign(agent, {
      createConnection(_: unknown, done: (error: unknown, socket?: Duplex) => void): undefined {
        openTunnel(proxy, server).then((socket) => done(null, wrap(socket)), done);
      },
    });
  }
}
