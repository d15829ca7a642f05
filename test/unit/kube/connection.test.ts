import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { resolveConnection } from '../../../controller/kube/connection.ts';
import { Credentials } from '../../../controller/kube/credentials.ts';
import { proxyFor } from '../../../controller/kube/proxy.ts';
import { ManualClock } from '../../support/manual-clock.ts';

describe('connection', () => {
  let folder: string;
  beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), 'connection-'))));
  afterEach(() => rmSync(folder, { recursive: true }));

  function write(name: string, content: string | object): string {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
    return path;
  }
  const config = (name: string, user: object = { token: name }) => ({
    'current-context': name,
    contexts: [{ name, context: { cluster: 'shared', user: name, namespace: `of-${name}` } }],
    clusters: [{ name: 'shared', cluster: { server: `https://${name}.test` } }],
    users: [{ name, user }],
  });
  const credentialsOf = (user: object, clock = new ManualClock()) =>
    new Credentials(resolveConnection({ kubeconfig: write('in/config', config('a', user)) }, {}), clock);

  it('merges files as kubectl does: the first wins, and a missing or empty one is passed over', () => {
    const env = {
      KUBECONFIG: [join(folder, 'missing'), write('empty', ''), write('a', config('a')), write('b', config('b'))].join(
        ':',
      ),
    };
    const [usual, chosen] = [resolveConnection({}, env), resolveConnection({ context: 'b' }, env)];
    expect([usual.server.host, usual.namespace, usual.user.token]).to.deep.equal(['a.test', 'of-a', 'a']);
    expect([chosen.server.host, chosen.namespace, chosen.user.token]).to.deep.equal(['a.test', 'of-b', 'b']);
  });

  it('lets flags overrule the file', () => {
    const flags = { server: 'other.test:6443', token: 'flag', namespace: 'shop', requestTimeout: '2m' };
    const it = resolveConnection({ kubeconfig: write('a', config('a', { tokenFile: 'token' })), ...flags }, {});
    expect([it.server.href, it.user.token, it.user.tokenFile, it.namespace, it.requestTimeoutMs]).to.deep.equal([
      'https://other.test:6443/',
      'flag',
      undefined,
      'shop',
      120_000,
    ]);
  });

  it('takes a proxy from --proxy-url', () => {
    const it = resolveConnection({ kubeconfig: write('a', config('a')), proxyUrl: 'http://127.0.0.1:3128' }, {});
    expect(it.cluster['proxy-url']).to.equal('http://127.0.0.1:3128');
  });

  it("falls back to the pod's service account", () => {
    write('account/token', 'secret');
    write('account/namespace', 'system\n');
    const env = { HOME: folder, KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' };
    const it = resolveConnection({}, env, join(folder, 'account'));
    expect([it.server.href, it.namespace, it.user]).to.deep.equal([
      'https://[::1]:6443/',
      'system',
      { tokenFile: join(folder, 'account/token') },
    ]);
  });

  it('says what is wrong, and never quotes the file', () => {
    expect(() => resolveConnection({}, { HOME: folder }, folder)).to.throw('no cluster is configured');
    expect(() => resolveConnection({ kubeconfig: join(folder, 'missing') }, {})).to.throw('cannot read kubeconfig');
    expect(() => resolveConnection({ kubeconfig: write('a', config('a')), context: 'c' }, {})).to.throw(
      'context "c" does not exist in the kubeconfig (it has a)',
    );
    expect(() => resolveConnection({ kubeconfig: write('a', typed('no').replace('server', 'host')) }, {})).to.throw(
      'context "a" in the kubeconfig names no cluster with a server',
    );
    expect(() => resolveConnection({ kubeconfig: write('a', `\`\`\`yaml\n${typed('no')}\`\`\`\n`) }, {})).to.throw(
      'remove the ``` lines',
    );
    expect(() => resolveConnection({ kubeconfig: write('bad', 'token: [secret') }, {})).to.throw(
      /^(?!.*secret)cannot read kubeconfig/s,
    );
  });

  const typed = (skip: string, namespace = 'shop') => `current-context: a
base: &base {server: 'https://a.test'}
clusters:
- name: a
  cluster:
    <<: *base
    insecure-skip-tls-verify: ${skip}
contexts:
- name: a
  context: {cluster: a, namespace: ${namespace}}
`;

  it("reads YAML by kubectl's rules, also as PowerShell saves it", () => {
    const skips = (kubeconfig: string) => resolveConnection({ kubeconfig }, {}).cluster['insecure-skip-tls-verify'];
    expect(['yes', 'On', 'no'].map((word) => skips(write('a', typed(word))))).to.deep.equal([true, true, false]);
    writeFileSync(join(folder, 'a'), `\ufeff${typed('yes').replaceAll('\n', '\r\n')}`, 'utf16le');
    expect(skips(join(folder, 'a'))).to.equal(true);
  });

  it('refuses a value of the wrong type, and names its place', () => {
    expect(() => resolveConnection({ kubeconfig: write('a', typed('yes', 'no')) }, {})).to.throw(
      'a:10:36: contexts[0].context.namespace must be text, and YAML reads it as a boolean: put it in quotes',
    );
    expect(() => resolveConnection({ kubeconfig: write('a', typed('"true"')) }, {})).to.throw(
      'a:7:31: clusters[0].cluster.insecure-skip-tls-verify must be true or false, without quotes',
    );
  });

  it('reads a token file beside the kubeconfig, again after a minute and at once when refused', async () => {
    const clock = new ManualClock();
    const credentials = credentialsOf({ tokenFile: 'token' }, clock);
    const tokens = [];
    for (const between of [
      () => undefined,
      () => undefined,
      () => clock.freeze(60_000),
      async () => credentials.refused(await credentials.get()),
    ]) {
      write('in/token', `t${tokens.length}\n`);
      await between();
      tokens.push((await credentials.get()).headers.authorization);
    }
    expect(tokens).to.deep.equal(['Bearer t0', 'Bearer t0', 'Bearer t2', 'Bearer t3']);
  });

  it('impersonates groups too', async () => {
    const { headers } = await credentialsOf({ as: 'viewer', 'as-groups': ['x', 'y'] }).get();
    expect(headers).to.deep.equal({ 'impersonate-user': 'viewer', 'impersonate-group': ['x', 'y'] });
  });

  it('runs a credential plugin once for all callers, and tells it about the cluster', async () => {
    const calls = join(folder, 'calls');
    const script = `printenv KUBERNETES_EXEC_INFO >> "$CALLS"; echo '{"status":{"token":"made"}}'`;
    const credentials = credentialsOf({
      exec: {
        command: 'sh',
        args: ['-c', script],
        env: [{ name: 'CALLS', value: calls }],
        provideClusterInfo: true,
        interactiveMode: 'Never',
      },
    });
    await Promise.all([credentials.get(), credentials.get()]);
    expect((await credentials.get()).headers.authorization).to.equal('Bearer made');
    expect(JSON.parse(readFileSync(calls, 'utf8')).spec).to.deep.equal({
      interactive: false,
      cluster: { server: 'https://a.test' },
    });
  });

  it('passes on the install hint of a plugin that is missing', async () => {
    const pending = credentialsOf({ exec: { command: './absent', installHint: 'Install it first' } }).get();
    expect(await Promise.resolve(pending).catch(String)).to.match(
      /cannot run the credential plugin .*in\/absent.*Install it first/s,
    );
  });

  const proxies: [server: string, noProxy: string, proxied: boolean][] = [
    ['api.example.test', '', true],
    ['api.example.test', 'other.test, .example.test', false],
    ['api.badexample.test', 'example.test', true],
    ['192.0.2.1:6443', '192.0.2.0/24', false],
    ['127.0.0.1:6443', '', false],
  ];
  for (const [server, NO_PROXY, proxied] of proxies) {
    it(`${proxied ? 'uses' : 'avoids'} HTTPS_PROXY for ${server} with NO_PROXY=${NO_PROXY}`, () => {
      const proxy = proxyFor(new URL(`https://${server}`), undefined, { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY });
      expect(proxy?.host).to.equal(proxied ? 'proxy.test:3128' : undefined);
    });
  }
});
