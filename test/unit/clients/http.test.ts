import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'chai';
import { httpClient, type HttpRequest } from '../../../controller/clients/http/client.ts';
import { LARGEST_REPLY_BYTES, SMALL_REPLY_BYTES } from '../../../controller/clients/http/exchange.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import { openTunnel } from '../../../controller/kube/proxy.ts';
import { cleanUpAfterEach, inTurn, mock, reply, type Responder } from '../../support/mock-service.ts';

interface Options extends Omit<HttpRequest, 'url'> {
  readonly timeoutMs?: number;
  readonly insecure?: boolean;
  readonly environment?: Record<string, string>;
  readonly signal?: AbortSignal;
}

/** The reply's text, or the failure's message. */
function fetchText(url: string, options: Options = {}): Promise<string> {
  const { timeoutMs = 50_000, insecure, environment = {}, signal = new AbortController().signal } = options;
  const send = httpClient({ signal, environment }, { timeoutMs, insecure });
  return send({ ...options, url: new URL(url) }).then(({ text }) => text, messageOf);
}

const redirect = (status: number, location: string): Responder => reply('', status, { location });

describe('the HTTP client', () => {
  cleanUpAfterEach();

  describe('deadline', () => {
    const stalls: [name: string, responder: Responder][] = [
      ['a server that never answers', () => undefined],
      ['a reply that stops half way', (response) => response.write('0.')],
      [
        'a reply without a length that stops half way',
        (response) => response.socket?.write('HTTP/1.0 200 OK\r\n\r\n0'),
      ],
    ];
    for (const [name, responder] of stalls) {
      it(`ends ${name}`, async () => {
        const { url } = await mock(responder);
        expect(await fetchText(`${url}/path?key=private`, { timeoutMs: 150 })).to.equal(
          `GET ${url}: timed out after 0.15s`,
        );
      });
    }

    it('is shared by all requests of one client', async () => {
      const { url } = await mock((response, { path }) => path === '/quick' && response.end());
      const send = httpClient({ signal: new AbortController().signal, environment: {} }, { timeoutMs: 50 });
      const outcomeOf = (path: string) => send({ url: new URL(url + path) }).catch(messageOf);
      expect(await outcomeOf('/slow')).to.include('timed out');
      // Refused before any timer can fire, and so before a reply can.
      expect(await Promise.race([outcomeOf('/quick'), nextTurn('it was sent')])).to.include('timed out');
    });

    it('may be longer than a timer can count', async () => {
      const { url } = await mock(reply('ok'));
      expect(await fetchText(url, { timeoutMs: 2 ** 40 })).to.equal('ok');
    });

    it('stands still while the request waits for the controller', async () => {
      const { url } = await mock(reply('x'.repeat(SMALL_REPLY_BYTES + 1)));
      const now = performance.now.bind(performance);
      let skipped = 0;
      const hourLong = () => nextTurn().then(() => void (skipped += 3_600_000));
      const allowance = {
        turn: hourLong,
        roomForLargeReply: hourLong,
        turnForDns: expect.fail,
        noteOverload: expect.fail,
      };
      performance.now = () => now() + skipped;
      try {
        const send = httpClient(
          { signal: new AbortController().signal, environment: {}, allowance },
          { timeoutMs: 600_000 },
        );
        for (let round = 0; round < 2; round++) expect((await send({ url: new URL(url) })).status).to.equal(200);
        expect(skipped).to.equal(4 * 3_600_000);
      } finally {
        performance.now = now;
      }
    });

    it('closes the connection when nobody waits any more', async () => {
      const stop = new AbortController();
      const { url, server } = await mock(() => stop.abort(new Error('cancelled')));
      const closed = once(server, 'connection').then(([socket]) => new Promise((done) => socket.on('close', done)));
      expect(await fetchText(url, { signal: stop.signal })).to.include('cancelled');
      await closed;
    });
  });

  it('takes a reply of the largest size, and not one byte more', async () => {
    const { url } = await mock(
      inTurn(reply('x'.repeat(LARGEST_REPLY_BYTES)), reply('x'.repeat(LARGEST_REPLY_BYTES + 1))),
    );
    expect((await fetchText(url)).length).to.equal(LARGEST_REPLY_BYTES);
    expect(await fetchText(url)).to.equal(`GET ${url}: the reply is larger than 8 MiB`);
  });

  it('does not take a reply that was cut off for a whole one', async () => {
    const { url } = await mock((response) =>
      response.writeHead(200, { 'content-length': 9 }).write('0', () => response.destroy()),
    );
    expect(await fetchText(url)).to.match(/^GET .*: (aborted|socket hang up|read ECONNRESET)$/);
  });

  it('checks certificates unless told not to', async () => {
    const { url } = await mock(reply('ok'), 'untrusted');
    expect(await fetchText(url)).to.match(/self.signed/);
    expect(await fetchText(url, { insecure: true })).to.equal('ok');
  });

  it("checks a certificate's name", async () => {
    const { url } = await mock(reply('ok'), 'trusted');
    expect(await fetchText(url)).to.equal('ok');
    expect(await fetchText(url.replace('localhost', '127.0.0.1'))).to.include('does not match certificate');
  });

  describe('headers', () => {
    const refused: [name: string, headers: Record<string, string>, message: RegExp][] = [
      ['a line break in a value', { a: 'one\r\nX-Admin: yes' }, /^the value of the header a holds a line break/],
      ['a NUL in a value', { a: 'one\0two' }, /control character$/],
      ['a line break in a name', { 'a: 1\r\nb': '2' }, /is not the name of a header$/],
    ];
    for (const [name, headers, message] of refused) {
      it(`refuses ${name}, and sends nothing`, async () => {
        const { url, seen } = await mock(reply('ok'));
        expect(await fetchText(url, { headers })).to.match(message);
        expect(seen).to.deep.equal([]);
      });
    }

    it('sends other scripts as UTF-8, of which no byte is a line break', async () => {
      const { url, seen } = await mock(reply('ok'));
      await fetchText(url, { method: 'POST', body: 'é', headers: { a: 'x\u010d\u010ab: 1\n' } });
      expect(Buffer.from(String(seen[0]?.headers.a), 'latin1').toString()).to.equal('x\u010d\u010ab: 1');
      expect(seen[0]?.body).to.equal('é');
    });

    it("writes the body's length itself", async () => {
      const { url, seen } = await mock(reply('ok'));
      const headers = { 'Content-Length': '1', 'Transfer-Encoding': 'chunked' };
      await fetchText(url, { method: 'POST', body: 'whole', headers });
      expect(seen.map(({ body }) => body)).to.deep.equal(['whole']);
    });
  });

  describe('redirects', () => {
    const headers = { Authorization: 'Bearer t', 'X-Api-Key': 'k', Cookie: 'c' };

    it('keep the headers on the same host, and the body for 307 only', async () => {
      const { url, seen } = await mock(inTurn(redirect(307, '/b'), redirect(302, '/c'), reply('ok')));
      expect(await fetchText(`${url}/a`, { method: 'POST', body: 'x', headers })).to.equal('ok');
      expect(seen.map((it) => [it.method, it.path, it.body, it.headers['x-api-key']])).to.deep.equal([
        ['POST', '/a', 'x', 'k'],
        ['POST', '/b', 'x', 'k'],
        ['GET', '/c', '', 'k'],
      ]);
    });

    it('take no header to another host or port, nor back from there', async () => {
      const first = await mock(inTurn((response, seen) => redirect(302, other.url)(response, seen), reply('ok')));
      const other = await mock(redirect(302, first.url));
      expect(await fetchText(first.url, { headers })).to.equal('ok');
      for (const seen of [other.seen[0], first.seen[1]])
        expect(seen?.headers).to.have.all.keys('host', 'user-agent', 'connection');
    });

    it("do not take an address's password to another host", async () => {
      const other = await mock(reply('ok'));
      const first = await mock(redirect(301, other.url));
      await fetchText(first.url.replace('//', '//user:p%40ss@'));
      expect([first, other].map(({ seen }) => seen[0]?.headers.authorization)).to.deep.equal([
        `Basic ${btoa('user:p@ss')}`,
        undefined,
      ]);
    });

    for (const status of [301, 308])
      it(`take no body to another host, and do not go there without it: ${status}`, async () => {
        const other = await mock(reply('ok'));
        const { url } = await mock(redirect(status, other.url));
        expect(await fetchText(url, { method: 'POST', body: 'client_secret=s' })).to.include('body is not sent on');
        expect(other.seen).to.deep.equal([]);
      });

    it('end after ten, and at another scheme', async () => {
      const loop = await mock(redirect(302, '/'));
      expect(await fetchText(loop.url)).to.include('redirected more than 10 times');
      expect(await fetchText((await mock(redirect(302, 'data:,1'))).url)).to.include('not an http or https address');
    });
  });

  describe('proxies', () => {
    // Loopback is never proxied, except under this spelling.
    const proxied = (url: string): string => url.replace(/localhost|127\.0\.0\.1/, '[::ffff:7f00:1]');

    it('get plain HTTP whole, with their login', async () => {
      const [service, proxy] = await Promise.all([mock(reply('direct')), mock(reply('proxied'))]);
      const url = `${proxied(service.url)}/a?b=1`;
      expect(await fetchText(url, { environment: { HTTP_PROXY: proxy.url.replace('//', '//me:pw@') } })).to.equal(
        'proxied',
      );
      expect([proxy.seen[0]?.target, proxy.seen[0]?.headers['proxy-authorization']]).to.deep.equal([
        url,
        `Basic ${btoa('me:pw')}`,
      ]);
      expect(await fetchText(service.url, { environment: { HTTP_PROXY: proxy.url } })).to.equal('direct');
    });

    it('get a tunnel for HTTPS, and do not see the credentials', async () => {
      const [service, proxy] = await Promise.all([mock(reply('ok'), 'untrusted'), mock(reply(''))]);
      const tunnels: unknown[] = [];
      proxy.server.on('connect', ({ url, headers }, socket: Socket) => {
        tunnels.push([url, headers.authorization]);
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        const upstream = connect(service.port, '127.0.0.1');
        for (const end of [socket, upstream]) end.on('error', () => undefined);
        socket.pipe(upstream).pipe(socket);
      });
      const options = { environment: { HTTPS_PROXY: proxy.url }, headers: { authorization: 'Bearer t' } };
      expect(await fetchText(proxied(service.url), options)).to.match(/self.signed/);
      expect(await fetchText(proxied(service.url), { ...options, insecure: true })).to.equal('ok');
      expect(tunnels).to.deep.equal(Array(2).fill([`[::ffff:7f00:1]:${service.port}`, undefined]));
    });

    it('that refuse are named, without their password, and are not taken for the service', async () => {
      const proxy = await mock(reply(''));
      const logins: unknown[] = [];
      proxy.server.on('connect', ({ headers }, socket: Socket) => {
        logins.push(headers['proxy-authorization']);
        socket.on('error', () => undefined).end('HTTP/1.1 407 Login\r\n\r\n');
      });
      const url = proxied(proxy.url).replace('http:', 'https:');
      const environment = { HTTPS_PROXY: proxy.url.replace('//', '//me:p%40ss@') };
      expect(await fetchText(url, { environment })).to.equal(
        `GET ${url}: the proxy 127.0.0.1:${proxy.port} answered 407`,
      );
      expect(logins).to.deep.equal([`Basic ${btoa('me:p@ss')}`]);
    });

    it("of SOCKS5 get their login, and resolve the server's name themselves", async () => {
      const service = await mock(reply('ok'));
      const heard: string[] = [];
      const proxy = createServer(async (socket) => {
        for (const answer of [Buffer.of(5, 2), Buffer.of(1, 0), Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0)]) {
          heard.push(String(await once(socket, 'data')));
          socket.write(answer);
        }
        const upstream = connect(service.port, '127.0.0.1');
        for (const end of [socket, upstream]) end.on('error', () => undefined);
        socket.pipe(upstream).pipe(socket);
      });
      await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
      const address = new URL(`socks5://me:p%40ss@127.0.0.1:${(proxy.address() as AddressInfo).port}`);
      (await openTunnel(address, new URL(`http://localhost:${service.port}`))).destroy();
      expect([heard[1], heard[2]?.includes('localhost')]).to.deep.equal(['\x01\x02me\x04p@ss', true]);
      expect(await fetchText(proxied(service.url), { environment: { HTTP_PROXY: address.href } })).to.equal('ok');
      proxy.close();
    });

    it('that never answer meet the deadline', async () => {
      const proxy = await mock(reply(''));
      proxy.server.on('connect', (_, socket: Socket) => socket.on('error', () => undefined).unref());
      const url = proxied(proxy.url).replace('http:', 'https:');
      expect(await fetchText(url, { environment: { HTTPS_PROXY: proxy.url }, timeoutMs: 100 })).to.include('timed out');
    });
  });
});
