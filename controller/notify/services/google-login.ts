// An access token for Google's APIs: by a service account's key, or from the metadata server, as under Workload Identity.
import { readFile } from 'node:fs/promises';
import type { Caller } from '../../clients/http/client.ts';
import { dig, tryJson } from '../../clients/http/replies.ts';
import { parseAddress, postForm } from '../../clients/http/requests.ts';
import type { Fields } from './fields.ts';
import { privateKeyOf, signedToken } from './jwt.ts';
import { deliver, requestOptionsOf } from './request.ts';

const GRANT = 'urn:ietf:params:oauth:grant-type:jwt-bearer';

function keyRequest(json: string, scope: string): ReturnType<typeof postForm> {
  const key = tryJson(json);
  const field = (name: string): string => [dig(key, name)].find((it) => typeof it === 'string') ?? '';
  if (field('type') !== 'service_account') {
    throw new Error(`the Google credentials are of the type "${field('type')}": use the JSON key of a service_account`);
  }
  const aud = field('token_uri') || 'https://oauth2.googleapis.com/token';
  const signer = privateKeyOf(field('private_key'), 'private_key');
  const assertion = signedToken({ iss: field('client_email'), scope, aud }, signer);
  return postForm(parseAddress(aud, 'token_uri'), { grant_type: GRANT, assertion });
}

export async function googleToken(options: Fields, scope: string, caller: Caller): Promise<string> {
  const { GOOGLE_APPLICATION_CREDENTIALS, GCE_METADATA_HOST = 'metadata.google.internal' } = caller.environment;
  const file = options.optional('keyFile') ?? GOOGLE_APPLICATION_CREDENTIALS;
  const key = options.optional('credentials') ?? (file ? await readFile(file, 'utf8') : undefined);
  const policy = requestOptionsOf(options);
  const url = new URL(`http://${GCE_METADATA_HOST}/computeMetadata/v1/instance/service-accounts/default/token`);
  const reply = await (key === undefined
    ? // No proxy can reach the node's own metadata server.
      deliver({ url, headers: { 'metadata-flavor': 'Google' } }, policy, { ...caller, environment: {} })
    : deliver(keyRequest(key, scope), policy, caller));
  const token = dig(tryJson(reply.text), 'access_token');
  if (typeof token !== 'string') throw new Error("Google's reply has no access_token");
  return token;
}
