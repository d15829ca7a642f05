// A TCP connection through an HTTP or SOCKS5 proxy. Loaded only when a proxy is used: see `openTunnel`.
import { EventEmitter } from 'node:events';
import type { ClientRequest } from 'node:http';
import type { Socket } from 'node:net';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { SocksProxyAgent } from 'socks-proxy-agent';
import { messageOf } from './errors.ts';
import { hostOf, portOf, proxyLogin } from './proxy.ts';
import { trustedContext } from './trust.ts';

const TIMEOUT_MS = 30_000;

/**
 * The agents only open the tunnel, and the caller adds TLS. Given a whole request, they would check the certificate of
 * an IP address against the wrong name, and pass a proxy's refusal on as if it were the server's reply.
 */
export async function connectThrough(proxy: URL, server: URL, signal?: AbortSignal): Promise<Socket> {
  signal?.throwIfAborted();
  const stop = new AbortController();
  const giveUp = (): void => stop.abort();
  const timer = setTimeout(giveUp, TIMEOUT_MS).unref();
  signal?.addEventListener('abort', giveUp);
  // It stands in for the request, on which an agent reports the proxy's answer.
  const request = new EventEmitter() as ClientRequest;
  try {
    const agent = proxy.protocol.startsWith('socks') ? socksAgent(proxy) : httpAgent(proxy, stop.signal);
    return await new Promise<Socket>((resolve, reject) => {
      stop.signal.addEventListener('abort', () => reject(new Error('did not answer')));
      request.once('proxyConnect', ({ statusCode }: { statusCode: number }) => {
        if (statusCode !== 200) reject(new Error(`answered ${statusCode}`));
      });
      agent.connect(request, { host: hostOf(server), port: portOf(server), secureEndpoint: false }).then(
        (socket) => (stop.signal.aborted ? socket.destroy() : resolve(socket)),
        (error: unknown) => reject(new Error(`failed: ${messageOf(error)}`)),
      );
    });
  } catch (error) {
    throw new Error(`the proxy ${proxy.host} ${messageOf(error)}`, { cause: error });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', giveUp);
  }
}

function httpAgent(proxy: URL, signal: AbortSignal): HttpsProxyAgent<string> {
  // The login is kept out of the address, which the library prints when DEBUG is set.
  return new HttpsProxyAgent(proxy.origin, {
    headers: proxyLogin(proxy),
    signal,
    ...(proxy.protocol === 'https:' && { secureContext: trustedContext() }),
  });
}

function socksAgent(proxy: URL): SocksProxyAgent {
  // `socks5h` has the proxy resolve the server's name, which Go does for `socks5` too.
  const agent = new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'));
  // The library leaves the brackets around an IPv6 address.
  agent.proxy.host = hostOf(proxy);
  return agent;
}
