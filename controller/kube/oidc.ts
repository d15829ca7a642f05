// A kubeconfig's `oidc` auth-provider: renews the ID token with the refresh token, as kubectl does.
// The one in @kubernetes/client-node 1.4.0 throws before its first request, and ignores the client secret and the CA.
import type { JsonObject } from '../api/json.ts';
import type { Clock } from './clock.ts';
import { messageOf } from './errors.ts';
import { type AuthProvider, type AuthSettings, rereadAuthSettings, saveAuthSettings } from './kubeconfig.ts';
import { readBody } from './replies.ts';
import { Transport } from './transport.ts';

const ISSUER_TIMEOUT_MS = 30_000;

export class OidcLogin {
  /** Tokens that could not be written to the kubeconfig, and so are newer than those in it. */
  private unsaved?: AuthSettings;

  constructor(
    private readonly provider: AuthProvider,
    private readonly clock: Clock,
  ) {}

  /** An ID token that is still valid at that time, if the issuer gives one. */
  async tokenValidAt(time: number): Promise<{ token: string; expiresAt: number }> {
    // kubectl may have renewed the login since we started, and spent the refresh token that we read then.
    const settings = { ...rereadAuthSettings(this.provider), ...this.unsaved };
    let token = settings['id-token'];
    if (!token || expiryOf(token) <= time) {
      const renewed = await renew(settings, this.clock).catch((cause: unknown) => {
        throw new Error(`cannot renew the OIDC login of user "${this.provider.user}": ${messageOf(cause)}`, { cause });
      });
      await this.save(renewed);
      token = renewed['id-token'];
    }
    return { token, expiresAt: expiryOf(token) };
  }

  /** Many issuers accept a refresh token only once, so the next command needs the new one. */
  private async save(tokens: AuthSettings): Promise<void> {
    try {
      await saveAuthSettings(this.provider, tokens, this.clock);
      this.unsaved = undefined;
    } catch (error) {
      this.unsaved = tokens;
      process.emitWarning(`the renewed OIDC login was not saved in ${this.provider.file}: ${messageOf(error)}`);
    }
  }
}

/** A token that states no expiry is left for the API server to judge. */
function expiryOf(token: string): number {
  const { exp } = parseObject(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  return typeof exp === 'number' ? exp * 1000 : Infinity;
}

async function renew(settings: AuthSettings, clock: Clock): Promise<AuthSettings & { 'id-token': string }> {
  const required = (name: string): string => {
    if (settings[name]) return settings[name];
    throw new Error(`the auth-provider has no ${name}: log in again`);
  };
  const refreshToken = required('refresh-token');
  const [issuer, id, secret] = [required('idp-issuer-url'), required('client-id'), settings['client-secret']];
  const discovery = await ask(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`, settings, clock);

  const form = new URLSearchParams({ grant_type: 'refresh_token', refresh_token: refreshToken, client_id: id });
  const headers: Record<string, string> = { 'content-type': 'application/x-www-form-urlencoded' };
  const methods = [discovery.token_endpoint_auth_methods_supported ?? 'client_secret_basic'].flat();
  if (secret && methods.includes('client_secret_basic')) {
    headers.authorization = `Basic ${btoa([id, secret].map(encodeURIComponent).join(':'))}`;
  } else if (secret) form.set('client_secret', secret);

  const reply = await ask(String(discovery.token_endpoint), settings, clock, { headers, body: form.toString() });
  if (typeof reply.id_token !== 'string') throw new Error('the issuer sent no id_token: log in with the scope openid');
  const next = typeof reply.refresh_token === 'string' ? reply.refresh_token : '';
  return { 'id-token': reply.id_token, 'refresh-token': next || refreshToken };
}

async function ask(
  address: string,
  settings: AuthSettings,
  clock: Clock,
  post?: { headers: Record<string, string>; body: string },
): Promise<JsonObject> {
  if (!address.startsWith('https://')) throw new Error(`${JSON.stringify(address)} is not an https:// address`);
  const { origin, pathname, search } = new URL(address);
  const cluster = {
    'certificate-authority': settings['idp-certificate-authority'],
    'certificate-authority-data': settings['idp-certificate-authority-data'],
  };
  const transport = new Transport({ server: new URL(origin), cluster, user: {}, namespace: '' }, clock);
  try {
    const reply = await transport.send({
      method: post ? 'POST' : 'GET',
      path: pathname + search,
      headers: { accept: 'application/json', ...post?.headers },
      body: post?.body,
      timeoutMs: ISSUER_TIMEOUT_MS,
    });
    const body = parseObject(await readBody(reply));
    if (reply.statusCode === 200) return body;
    const reasons = [body.error, body.error_description].filter((it) => typeof it === 'string');
    const remedy = body.error === 'invalid_grant' ? ['log in again'] : [];
    throw new Error([`${address} answered ${reply.statusCode}`, ...reasons, ...remedy].join(': '));
  } finally {
    transport.close();
  }
}

/** Empty for anything but JSON. The parser's own error would quote the text, which may hold a token. */
function parseObject(text: string): JsonObject {
  try {
    return { ...(JSON.parse(text) as JsonObject) };
  } catch {
    return {};
  }
}
