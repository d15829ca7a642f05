// A service on loopback that answers as told, and one measurement taken against it.
import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http, { type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { NoDataPolicy } from '../../controller/analysis/judge.ts';
import { measure } from '../../controller/analysis/providers/measure.ts';
import type { Measured } from '../../controller/analysis/questions.ts';
import type { Settings } from '../../controller/api/settings.ts';
import type { Measurement, Metric } from '../../controller/api/types.ts';
import { ApiError, type KubeClient } from '../../controller/kube/client-interface.ts';
import { issueCertificate } from '../../controller/server/webhook/certificate.ts';
import { temporaryFolder } from '../../hack/cluster/processes.ts';
import { setAwsEnvironment, setEnvironment } from './environment.ts';

export const NOW = Date.parse('2026-03-04T05:06:07Z');

export interface Seen {
  readonly method: string;
  /** As it was on the wire. */
  readonly target: string;
  readonly path: string;
  readonly query: Record<string, string>;
  readonly form: Record<string, string>;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

export type Responder = (response: ServerResponse, seen: Seen) => unknown;

export interface Mock {
  readonly url: string;
  readonly port: number;
  readonly seen: Seen[];
  readonly server: http.Server;
  /** Its self-signed certificate, if it speaks TLS. */
  readonly cert?: string;
}

const cleanups: (() => unknown)[] = [];

/** Call it in a `describe` whose tests start mocks. */
export function cleanUpAfterEach(): void {
  afterEach(() => cleanups.splice(0).forEach((cleanup) => cleanup()));
}

export function reply(body: unknown, status = 200, headers: Record<string, string> = {}): Responder {
  return (response) => response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
}

/** The last one answers all further requests. */
export function inTurn(...responders: Responder[]): Responder {
  return (response, seen) => (responders.length > 1 ? responders.shift() : responders[0])?.(response, seen);
}

export const endless: Responder = (response) => {
  const more = (error?: Error | null): unknown => error ?? response.write(Buffer.alloc(2 ** 20, ' '), more);
  more();
};

export async function mock(respond: Responder, secure?: 'trusted' | 'untrusted'): Promise<Mock> {
  const seen: Seen[] = [];
  const pair = secure && (await issueCertificate('localhost', Date.now()));
  if (pair && secure === 'trusted') trust(pair.cert);
  const server = pair ? https.createServer(pair) : http.createServer();
  server.on('request', async (request, response) => {
    const { method = '', url: target = '', headers } = request;
    const { pathname: path, searchParams } = new URL(target, 'http://localhost');
    const body = await text(request).catch(() => '');
    const [query, form] = [Object.fromEntries(searchParams), Object.fromEntries(new URLSearchParams(body))];
    const one = { method, target, path, query, form, headers, body };
    seen.push(one);
    respond(response, one);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanups.push(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { url: pair ? `https://localhost:${port}` : `http://127.0.0.1:${port}`, port, seen, server, cert: pair?.cert };
}

function trust(ca: string): void {
  const folder = temporaryFolder('trust');
  writeFileSync(join(folder.path, 'ca.pem'), ca);
  const restore = setEnvironment({ SSL_CERT_FILE: join(folder.path, 'ca.pem'), SSL_CERT_DIR: folder.path });
  cleanups.unshift(restore, () => folder.remove());
}

/** Until the test ends. */
export function useAwsEnvironment(variables: Record<string, string>): void {
  cleanups.unshift(setAwsEnvironment(variables));
}

/** Makes the deadlines of this test pass a thousand times sooner. */
export function hurry(): void {
  const original = globalThis.setTimeout;
  globalThis.setTimeout = ((run: () => void, ms = 0) => original(run, ms / 1000)) as typeof setTimeout;
  cleanups.push(() => (globalThis.setTimeout = original));
}

export interface Taking extends Partial<Metric> {
  /** By `namespace/name`. The controller is in `outrider`, and the run in `shop`. */
  readonly secrets?: Record<string, Record<string, string>>;
  readonly environment?: Record<string, string>;
  readonly noData?: NoDataPolicy;
  readonly settings?: Settings;
  readonly args?: Record<string, string>;
  /** To poll. */
  readonly measurement?: Measurement;
  readonly now?: number;
  readonly kube?: Partial<KubeClient>;
}

export async function take(
  provider: object,
  taking: Taking = {},
): Promise<Measurement & Omit<Measured, 'measurement'>> {
  const {
    secrets = {},
    environment,
    noData = 'evaluate',
    measurement,
    now = NOW,
    kube,
    settings,
    args = {},
    ...fields
  } = taking;
  if (environment?.AWS_ACCESS_KEY_ID) useAwsEnvironment(environment);
  const get = async ({ namespace, name }: { namespace?: string; name: string }): Promise<unknown> => {
    const values = secrets[`${namespace}/${name}`];
    if (values === undefined) throw new ApiError(404, `secrets "${name}" not found`);
    return { data: Object.fromEntries(Object.entries(values).map(([key, value]) => [key, btoa(value)])) };
  };
  const run = {
    metadata: { name: 'run', namespace: 'shop', uid: '0b7e1c52-6c0e-4f0a-9d55-3f1d2a8c7e90' },
    spec: {
      metrics: [{ name: 'check', provider, ...fields }],
      args: Object.entries(args).map(([name, value]) => ({ name, value })),
    },
    status: { phase: 'Running', startedAt: '2026-03-04T04:00:00Z' },
  };
  const answer = await measure(
    { run, metricIndex: 0, sequence: 1, noData, settings, measurement },
    {
      now: () => now,
      signal: new AbortController().signal,
      kube: () => ({ get, ...kube }) as KubeClient,
      controllerNamespace: 'outrider',
      environment: { AWS_EC2_METADATA_DISABLED: 'true', ...environment },
      checkJob: async () => [],
    },
  );
  if (answer.kind !== 'measured') throw new Error(answer.message);
  return { ...answer, ...answer.measurement };
}

/** Signature Version 4 as a server checks it, written apart from the library that signs. Gives the credential scope. */
export function verifiedScope({ method, path, query, headers, body }: Seen, secretKey: string): string {
  const pattern = /^AWS4-HMAC-SHA256 Credential=(\w+)\/(\S+), SignedHeaders=(\S+), Signature=(\w+)$/;
  const [, keyId, scope = '', names = '', signature] = pattern.exec(headers.authorization ?? '') ?? [];
  const sha256 = (data: string): string => createHash('sha256').update(data).digest('hex');
  const encode = (data: string): string =>
    encodeURIComponent(data).replace(/[!'()*]/g, (it) => `%${it.charCodeAt(0).toString(16).toUpperCase()}`);
  const terms = Object.keys(query)
    .sort()
    .map((name) => `${encode(name)}=${encode(query[name] ?? '')}`);
  const lines = names.split(';').map((name) => `${name}:${headers[name]}\n`);
  const canonical = [method, path, terms.join('&'), lines.join(''), names, sha256(body)].join('\n');
  const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha256(canonical)].join('\n');
  const hmac = (key: Buffer, data: string): Buffer => createHmac('sha256', key).update(data).digest();
  const expected = [...scope.split('/'), toSign].reduce(hmac, Buffer.from(`AWS4${secretKey}`)).toString('hex');
  return signature === expected ? `${keyId}/${scope}` : 'a wrong signature';
}
