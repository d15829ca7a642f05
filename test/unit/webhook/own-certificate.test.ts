import { expect } from 'chai';
import type { KubeObject } from '../../../controller/api/objects.ts';
import { SECRETS } from '../../../controller/api/resources.ts';
import { ApiError } from '../../../controller/kube/client-interface.ts';
import {
  isFit,
  issueCertificate,
  LIFETIME_MS,
  RENEW_BEFORE_MS,
  type KeyPair,
} from '../../../controller/server/webhook/certificate.ts';
import {
  OwnCertificate,
  SETTLE_MS,
  WEBHOOK_CONFIGURATIONS,
} from '../../../controller/server/webhook/own-certificate.ts';
import { ManualClock } from '../../support/manual-clock.ts';
import { WatchedApi } from '../../support/watched-api.ts';

type Configuration = KubeObject & { webhooks: { clientConfig: { caBundle?: string; service: object } }[] };

const SECRET = { resource: SECRETS, namespace: 'ns', name: 'cert' };
const DNS_NAME = 'hook.ns.svc';

describe("the webhook's own certificate", () => {
  let api: WatchedApi;
  let clock: ManualClock;

  const bundles = (): string[] =>
    (api.peek<Configuration>({ resource: WEBHOOK_CONFIGURATIONS, name: 'config' })?.webhooks ?? []).map((it) =>
      atob(it.clientConfig.caBundle ?? ''),
    );
  const writes = (): number => api.calls.filter(({ verb }) => verb !== 'get').length;

  function replica(configuration = 'config') {
    const served: KeyPair[] = [];
    const names = { namespace: 'ns', service: 'hook', secret: 'cert', configuration };
    const serve = (pair: KeyPair): number => served.push(pair);
    const keeper = new OwnCertificate({ client: api.client, clock, ...names, serve, warn: expect.fail });
    return { reconcile: () => keeper.reconcile(), cert: () => served.at(-1)?.cert ?? 'none', served };
  }
  const failureOf = (work: Promise<unknown>) => work.then(expect.fail, (error: Error) => error);

  beforeEach(() => {
    [api, clock] = [new WatchedApi(), new ManualClock()];
    const webhooks = ['hook', 'foreign'].map((name) => ({ clientConfig: { service: { namespace: 'ns', name } } }));
    api.put(WEBHOOK_CONFIGURATIONS, { metadata: { name: 'config' }, webhooks });
  });

  it('is made, served and published to our webhook alone, and then costs no write', async () => {
    const only = replica();
    await only.reconcile();
    expect(isFit(only.served[0] as KeyPair, DNS_NAME, clock.now(), RENEW_BEFORE_MS)).to.equal(true);
    expect(bundles()).to.deep.equal([only.cert(), '']);
    await Promise.all([only.reconcile(), replica().reconcile()]);
    expect(writes()).to.equal(2);
  });

  it('is the same for two replicas that start at once', async () => {
    const replicas = [replica(), replica()];
    const outcomes = await Promise.allSettled(replicas.map((it) => it.reconcile()));
    expect(outcomes.map(({ status }) => status)).to.have.members(['fulfilled', 'rejected']);
    for (const it of replicas) await it.reconcile();
    expect(replicas.flatMap((it) => it.served.map(({ cert }) => cert))).to.deep.equal([bundles()[0], bundles()[0]]);
  });

  it('is trusted at every moment of a renewal, and served only once the new bundle has settled', async () => {
    const replicas = [replica(), replica()];
    const passAll = async (): Promise<string[]> => {
      for (const it of replicas) await it.reconcile();
      return replicas.map((it) => it.cert());
    };
    const [first] = await passAll();
    api.intercept = () => replicas.forEach((it) => expect(bundles()[0]).to.contain(it.cert()));

    clock.freeze(LIFETIME_MS - RENEW_BEFORE_MS - 1000);
    await passAll();
    expect(bundles()[0]).to.equal(first);
    clock.freeze(1000);
    expect(await passAll()).to.deep.equal([first, first]);
    clock.freeze(SETTLE_MS);
    const [second, other] = await passAll();
    expect(other).to.equal(second).and.not.equal(first);
    expect(bundles()[0]).to.equal(`${second}${first}`);
  });

  it('is not replaced while the new one cannot be published', async () => {
    const only = replica();
    await only.reconcile();
    api.intercept = ({ verb, plural }) => {
      if (verb === 'update' && plural === WEBHOOK_CONFIGURATIONS.plural) throw new ApiError(403, 'forbidden');
    };
    for (const ms of [LIFETIME_MS - RENEW_BEFORE_MS, SETTLE_MS]) {
      clock.freeze(ms);
      expect((await failureOf(only.reconcile())).message).to.equal('forbidden');
    }
    expect(only.served).to.have.length(1);
  });

  it('is not put back by a replica that was slow to publish', async () => {
    const [slow, quick] = [replica(), replica()];
    api.intercept = async ({ verb }) => {
      if (verb !== 'update') return;
      api.intercept = () => undefined;
      api.remove(SECRET);
      await quick.reconcile();
    };
    expect(await failureOf(slow.reconcile())).to.include({ code: 409 });
    await slow.reconcile();
    expect([bundles()[0], slow.cert()]).to.deep.equal([quick.cert(), quick.cert()]);
  });

  it('loses its trust at once when its Secret is deleted', async () => {
    const only = replica();
    await only.reconcile();
    api.remove(SECRET);
    await only.reconcile();
    expect(only.served).to.have.length(2);
    expect(bundles()[0]).to.equal(only.cert());
  });

  const unfit: [string, () => Promise<KeyPair>][] = [
    ['garbage', async () => ({ cert: 'a', key: 'b' })],
    ['one for another Service', () => issueCertificate('other.ns.svc', clock.now())],
    ['an expired one', () => issueCertificate(DNS_NAME, clock.now() - LIFETIME_MS)],
    [
      'one with the wrong key',
      async () => ({
        ...(await issueCertificate(DNS_NAME, clock.now())),
        key: (await issueCertificate(DNS_NAME, clock.now())).key,
      }),
    ],
  ];
  for (const [what, make] of unfit) {
    it(`replaces ${what} in the Secret`, async () => {
      const { cert, key } = await make();
      api.put(SECRETS, {
        metadata: { name: 'cert', namespace: 'ns' },
        data: { 'tls.crt': btoa(cert), 'tls.key': btoa(key) },
      });
      const only = replica();
      await only.reconcile();
      expect(bundles()[0]).to.equal(only.cert()).and.not.equal(cert);
    });
  }

  it('is served even though the configuration is missing, which is named', async () => {
    const only = replica('absent');
    expect((await failureOf(only.reconcile())).message).to.contain('"absent" does not exist');
    expect(only.served).to.have.length(1);
  });
});
