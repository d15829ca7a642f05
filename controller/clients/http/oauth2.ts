// The client-credentials grant of RFC 6749.
import { escape } from 'node:querystring';
import type { OAuth2Config } from '../../api/types.ts';
import { basicCredentials, type HttpHeaders, type Send } from './client.ts';
import { dig, excerpt, isSuccess, tryJson } from './replies.ts';
import { parseAddress, postForm } from './requests.ts';

/** No header unless `tokenUrl` is set. */
export async function oauth2Headers(
  { tokenUrl, clientId, clientSecret, scopes = [] }: OAuth2Config = {},
  send: Send,
  conceal: (secret: string) => void,
): Promise<HttpHeaders> {
  if (!tokenUrl) return {};
  if (!clientId || !clientSecret) throw new Error('missing mandatory parameter in metric for OAuth2 setup');
  conceal(clientSecret);
  const url = parseAddress(tokenUrl, 'oauth2.tokenUrl');
  const grant = { grant_type: 'client_credentials', ...(scopes.length > 0 && { scope: scopes.join(' ') }) };
  const authorization = basicCredentials(escape(clientId), escape(clientSecret));
  let reply = await send(postForm(url, grant, { authorization }));
  // Every server must take Basic credentials, and some take only form fields.
  if ([400, 401, 403].includes(reply.status)) {
    reply = await send(postForm(url, { ...grant, client_id: clientId, client_secret: clientSecret }));
  }
  if (!isSuccess(reply)) throw new Error(`oauth2: cannot fetch token: ${reply.status} ${excerpt(reply.text)}`);
  const token = dig(tryJson(reply.text), 'access_token') ?? new URLSearchParams(reply.text).get('access_token');
  // The reply is not quoted, since it may hold a token under another name.
  if (typeof token !== 'string' || token === '') throw new Error('oauth2: the reply has no access_token');
  conceal(token);
  return { authorization: `Bearer ${token}` };
}
