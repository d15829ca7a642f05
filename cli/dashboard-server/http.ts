import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { isJsonObject, type JsonObject } from '../../controller/api/json.ts';

const LARGEST_BODY = 16_384;

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export interface Exchange {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** Aborted when the response ends or its reader goes away. */
  readonly signal: AbortSignal;
}

export function sendJson(response: ServerResponse, body: unknown, status = 200): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

export async function readJson(request: IncomingMessage): Promise<JsonObject> {
  let text = '';
  for await (const chunk of request.setEncoding('utf8').iterator({ destroyOnReturn: false })) {
    text += String(chunk);
    if (text.length > LARGEST_BODY) throw new HttpError(413, `the body is larger than ${LARGEST_BODY} bytes`);
  }
  try {
    const body: unknown = JSON.parse(text || '{}');
    if (isJsonObject(body)) return body;
  } catch {
    // Invalid JSON is refused below, like any other body that is not an object.
  }
  throw new HttpError(400, 'the body is not a JSON object');
}

/** One JSON value a line, or server-sent events if asked. It resolves once the reader has caught up. */
export async function sendLine({ request, response, signal }: Exchange, message: unknown): Promise<void> {
  if (signal.aborted || response.writableEnded) return;
  const asEvents = request.headers.accept === 'text/event-stream';
  if (!response.headersSent) {
    // The second header keeps nginx from holding lines back.
    response.writeHead(200, {
      'content-type': asEvents ? 'text/event-stream' : 'application/json',
      'x-accel-buffering': 'no',
    });
  }
  const json = JSON.stringify(message);
  if (!response.write(asEvents ? `data: ${json}\n\n` : `${json}\n`))
    await once(response, 'drain', { signal }).catch(() => undefined);
}
