import { readFileSync } from 'node:fs';
import { parseTime } from '../api/time.ts';
import type { Clock } from './clock.ts';
import type { Connection } from './connection.ts';
import { messageOf } from './errors.ts';
import { runExecPlugin } from './exec-plugin.ts';
import type { AuthProvider, UserEntry } from './kubeconfig.ts';
import type { OidcLogin } from './oidc.ts';

export interface Credential {
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly ca?: Buffer;
  readonly cert?: Buffer | string;
  readonly key?: Buffer | string;
  readonly expiresAt: number;
}

/** Tokens and certificates on disk are rotated well before they expire. */
const REREAD_FILES_MS = 60_000;
const EXPIRY_MARGIN_MS = 10_000;

/** The user's credential: loaded once for all callers, and again when it expires or is refused. */
export class Credentials {
  private current?: Credential;
  private loading?: Promise<Credential>;
  private oidc?: OidcLogin;

  constructor(
    private readonly connection: Connection,
    private readonly clock: Clock,
  ) {}

  get(): Credential | Promise<Credential> {
    if (this.current !== undefined && this.clock.now() < this.current.expiresAt) return this.current;
    this.loading ??= this.load()
      .then((loaded) => (this.current = loaded))
      .finally(() => (this.loading = undefined));
    return this.loading;
  }

  refused(credential: Credential): void {
    if (this.current === credential) this.current = undefined;
  }

  private async load(): Promise<Credential> {
    const { cluster, user, server } = this.connection;
    // As with kubectl, no secret is sent in the clear.
    if (server.protocol === 'http:') return { headers: impersonation(user), expiresAt: Infinity };

    const ca = readCredential(cluster['certificate-authority-data'], cluster['certificate-authority']);
    const cert = readCredential(user['client-certificate-data'], user['client-certificate']);
    const key = readCredential(user['client-key-data'], user['client-key']);
    const authorization = staticAuthorization(user);
    const provider = user['auth-provider'];
    if (provider !== undefined && authorization === undefined) {
      const { token, expiresAt } = await this.providerToken(provider);
      const headers = { ...impersonation(user), authorization: `Bearer ${token}` };
      const renewAt = Math.min(expiresAt - EXPIRY_MARGIN_MS, this.clock.now() + REREAD_FILES_MS);
      return { headers, ca, cert, key, expiresAt: renewAt };
    }
    if (user.exec === undefined || authorization !== undefined || cert !== undefined) {
      const headers = { ...impersonation(user), ...(authorization === undefined ? {} : { authorization }) };
      return { headers, ca, cert, key, expiresAt: this.clock.now() + REREAD_FILES_MS };
    }
    const status = await runExecPlugin(user.exec, cluster, ca);
    return {
      headers: { ...impersonation(user), ...(status.token ? { authorization: `Bearer ${status.token}` } : {}) },
      ca,
      cert: status.clientCertificateData,
      key: status.clientKeyData,
      expiresAt: (parseTime(status.expirationTimestamp) ?? Infinity) - EXPIRY_MARGIN_MS,
    };
  }

  private async providerToken(provider: AuthProvider): Promise<{ token: string; expiresAt: number }> {
    if (provider.name !== 'oidc') {
      throw new Error(`the kubeconfig's auth-provider "${provider.name}" is not supported: use an exec plugin`);
    }
    this.oidc ??= new (await import('./oidc.ts')).OidcLogin(provider, this.clock);
    return this.oidc.tokenValidAt(this.clock.now() + EXPIRY_MARGIN_MS);
  }
}

function readCredential(base64: string | undefined, path: string | undefined): Buffer | undefined {
  if (base64) return Buffer.from(base64, 'base64');
  try {
    return path ? readFileSync(path) : undefined;
  } catch (error) {
    throw new Error(`cannot read a credential file: ${messageOf(error)}`, { cause: error });
  }
}

function staticAuthorization(user: UserEntry): string | undefined {
  const token = readCredential(undefined, user.tokenFile)?.toString().trim() || user.token;
  if (token) return `Bearer ${token}`;
  if (user.username) return `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  return undefined;
}

function impersonation(user: UserEntry): Record<string, string | string[]> {
  const headers: Record<string, string | string[]> = {};
  if (user.as) headers['impersonate-user'] = user.as;
  if (user['as-uid']) headers['impersonate-uid'] = user['as-uid'];
  if (user['as-groups']?.length) headers['impersonate-group'] = [...user['as-groups']];
  for (const [name, values] of Object.entries(user['as-user-extra'] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(name)}`] = [...values];
  }
  return headers;
}
