// Against a mock issuer that follows OpenID Connect Discovery and RFC 6749, and accepts each refresh token once.
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect } from 'chai';
import { systemClock } from '../../../controller/kube/clock.ts';
import { resolveConnection } from '../../../controller/kube/connection.ts';
import { Credentials } from '../../../controller/kube/credentials.ts';
import { issueCertificate } from '../../../controller/server/webhook/certificate.ts';

const jwt = (sub: string, seconds: number) =>
  `e30.${Buffer.from(JSON.stringify({ sub, exp: Date.now() / 1000 + seconds })).toString('base64url')}.sig`;

describe('an OIDC login', () => {
  let pair, server, issuer, folder, kubeconfig, grants, methods, lifetime;

  before(async () => {
    pair = await issueCertificate('localhost', Date.now());
    server = createServer(pair, async (request, response) => {
      const reply = (code: number, body: object) => response.writeHead(code).end(JSON.stringify(body));
      if (request.url === '/realm/.well-known/openid-configuration') {
        return reply(200, {
          issuer,
          token_endpoint: `${issuer}/token`,
          token_endpoint_auth_methods_supported: methods,
        });
      }
      const form = Object.fromEntries(new URLSearchParams(await text(request)));
      if (form.refresh_token !== `refresh-${grants.length}`) return reply(400, { error: 'invalid_grant' });
      const count = grants.push({ ...form, authorization: request.headers.authorization });
      reply(200, { id_token: jwt(`renewed-${count}`, lifetime), refresh_token: `refresh-${count}` });
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    issuer = `https://localhost:${server.address().port}/realm`;
  });
  after(() => server.close());
  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'oidc-'));
    [kubeconfig, grants, methods, lifetime] = [join(folder, 'config'), [], undefined, 3600];
  });
  afterEach(() => rmSync(folder, { recursive: true }));

  function logIn(change: object = {}): void {
    const config = {
      'idp-issuer-url': issuer,
      'idp-certificate-authority-data': btoa(pair.cert),
      'client-id': 'cli',
      'client-secret': 's&cret',
      'id-token': jwt('first', -1),
      'refresh-token': 'refresh-0',
      ...change,
    };
    const content = {
      'current-context': 'a',
      contexts: [{ name: 'a', context: { cluster: 'a', user: 'me' } }],
      clusters: [{ name: 'a', cluster: { server: 'https://127.0.0.1:1' } }],
      users: [
        { name: 'other', user: { token: '0123', tokenFile: 'relative' } },
        { name: 'me', user: { 'auth-provider': { name: 'oidc', config } } },
      ],
    };
    writeFileSync(kubeconfig, JSON.stringify(content), { mode: 0o600 });
  }
  const start = (clock = systemClock) => new Credentials(resolveConnection({ kubeconfig }, {}), clock);
  const subject = async (credentials: Credentials) =>
    JSON.parse(Buffer.from((await credentials.get()).headers.authorization.split('.')[1], 'base64url').toString()).sub;

  it('is used as it is while it is valid', async () => {
    logIn({ 'id-token': jwt('first', 3600) });
    expect([await subject(start()), grants]).to.deep.equal(['first', []]);
  });

  it('is renewed once, and saved for a command that started at the same time', async () => {
    logIn();
    const [one, another] = [start(), start()];
    expect([await subject(one), await subject(another)]).to.deep.equal(['renewed-1', 'renewed-1']);
    const authorization = `Basic ${btoa('cli:s%26cret')}`;
    expect(grants).to.deep.equal([
      { grant_type: 'refresh_token', refresh_token: 'refresh-0', client_id: 'cli', authorization },
    ]);
    expect(readFileSync(kubeconfig, 'utf8'))
      .to.contain('refresh-token: refresh-1')
      .and.contain('token: "0123"\n    tokenFile: relative');
    expect([statSync(kubeconfig).mode & 0o777, existsSync(`${kubeconfig}.lock`)]).to.deep.equal([0o600, false]);
  });

  it('is renewed without an ID token, and with the secret in the form if the issuer wants that', async () => {
    logIn({ 'id-token': undefined });
    methods = ['client_secret_post'];
    expect(await subject(start())).to.equal('renewed-1');
    expect(grants[0]).to.include({ client_secret: 's&cret', authorization: undefined });
  });

  it('goes on from memory, with a warning, while another program has locked the kubeconfig', async () => {
    logIn();
    writeFileSync(`${kubeconfig}.lock`, '');
    lifetime = 1;
    const warned = once(process, 'warning');
    const impatient = { ...systemClock, after: (ms, callback) => systemClock.after(ms < 1000 ? 0 : ms, callback) };
    const credentials = start(impatient);
    expect([await subject(credentials), await subject(credentials)]).to.deep.equal(['renewed-1', 'renewed-2']);
    expect(String(await warned)).to.contain(`was not saved in ${kubeconfig}`);
    expect(existsSync(`${kubeconfig}.lock`)).to.equal(true);
  });

  const failures: [name: string, change: object, message: RegExp][] = [
    ['a spent refresh token', { 'refresh-token': 'spent' }, /user "me": .* answered 400: invalid_grant: log in again$/],
    ['no refresh token', { 'refresh-token': undefined }, /has no refresh-token: log in again$/],
    ['an issuer that is not trusted', { 'idp-certificate-authority-data': undefined }, /self-signed certificate/],
    ['an issuer without TLS', { 'idp-issuer-url': 'http://127.0.0.1:1' }, /is not an https:\/\/ address$/],
  ];
  for (const [name, change, message] of failures) {
    it(`names ${name}, and leaves the kubeconfig alone`, async () => {
      logIn(change);
      const before = readFileSync(kubeconfig, 'utf8');
      expect(await subject(start()).catch(String)).to.match(message);
      expect(readFileSync(kubeconfig, 'utf8')).to.equal(before);
    });
  }
});
