// Stands between a controller and a local API server, on loopback, and makes things go wrong on request.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request as send, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import type { KubeObject } from '../../controller/api/objects.ts';
import type { RawRequest } from '../../controller/kube/client-interface.ts';
import { type RequestSummary, summarize } from '../../controller/kube/paths.ts';
import type { ClusterAccess } from '../../hack/cluster/access.ts';

export interface Passing extends RequestSummary {
  /** Neither a read, a dry run, an event nor a Lease. */
  readonly isWrite: boolean;
  readonly authorization?: string;
  readonly query: Readonly<Record<string, string | undefined>>;
  readonly at: number;
}

export interface Fault {
  /** Awaited before the request goes on. */
  readonly before?: () => unknown;
  /** Answers with this code, and the server never sees the request. */
  readonly refuse?: number;
  /** Sent with the refusal, in seconds. */
  readonly retryAfter?: number;
  /** The connection is cut: before the server sees the request, or in place of its reply. */
  readonly lose?: 'request' | 'reply';
  /** Awaited once the server has answered, before the client hears of it. */
  readonly after?: () => unknown;
  /** The connection is cut at once, and the server gets the request all the same when `deliverLate` is called. */
  readonly late?: boolean;
}

type Forward = () => Promise<IncomingMessage>;

interface Watch {
  readonly resource: string;
  readonly response: ServerResponse;
  stalled: boolean;
}

const GONE = `${JSON.stringify({
  type: 'ERROR',
  object: { kind: 'Status', code: 410, reason: 'Expired', message: 'too old resource version' },
})}\n`;

export class FaultProxy {
  readonly requests: Passing[] = [];
  /** How many faults have struck, so that a test can tell that it tested something. */
  struck = 0;
  /** The resource of each event that was lost, or that a stalled watch kept back. */
  readonly swallowed: string[] = [];
  /** The most requests that have awaited their reply at once, without watches. */
  mostInFlight = 0;
  fault: (request: Passing) => Fault | false | undefined = () => undefined;
  /** True swallows the event. */
  losesEvent: (resource: string, object: KubeObject) => boolean = () => false;
  private inFlight = 0;
  private readonly watches = new Set<Watch>();
  /** Resources that cannot be watched until they are listed again. */
  private readonly expired = new Set<string>();
  private readonly late: Forward[] = [];
  private readonly server: Server;
  private readonly agent: Agent;

  private constructor(private readonly cluster: ClusterAccess) {
    const cert = readFileSync(cluster.caFile);
    this.agent = new Agent({ keepAlive: true, ca: cert });
    this.server = createServer(
      { cert, key: readFileSync(cluster.caFile.replace(/crt$/, 'key')) },
      (request, response) => {
        this.pass(request, response).catch(() => response.destroy());
      },
    );
    // An idle connection that closes just as it is used again would be a fault that no test asked for.
    this.server.keepAliveTimeout = 0;
  }

  static async start(cluster: ClusterAccess): Promise<FaultProxy> {
    const proxy = new FaultProxy(cluster);
    await once(proxy.server.listen(0, '127.0.0.1'), 'listening');
    return proxy;
  }

  get url(): string {
    return `https://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  cutWatches(): void {
    this.strike((watch) => watch.response.destroy());
  }

  /** Those that are open stay open, and say nothing more. */
  stallWatches(resource?: string): void {
    this.strike((watch) => (watch.stalled ||= watch.resource === (resource ?? watch.resource)));
  }

  expireWatches(): void {
    this.strike((watch) => {
      watch.stalled = true;
      this.expired.add(watch.resource);
      watch.response.end(GONE);
    });
  }

  /** Newest first, so that each meets a state that its sender never saw. Returns the codes of the replies. */
  async deliverLate(): Promise<number[]> {
    const codes: number[] = [];
    for (const deliver of this.late.splice(0).reverse()) codes.push((await deliver()).resume().statusCode ?? 0);
    return codes;
  }

  close(): void {
    this.server.close().closeAllConnections();
    this.agent.destroy();
  }

  private strike(act: (watch: Watch) => unknown): void {
    this.struck += this.watches.size;
    for (const watch of this.watches) act(watch);
    this.watches.forEach((watch) => watch.response.writableEnded && this.watches.delete(watch));
  }

  private async pass(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url ?? '', this.cluster.server);
    const query = Object.fromEntries(url.searchParams);
    const summary = summarize({ method: request.method as RawRequest['method'], path: url.pathname, query });
    const isWrite = request.method !== 'GET' && !query.dryRun && !['events', 'leases'].includes(summary.resource);
    const passing = { ...summary, isWrite, query, authorization: request.headers.authorization, at: performance.now() };
    const body = await buffer(request);
    this.requests.push(passing);
    if (summary.verb === 'list') this.expired.delete(summary.resource);
    if (summary.verb === 'watch' && this.expired.has(summary.resource)) return void response.end(GONE);

    const forward: Forward = async () => {
      const upstream = send(url, { method: request.method, headers: request.headers, agent: this.agent }).end(body);
      upstream.on('error', () => response.destroy());
      return ((await once(upstream, 'response')) as [IncomingMessage])[0];
    };
    if (summary.verb === 'watch') return this.answer(passing, forward, response);
    this.mostInFlight = Math.max(this.mostInFlight, ++this.inFlight);
    await this.answer(passing, forward, response).finally(() => this.inFlight--);
  }

  private async answer(passing: Passing, forward: Forward, response: ServerResponse): Promise<void> {
    const fault = this.fault(passing) || undefined;
    if (fault) this.struck++;
    await fault?.before?.();
    if (fault?.late) this.late.push(forward);
    if (fault?.late || fault?.lose === 'request') return void response.destroy();
    if (fault?.refuse) {
      const headers = {
        'content-type': 'application/json',
        ...(fault.retryAfter && { 'retry-after': fault.retryAfter }),
      };
      return void response
        .writeHead(fault.refuse, headers)
        .end(JSON.stringify({ code: fault.refuse, message: `fault ${this.struck} of the test` }));
    }
    const reply = await forward();
    if (passing.verb === 'watch' && reply.statusCode === 200)
      return this.relay({ resource: passing.resource, response, stalled: false }, reply);

    const answer = await buffer(reply);
    await fault?.after?.();
    if (fault?.lose === 'reply') response.destroy();
    else response.writeHead(reply.statusCode ?? 502, reply.headers).end(answer);
  }

  private async relay(watch: Watch, reply: IncomingMessage): Promise<void> {
    const { response, resource } = watch;
    if (response.destroyed) return void reply.destroy();
    this.watches.add(watch);
    response.on('close', () => {
      this.watches.delete(watch);
      // What a stalled watch keeps back counts even if its client has given up by then.
      if (!watch.stalled) reply.destroy();
    });
    response.writeHead(200, reply.headers).flushHeaders();
    for await (const line of createInterface({ input: reply })) {
      const { type, object } = JSON.parse(line);
      const isChange = type !== 'BOOKMARK' && type !== 'ERROR';
      if (!watch.stalled && !(isChange && this.losesEvent(resource, object))) response.write(`${line}\n`);
      else if (isChange) this.swallowed.push(resource);
    }
    if (!watch.stalled) response.end();
  }
}
