// Sends the SDK's requests to STS and SSO with our HTTP client, for its deadline, size limit, proxies and authorities.
import type { HttpRequest, HttpResponse } from '@smithy/core/protocols';
import type { Caller, Send } from '../http/client.ts';

interface RequestHandler {
  readonly handle: (request: HttpRequest) => Promise<{ response: HttpResponse }>;
}

export function requestHandlerOf(send: Send, { conceal }: Caller): RequestHandler {
  return {
    async handle({ method, protocol, hostname, port, path, query, headers, body }) {
      const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ''}${path}`);
      for (const [name, value] of Object.entries(query)) url.searchParams.set(name, String(value));
      const ssoToken = headers['x-amz-sso_bearer_token'];
      if (ssoToken) conceal?.(ssoToken);
      const text = body == null ? undefined : Buffer.from(body as string | Uint8Array).toString();
      const reply = await send({ method, url, headers, body: text });
      const replyHeaders = Object.fromEntries(Object.entries(reply.headers).map(([name, it]) => [name, String(it)]));
      return { response: { statusCode: reply.status, headers: replyHeaders, body: Buffer.from(reply.text) } };
    },
  };
}
