import type { IncomingMessage } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { json } from 'node:stream/consumers';
import { expect } from 'chai';
import { issueCertificate, type KeyPair } from '../../../controller/server/webhook/certificate.ts';
import { WebhookServer } from '../../../controller/server/webhook/server.ts';

describe('WebhookServer', function () {
  this.timeout(30_000);
  const warnings: string[] = [];
  const server = new WebhookServer(
    async ({ uid }) => {
      if (uid === 'crash') throw new Error('a fault');
      return { uid, allowed: false };
    },
    (message) => warnings.push(message),
  );
  let port: number;
  let pair: KeyPair;

  before(async () => {
    pair = await issueCertificate('hook.test', Date.now());
    port = await server.listen(0, '127.0.0.1');
    server.use(pair);
  });
  after(() => server.close());

  async function send(body: string, options: RequestOptions = {}) {
    const to = { host: '127.0.0.1', port, servername: 'hook.test', ca: pair.cert, agent: false };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      request({ ...to, method: 'POST', path: '/validate?timeout=3s', ...options }, resolve)
        .on('error', reject)
        .end(body);
    });
    return { code: reply.statusCode, ...((await json(reply)) as { response?: object }) };
  }
  const review = (uid: string): string => JSON.stringify({ request: { uid } });

  it('does not parse a body of too many values, and has room for the next large one', async () => {
    for (let round = 0; round < 5; round++)
      expect(await send(`[${'0,'.repeat(300_000)}0]`)).to.deep.include({ code: 413 });
    expect(await send(review('x'.repeat(300_000)))).to.deep.include({ code: 200 });
  });

  it('answers an AdmissionReview', async () => {
    const type = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' };
    expect(await send(review('a'))).to.deep.equal({ code: 200, ...type, response: { uid: 'a', allowed: false } });
  });

  it('lets the object in, with a warning, when the check itself fails', async () => {
    expect((await send(review('crash'))).response)
      .to.include({ uid: 'crash', allowed: true })
      .and.have.property('warnings');
    expect(warnings.join()).to.contain('a fault');
  });

  const refusals: [string, string, RequestOptions, number][] = [
    ['another path', '', { path: '/' }, 404],
    ['another method', '', { method: 'GET' }, 405],
    ['a body that is not JSON', '{', {}, 400],
    ['JSON that is no review', 'null', {}, 400],
    ['a body larger than two objects can be', ' '.repeat(8 * 2 ** 20), {}, 413],
  ];
  for (const [what, body, options, code] of refusals) {
    it(`refuses ${what}`, async () => expect((await send(body, options)).code).to.equal(code));
  }

  it('keeps its certificate when given one whose key has not arrived yet', async () => {
    const { cert } = await issueCertificate('hook.test', Date.now());
    expect(() => server.use({ cert, key: pair.key })).to.throw('does not belong');
    expect((await send(review('a'))).code).to.equal(200);
  });
});
