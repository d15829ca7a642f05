// Who a request comes from, and with whose rights it reaches the cluster. docs/dashboard.md describes the three ways.
import type { IncomingMessage } from 'node:http';
import { isIPv6, type BlockList } from 'node:net';
import type { UserEntry } from '../../controller/kube/kubeconfig.ts';
import { isSameSecret } from './guard.ts';
import { HttpError } from './http.ts';

export interface ProxyLogin {
  readonly kind: 'proxy';
  readonly addresses: BlockList;
  /** If set, the proxy must also send it. */
  readonly secret?: string;
  readonly userHeader: string;
  readonly groupsHeader: string;
  /** Other groups in the header are dropped. */
  readonly groups: readonly string[];
}

export type Login = { readonly kind: 'shared'; readonly token: string } | { readonly kind: 'kubernetes' } | ProxyLogin;

type Request = Pick<IncomingMessage, 'headersDistinct'> & { readonly socket: { readonly remoteAddress?: string } };

const SECRET_HEADER = 'X-Outrider-Proxy-Secret';

const valuesOf = (request: Request, header: string): string[] => request.headersDistinct[header.toLowerCase()] ?? [];

function bearerOf(request: Request): string {
  const token = /^Bearer +(\S+)$/i.exec(valuesOf(request, 'authorization')[0] ?? '')?.[1];
  if (token === undefined) throw new HttpError(401, 'the token is missing: send "Authorization: Bearer TOKEN"');
  return token;
}

function impersonation(login: ProxyLogin, request: Request): UserEntry {
  // The connection's own address: a header such as X-Forwarded-For is whatever the sender wrote.
  const address = request.socket.remoteAddress ?? '';
  if (!login.addresses.check(address, isIPv6(address) ? 'ipv6' : 'ipv4')) {
    throw new HttpError(401, `${address} is not a --trusted-proxy: open the dashboard through its proxy`);
  }
  if (login.secret !== undefined && !isSameSecret(valuesOf(request, SECRET_HEADER)[0] ?? '', login.secret)) {
    throw new HttpError(401, `the header ${SECRET_HEADER} is missing or wrong: open the dashboard through its proxy`);
  }
  const [user, ...others] = valuesOf(request, login.userHeader);
  if (!user || others.length > 0 || user.includes(',')) {
    throw new HttpError(401, `the proxy must name one user in the header ${login.userHeader}`);
  }
  if (user.startsWith('system:')) {
    throw new HttpError(403, `the user ${JSON.stringify(user)} is not allowed: "system:" is reserved for Kubernetes`);
  }
  const claimed = valuesOf(request, login.groupsHeader)
    .flatMap((value) => value.split(','))
    .map((group) => group.trim());
  // Node reads and writes headers as Latin-1, and a proxy sends UTF-8.
  const allowed = login.groups.map((group) => Buffer.from(group).toString('latin1'));
  const groups = allowed.filter((group) => claimed.includes(group));
  return { as: user, 'as-groups': groups, 'as-uid': undefined, 'as-user-extra': undefined };
}

/** The credentials for this request, or undefined for the dashboard's `own`. It throws if the request may not enter. */
export function credentialsFor(login: Login, request: Request, own: UserEntry): UserEntry | undefined {
  // Nothing of `own` goes with a token: the API server would prefer its client certificate.
  if (login.kind === 'kubernetes') return { token: bearerOf(request) };
  if (login.kind === 'proxy') return { ...own, ...impersonation(login, request) };
  if (isSameSecret(bearerOf(request), login.token)) return undefined;
  throw new HttpError(
    401,
    'the token is wrong or outdated: a dashboard makes a new one at each start, unless given one',
  );
}
