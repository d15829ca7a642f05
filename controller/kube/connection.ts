// From kubectl's connection flags and the environment to one server, one user and a namespace.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { withoutNulls } from '../api/json.ts';
import { parsePauseDuration } from '../api/time.ts';
import { type ClusterEntry, loadKubeconfig, type UserEntry } from './kubeconfig.ts';

/** kubectl's connection flags, named as commander names them. */
export interface ConnectionOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly cluster?: string;
  readonly user?: string;
  readonly namespace?: string;
  readonly server?: string;
  readonly token?: string;
  readonly proxyUrl?: string;
  readonly username?: string;
  readonly password?: string;
  readonly as?: string;
  readonly asGroup?: readonly string[];
  readonly asUid?: string;
  readonly certificateAuthority?: string;
  readonly clientCertificate?: string;
  readonly clientKey?: string;
  readonly insecureSkipTlsVerify?: boolean;
  readonly tlsServerName?: string;
  /** Seconds, or a duration such as `30s`. `0` leaves the default in force. */
  readonly requestTimeout?: string;
}

export interface Connection {
  readonly server: URL;
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  /** The flag's, else the context's, else the pod's own, else `default`. */
  readonly namespace: string;
  /** Absent inside a cluster, or with flags alone. */
  readonly context?: string;
  readonly requestTimeoutMs?: number;
}

const SERVICE_ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

export function resolveConnection(
  options: ConnectionOptions,
  env: NodeJS.ProcessEnv = process.env,
  accountFolder = SERVICE_ACCOUNT_FOLDER,
): Connection {
  const config = loadKubeconfig(options.kubeconfig, env);
  const contextName = options.context || config.currentContext;
  const context = lookUp('context', config.contexts, contextName);
  let cluster = lookUp('cluster', config.clusters, options.cluster || context.cluster);
  // kubectl lets a context name a user that is not defined, and then connects without credentials.
  let user = options.user ? lookUp('user', config.users, options.user) : (config.users.get(context.user ?? '') ?? {});
  let namespace = options.namespace || context.namespace;

  if (!cluster.server && !options.server) {
    const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = env;
    const tokenFile = join(accountFolder, 'token');
    if (!host || !existsSync(tokenFile)) {
      const remedy = contextName
        ? `context "${contextName}" in the kubeconfig names no cluster with a server`
        : 'pass --kubeconfig FILE, set KUBECONFIG, or choose a --context';
      throw new Error(`no cluster is configured: ${remedy}`);
    }
    const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
    cluster = { server, 'certificate-authority': join(accountFolder, 'ca.crt') };
    user = { tokenFile };
    namespace ||= env.POD_NAMESPACE || accountNamespace(accountFolder);
  }
  cluster = overrideCluster(cluster, options);
  return {
    server: parseServer(cluster.server ?? ''),
    cluster,
    user: overrideUser(user, options),
    namespace: namespace || 'default',
    context: contextName,
    requestTimeoutMs: parseTimeout(options.requestTimeout),
  };
}

/** Undefined outside a pod. */
export function accountNamespace(accountFolder = SERVICE_ACCOUNT_FOLDER): string | undefined {
  const path = join(accountFolder, 'namespace');
  return existsSync(path) ? readFileSync(path, 'utf8').trim() : undefined;
}

function lookUp<Entry>(what: string, entries: ReadonlyMap<string, Entry>, name: string | undefined): Partial<Entry> {
  if (!name) return {};
  const entry = entries.get(name);
  if (entry !== undefined) return entry;
  const known = entries.size === 0 ? 'it has none' : `it has ${[...entries.keys()].join(', ')}`;
  throw new Error(`${what} "${name}" does not exist in the kubeconfig (${known})`);
}

function overrideCluster(cluster: ClusterEntry, options: ConnectionOptions): ClusterEntry {
  const { server, tlsServerName, certificateAuthority, insecureSkipTlsVerify } = options;
  const trust = {
    'certificate-authority': certificateAuthority,
    'certificate-authority-data': undefined,
    'insecure-skip-tls-verify': insecureSkipTlsVerify,
  };
  return {
    ...cluster,
    // The name in the kubeconfig belongs to the server in the kubeconfig.
    ...(server ? { server, 'tls-server-name': undefined } : {}),
    ...(options.proxyUrl ? { 'proxy-url': options.proxyUrl } : {}),
    ...(tlsServerName ? { 'tls-server-name': tlsServerName } : {}),
    ...(certificateAuthority || insecureSkipTlsVerify ? trust : {}),
  };
}

function overrideUser(user: UserEntry, options: ConnectionOptions): UserEntry {
  const { token, username, password, as, asUid, asGroup, clientCertificate, clientKey } = options;
  return {
    ...user,
    ...withoutNulls({ username, password, as, 'as-uid': asUid, 'as-groups': asGroup?.length ? asGroup : undefined }),
    ...(token ? { token, tokenFile: undefined } : {}),
    ...(clientCertificate ? { 'client-certificate': clientCertificate, 'client-certificate-data': undefined } : {}),
    ...(clientKey ? { 'client-key': clientKey, 'client-key-data': undefined } : {}),
  };
}

function parseServer(text: string): URL {
  const address = text.includes('://') ? text : `https://${text}`;
  if (/^https?:/.test(address) && URL.canParse(address)) return new URL(address);
  throw new Error(`the server ${JSON.stringify(text)} is not an address: write https://HOST:PORT`);
}

function parseTimeout(text = '0'): number | undefined {
  const ms = parsePauseDuration(text);
  if (ms !== undefined && ms >= 0) return ms === 0 ? undefined : ms;
  throw new Error(`--request-timeout ${JSON.stringify(text)} is not a duration: write seconds, or a value such as 2m`);
}
