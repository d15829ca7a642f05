// Link-local and metadata addresses appear only in the tests of the decision. Requests go to mocks on loopback.
import { expect } from 'chai';
import { addressRules, refusalOf } from '../../../controller/clients/http/addresses.ts';
import { httpClient } from '../../../controller/clients/http/client.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import { email } from '../../../controller/notify/services/email.ts';
import { fieldsOf } from '../../../controller/notify/services/fields.ts';
import { nats } from '../../../controller/notify/services/nats.ts';
import { cleanUpAfterEach, mock, reply } from '../../support/mock-service.ts';

describe('the decision about an address', () => {
  const [usual, open] = [addressRules({}), addressRules({ allowMetadataAddresses: true })];
  const v4 = ['169.254.169.254', '169.254.170.2', '100.100.100.200', '168.63.129.16', '192.0.0.192'];
  const v6 = ['fe80::1', 'fe80::1%eth0', 'fd00:ec2::254', 'fd20:ce::254', '::ffff:a9fe:a9fe', '64:ff9b::a9fe:a9fe'];

  for (const address of [...v4, ...v6, '::ffff:169.254.169.254']) {
    it(`refuses ${address}, also among the addresses of a name, unless the flag allows it`, () => {
      expect(refusalOf(usual, address, [])).to.include('only with --allow-metadata-addresses');
      expect(refusalOf(usual, 'innocent.test', ['10.0.0.1', address])).to.include('innocent.test is link-local');
      expect(refusalOf(open, address, [])).to.equal(undefined);
    });
  }

  it('refuses the other ways to write one, and its name where only a proxy knows that', () => {
    for (const host of ['2852039166', '0xa9.0xfe.0xa9.0xfe', '0251.0376.43518', 'Metadata.Google.Internal.'])
      expect(refusalOf(usual, new URL(`http://${host}`).hostname, []), host).to.include('metadata service');
  });

  it('allows any other by default', () => {
    for (const address of ['10.0.0.1', '127.0.0.1', '169.253.255.255', '169.255.0.0', '100.100.100.201', 'fd00::1'])
      expect(refusalOf(usual, 'prometheus', [address]), address).to.equal(undefined);
  });

  const listed = addressRules({ allowedAddresses: ['Prometheus.svc', '*.example.test', '10.0.0.0/8', 'fd12::1'] });
  const cases: [host: string, resolved: string[], allowed: boolean][] = [
    ['prometheus.svc.', ['192.168.0.1'], true],
    ['a.b.example.test', [], true],
    ['example.test', ['192.168.0.1'], false],
    ['badexample.test', ['192.168.0.1'], false],
    ['other', ['10.1.2.3', 'fd12::1'], true],
    ['other', ['10.1.2.3', '192.168.0.1'], false],
    ['unknown', [], false],
    ['10.1.2.3', [], true],
    ['prometheus.svc', ['169.254.169.254'], false],
  ];
  for (const [host, resolved, allowed] of cases) {
    it(`under a list, ${allowed ? 'allows' : 'refuses'} ${host} at [${resolved.join()}]`, () =>
      expect(refusalOf(listed, host, resolved) === undefined).to.equal(allowed));
  }

  for (const entry of ['', 'http://prometheus', 'prometheus:9090', '10.0.0.0/33', '10.0.0', '*', 'a.*.b']) {
    it(`refuses the entry "${entry}"`, () =>
      expect(() => addressRules({ allowedAddresses: [entry] })).to.throw('is not a host or a range: write'));
  }
});

describe('a request under --allowed-addresses', () => {
  cleanUpAfterEach();
  const callerFor = (allowedAddresses: string[], environment = {}) => ({
    signal: new AbortController().signal,
    environment,
    addresses: addressRules({ allowedAddresses }),
  });
  const get = (url: string, ...caller: Parameters<typeof callerFor>) =>
    httpClient(callerFor(...caller), { timeoutMs: 50_000 })({ url: new URL(url) }).then(({ text }) => text, messageOf);

  it('is judged by what DNS gives', async () => {
    const { port, seen } = await mock(reply('ok'));
    expect(await get(`http://localhost:${port}`, ['127.0.0.2'])).to.include('localhost is not among');
    expect(seen).to.deep.equal([]);
    expect(await get(`http://localhost:${port}`, ['127.0.0.1', '::1'])).to.equal('ok');
  });

  it('is judged again at a redirect', async () => {
    const target = await mock(reply('secret'));
    const { port } = await mock(reply('', 302, { location: target.url }));
    expect(await get(`http://localhost:${port}`, ['localhost'])).to.include('127.0.0.1 is not among');
    expect(target.seen).to.deep.equal([]);
  });

  it('is judged by its own host, and not that of its proxy', async () => {
    const proxy = await mock(reply('relayed'));
    // An address of this machine that, unlike 127.0.0.1, goes through a proxy.
    const url = `http://0.0.0.0:${proxy.port}`;
    expect(await get(url, ['127.0.0.1'], { HTTP_PROXY: proxy.url })).to.include('0.0.0.0 is not among');
    expect(await get(url, ['0.0.0.0'], { HTTP_PROXY: proxy.url })).to.equal('relayed');
  });

  it('is refused for mail and NATS too', async () => {
    const { port } = await mock(reply(''));
    const message = { recipient: 'a@b', text: '', block: fieldsOf({}), template: '', selfService: true };
    const options = fieldsOf({ host: '127.0.0.1', port: String(port), from: 'a@b', url: `127.0.0.1:${port}` });
    for (const service of [email, nats]) {
      const sent = service(options, message)({ ...callerFor(['127.0.0.2']), threads: new Map() });
      expect(await sent.catch(messageOf)).to.include('127.0.0.1 is not among');
    }
  });
});
