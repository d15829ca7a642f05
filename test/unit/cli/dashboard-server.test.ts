import { expect } from 'chai';
import { loginOf } from '../../../cli/commands/dashboard/login.ts';
import { logTail } from '../../../cli/dashboard-server/log.ts';
import { credentialsFor } from '../../../cli/dashboard-server/login.ts';
import { Probe } from '../../../cli/dashboard-server/probe.ts';
import { formatTime } from '../../../controller/api/time.ts';
import { ApiError } from '../../../controller/kube/client-interface.ts';
import { ManualClock } from '../../support/manual-clock.ts';
import { pausedCanary, pod, replicaSet } from './objects.ts';

const SECRET = 'sixteen-characters';
const OWN = { 'client-certificate': 'admin.crt', as: 'operator', 'as-groups': ['admins'], 'as-uid': '7' };
const PROXY = { login: 'proxy', trustedProxy: ['10.0.8.0/24', '::1'], allowedGroup: ['sre', 'dev'] };

function enter(flags, headers, remoteAddress = '10.0.8.5', env = {}) {
  const headersDistinct = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value].flat()]));
  return credentialsFor(loginOf(flags, env), { headersDistinct, socket: { remoteAddress } }, OWN);
}

describe("the dashboard's logins", () => {
  const ana = { 'x-forwarded-user': 'ana' };

  it("sends a person's token with none of the dashboard's own credentials, and ignores a proxy's headers", () => {
    expect(enter({ login: 'kubernetes' }, { ...ana, authorization: 'Bearer hers' })).to.deep.equal({ token: 'hers' });
    expect(() => enter({ login: 'kubernetes' }, ana)).to.throw('the token is missing');
    expect(() => enter({ login: 'shared' }, ana)).to.throw('the token is missing');
  });

  it('impersonates the user that a trusted proxy names, in the allowed groups alone', () => {
    const headers = { ...ana, 'x-forwarded-groups': ['system:masters, dev', 'other,sre'] };
    for (const address of ['10.0.8.5', '::ffff:10.0.8.5', '::1']) {
      expect(enter(PROXY, headers, address)).to.deep.include({
        as: 'ana',
        'as-groups': ['sre', 'dev'],
        'as-uid': undefined,
      });
    }
    expect(enter({ ...PROXY, allowedGroup: undefined }, headers)['as-groups']).to.deep.equal([]);
    const env = { OUTRIDER_DASHBOARD_PROXY_SECRET: SECRET };
    expect(enter(PROXY, { ...ana, 'x-outrider-proxy-secret': SECRET }, undefined, env).as).to.equal('ana');
    expect(() => enter(PROXY, ana, undefined, env)).to.throw('X-Outrider-Proxy-Secret is missing or wrong');
  });

  const refusals = [
    ['another address', { ...ana, 'x-forwarded-for': '10.0.8.5' }, '10.0.9.5', '10.0.9.5 is not a --trusted-proxy'],
    ['no user', { 'x-forwarded-user': '' }, undefined, 'must name one user'],
    ['two users', { 'x-forwarded-user': ['ana', 'bo'] }, undefined, 'must name one user'],
    ['two users in one header', { 'x-forwarded-user': 'ana, bo' }, undefined, 'must name one user'],
    ["a user of Kubernetes' own", { 'x-forwarded-user': 'system:admin' }, undefined, 'is reserved'],
  ];
  for (const [name, headers, address, message] of refusals)
    it(`refuses ${name}`, () => expect(() => enter(PROXY, headers, address)).to.throw(message));

  it('refuses flags that would trust too much, or have no effect', () => {
    const rows = [
      [{ login: 'proxy' }, 'needs --trusted-proxy'],
      [{ ...PROXY, trustedProxy: ['0.0.0.0/0'] }, 'would let anyone be any user'],
      [{ ...PROXY, trustedProxy: ['proxy.example.test'] }, 'is not an address'],
      [{ ...PROXY, trustedProxy: ['10.0.0.0/33'] }, 'is not an address'],
      [{ ...PROXY, allowedGroup: ['system:masters'] }, 'is reserved'],
      [{ ...PROXY, userHeader: 'X-User:' }, "is not a header's name"],
      [{ ...PROXY, login: 'shared' }, 'need --login=proxy'],
      [{ login: 'kubernetes' }, 'has no shared token', { OUTRIDER_DASHBOARD_TOKEN: SECRET }],
    ];
    for (const [flags, message, env = {}] of rows) expect(() => loginOf(flags, env)).to.throw(message);
  });
});

describe("a stream's probe", () => {
  function probing(first: () => Promise<unknown>) {
    const [clock, server] = [new ManualClock(), { answer: first }];
    const probe = new Probe({ request: () => server.answer() }, clock);
    void probe.run({ path: '/' }, new AbortController().signal);
    return { clock, server, probe };
  }
  const refuse = (code: number) => () => Promise.reject(new ApiError(code, `code ${code}`));

  it('tells of a server that hangs within 10 s, and of its return', async () => {
    const { clock, server, probe } = probing(async () => ({}));
    let answer;
    server.answer = () => new Promise((resolve) => (answer = resolve));
    await clock.advance(9000);
    expect(probe.trouble).to.equal(undefined);
    await clock.advance(1000);
    expect(probe.trouble).to.equal('the API server does not answer');
    answer({});
    await clock.advance(0);
    expect(probe.trouble).to.equal(undefined);
  });

  it('tells a right that was lost from one that was never there', async () => {
    const { clock, server, probe } = probing(refuse(403));
    await clock.advance(4000);
    expect([probe.revoked, probe.trouble]).to.deep.equal([undefined, undefined]);
    server.answer = async () => ({});
    await clock.advance(4000);
    server.answer = refuse(403);
    await clock.advance(4000);
    expect(probe.revoked).to.include({ code: 403 });
  });
});

describe('the log of the container that holds a release', () => {
  async function read(proxy: object) {
    const [stable, canary] = [replicaSet('old', 1), replicaSet('new', 2)];
    const pods = [pod(stable, 'a'), pod(canary, 'fine'), pod(canary, 'stuck', proxy)];
    const client = {
      get: async () => pausedCanary(),
      list: async ({ resource }) => (resource.plural === 'pods' ? pods : [stable, canary]),
      async *lines({ path, query }) {
        yield `2026-01-02T03:04:05Z ${path} ${query.container} ${query.previous} ${query.tailLines}`;
      },
    };
    return logTail({ client, named: { namespace: 'shop', name: 'web' } });
  }
  const PATH = '/api/v1/namespaces/shop/pods/web-new-stuck/log';

  it("is that of the unready sidecar in the canary's worst pod", async () => {
    expect((await read({ ready: false })).lines).to.deep.equal([`${PATH} proxy undefined 100`]);
  });

  it('is that of the run that crashed, while a crash-looping container is up', async () => {
    const now = formatTime(Date.now());
    const lastState = { terminated: { exitCode: 1, startedAt: now, finishedAt: now } };
    const { lines } = await read({ restartCount: 3, lastState, state: { running: { startedAt: now } } });
    expect(lines).to.deep.equal([`${PATH} proxy true 100`]);
  });
});
