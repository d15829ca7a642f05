// The HTTPS end of the webhook.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { finished } from 'node:stream/promises';
import type { AdmissionRequest, AdmissionResponse } from '../../admission/admission.ts';
import { isJsonObject } from '../../api/json.ts';
import { shapeOf } from '../../clients/http/replies.ts';
import { messageOf } from '../../kube/errors.ts';
import { Slots } from '../../kube/slots.ts';
import type { KeyPair } from './certificate.ts';

export const WEBHOOK_PATH = '/validate';
/** The API server takes objects of up to 3 MiB, and an update carries two. */
const MAX_BODY_BYTES = 7 * 2 ** 20;
const MAX_BODY_VALUES = 300_000;
const SMALL_BODY_BYTES = 64 * 1024;
const MAX_CONNECTIONS = 1000;
const REQUEST_TIMEOUT_MS = 10_000;
/** Longer than the 90 s after which the API server closes an idle connection, so that we never close one under it. */
const KEEP_ALIVE_MS = 120_000;
const CLOSE_GRACE_MS = 3000;

type Review = (request: AdmissionRequest) => Promise<AdmissionResponse>;

/** Until it is given a certificate, every handshake fails, which the API server ignores. */
export class WebhookServer {
  private readonly server: Server;
  private readonly largeBodies = new Slots({ total: 4 });
  private closing = false;

  constructor(
    private readonly review: Review,
    private readonly warn: (message: string) => void,
    /** Waits for the thread, before a body is parsed. */
    private readonly turn: (size: 'large' | 'small') => Promise<void> = () => Promise.resolve(),
  ) {
    const timeouts = { requestTimeout: REQUEST_TIMEOUT_MS, keepAliveTimeout: KEEP_ALIVE_MS };
    this.server = createServer({ ...timeouts, handshakeTimeout: REQUEST_TIMEOUT_MS }, (request, response) => {
      this.handle(request, response).catch(() => response.destroy());
    });
    this.server.maxConnections = MAX_CONNECTIONS;
  }

  /** Returns the port. */
  async listen(port: number, host?: string): Promise<number> {
    await once(this.server.listen(port, host), 'listening');
    this.server.on('error', (error) => this.warn(`The webhook could not take a connection: ${error.message}`));
    return (this.server.address() as AddressInfo).port;
  }

  /** Returns when the certificate expires. Open connections keep the one that they have. */
  use(pair: KeyPair): string {
    const certificate = new X509Certificate(pair.cert);
    if (!certificate.checkPrivateKey(createPrivateKey(pair.key))) {
      throw new Error('the key does not belong to the certificate');
    }
    this.server.setSecureContext(pair);
    return new Date(certificate.validTo).toISOString();
  }

  async close(): Promise<void> {
    this.closing = true;
    const closed = new Promise((resolve) => this.server.close(resolve));
    const timer = setTimeout(() => this.server.closeAllConnections(), CLOSE_GRACE_MS);
    await closed;
    clearTimeout(timer);
  }

  /** Kept until the request has been answered, or its sender has gone. */
  private async roomForLargeBody(response: ServerResponse): Promise<void> {
    const gone = new AbortController();
    const closed = finished(response).catch(() => gone.abort());
    const giveBack = await this.largeBodies.take('', gone.signal);
    void closed.then(giveBack);
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const reply = (code: number, body: object): void => {
      const last = this.closing || code !== 200;
      response.writeHead(code, { 'content-type': 'application/json', ...(last && { connection: 'close' }) });
      response.end(JSON.stringify(body));
    };
    if (request.url?.split('?')[0] !== WEBHOOK_PATH) return reply(404, { message: `only ${WEBHOOK_PATH} is served` });
    if (request.method !== 'POST') return reply(405, { message: 'POST an AdmissionReview' });

    const body = await readBody(request, () => this.roomForLargeBody(response));
    if (body === undefined) return reply(413, { message: `the body is larger than ${MAX_BODY_BYTES} bytes` });
    await this.turn(body.length > SMALL_BODY_BYTES ? 'large' : 'small');
    if (shapeOf(body).values > MAX_BODY_VALUES)
      return reply(413, { message: `the body has more than ${MAX_BODY_VALUES} values` });
    const admission = parseReview(body);
    if (admission === undefined) return reply(400, { message: 'the body is not an AdmissionReview with a request' });

    const verdict = await this.review(admission).catch((error: unknown): AdmissionResponse => {
      // A bug in the webhook must not block an apply. The controller validates the object again anyway.
      this.warn(`The webhook could not check an object: ${messageOf(error)}`);
      return { uid: admission.uid, allowed: true, warnings: ['Outrider could not check this object; see its log'] };
    });
    reply(200, { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: verdict });
  }
}

/** Undefined if it is too large. The excess is read and dropped, so that the sender gets to see the answer. */
async function readBody(request: IncomingMessage, onLarge: () => Promise<void>): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    if (size <= SMALL_BODY_BYTES && size + chunk.length > SMALL_BODY_BYTES) await onLarge();
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  return size > MAX_BODY_BYTES ? undefined : Buffer.concat(chunks).toString();
}

function parseReview(body: string): AdmissionRequest | undefined {
  try {
    const { request } = JSON.parse(body) as { request?: unknown };
    return isJsonObject(request) && typeof request.uid === 'string'
      ? (request as unknown as AdmissionRequest)
      : undefined;
  } catch {
    return undefined;
  }
}
