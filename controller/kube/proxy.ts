// Which proxy a connection goes through: the kubeconfig's `proxy-url`, or HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
import { BlockList, isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';

export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');
export const portOf = (url: URL): number => Number(url.port || (url.protocol === 'https:' ? 443 : 80));

export function proxyFor(server: URL, configured: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  const inherited =
    server.protocol === 'https:' ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  const text = configured || (isExempt(server, env.NO_PROXY || env.no_proxy || '') ? undefined : inherited);
  if (!text) return undefined;
  const address = text.includes('://') ? text : `http://${text}`;
  if (/^(https?|socks5h?):/.test(address) && URL.canParse(address)) return new URL(address);
  throw new Error('the proxy address must start with http://, https:// or socks5://');
}

function isExempt(server: URL, noProxy: string): boolean {
  const host = hostOf(server);
  const family = isIP(host) === 6 ? 'ipv6' : 'ipv4';
  const entries = ['localhost', '127.0.0.0/8', '::1', ...noProxy.toLowerCase().split(/[\s,]+/)];
  return entries.some((entry) => {
    const [network = '', bits] = entry.split('/');
    if (bits !== undefined) {
      if (isIP(host) === 0 || isIP(network) !== isIP(host) || !(Number(bits) <= (family === 'ipv6' ? 128 : 32)))
        return false;
      const range = new BlockList();
      range.addSubnet(network, Number(bits), family);
      return range.check(host, family);
    }
    const name = entry.replace(new RegExp(`:${portOf(server)}$`), '');
    return name === '*' || name === host || (name !== '' && host.endsWith(`.${name.replace(/^\*?\./, '')}`));
  });
}

/** The header for an HTTP proxy whose address has a user and password. */
export function proxyLogin({ username, password }: URL): Record<string, string> {
  const login = Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64');
  return username === '' ? {} : { 'proxy-authorization': `Basic ${login}` };
}

/** A plain connection to `server`. The proxy libraries are loaded at the first call. */
export async function openTunnel(proxy: URL, server: URL, signal?: AbortSignal): Promise<Socket> {
  const { connectThrough } = await import('./tunnel.ts');
  return connectThrough(proxy, server, signal);
}
