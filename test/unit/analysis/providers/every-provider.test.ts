// What every provider that asks a service makes of a service in trouble.
import { expect } from 'chai';
import {
  cleanUpAfterEach,
  endless,
  hurry,
  type Mock,
  mock,
  reply,
  type Responder,
  take,
  type Taking,
} from '../../../support/mock-service.ts';

const KEY = 'k3y-that-must-stay-private';
const scope = { scope: 'app', region: 'eu', step: 60 };

interface Subject {
  readonly seconds: number;
  readonly setUp: (service: Mock) => [config: object, taking?: Taking];
}

const SUBJECTS: Record<string, Subject> = {
  prometheus: {
    seconds: 30,
    setUp: ({ url }) => [
      { address: url, query: 'up', authentication: { basicAuth: { username: 'me', password: KEY } } },
    ],
  },
  web: { seconds: 10, setUp: ({ url }) => [{ url: url.replace('//', `//me:${KEY}@`), jsonPath: '{.rate}' }] },
  datadog: {
    seconds: 10,
    setUp: ({ url }) => [
      { query: 'q' },
      { secrets: { 'outrider/datadog': { address: url, 'api-key': KEY, 'app-key': KEY } } },
    ],
  },
  newRelic: {
    seconds: 15,
    setUp: ({ url }) => [
      { query: 'q' },
      { secrets: { 'outrider/newrelic': { 'base-url-nerdgraph': url, 'account-id': '1', 'personal-api-key': KEY } } },
    ],
  },
  cloudWatch: {
    seconds: 30,
    setUp: ({ url }) => [
      { metricDataQueries: [{ id: 'a', expression: 'q' }] },
      {
        environment: {
          AWS_ENDPOINT_URL: url,
          AWS_REGION: 'eu-west-1',
          AWS_ACCESS_KEY_ID: 'ID',
          AWS_SECRET_ACCESS_KEY: KEY,
          AWS_SESSION_TOKEN: KEY,
        },
      },
    ],
  },
  graphite: { seconds: 10, setUp: ({ url }) => [{ address: url.replace('//', `//me:${KEY}@`), query: 'target=a' }] },
  influxdb: {
    seconds: 30,
    setUp: ({ url }) => [
      { query: 'q' },
      { secrets: { 'outrider/influxdb': { address: url, org: 'o', authToken: KEY } } },
    ],
  },
  wavefront: {
    seconds: 30,
    setUp: ({ port }) => [
      { address: `localhost:${port}`, query: 'q' },
      { secrets: { 'outrider/wavefront-api-tokens': { [`localhost:${port}`]: KEY } } },
    ],
  },
  skywalking: {
    seconds: 30,
    setUp: ({ url }) => [{ address: url.replace('//', `//me:${KEY}@`), query: 'q', interval: '5m' }],
  },
  kayenta: {
    seconds: 15,
    setUp: ({ url }) => [
      {
        address: url.replace('//', `//me:${KEY}@`),
        lookback: true,
        scopes: [{ name: 'default', controlScope: scope, experimentScope: scope }],
      },
    ],
  },
};

for (const [name, { seconds, setUp }] of Object.entries(SUBJECTS)) {
  describe(`${name}, with a service in trouble`, () => {
    cleanUpAfterEach();

    /** Under the most lenient policy and condition there are. */
    async function against(responder: Responder, before?: () => void) {
      const service = await mock(responder, name === 'wavefront' ? 'trusted' : undefined);
      const [config, taking] = setUp(service);
      before?.();
      const taken = await take({ [name]: config }, { ...taking, noData: 'pass', successCondition: 'true' });
      return { ...taken, seen: service.seen };
    }

    const faults: [what: string, responder: Responder, message: RegExp][] = [
      ['a 500', reply('upstream is down', 500), /\b500\b/],
      ['a 429', reply({ errors: ['Rate limit exceeded'] }, 429, { 'retry-after': '1' }), /\b429\b/],
      ['an endless reply', endless, /larger than 8 MiB/],
      ['a closed connection', (response) => response.destroy(), /hang up|ECONNRESET/],
    ];
    if (name !== 'web')
      faults.push(['a login page', reply('<html><body>Sign in</body></html>'), /not JSON|unexpected reply/]);
    faults.push(['JSON from something else', reply({ hello: 'world' }), /unexpected reply|rate is not found/]);
    faults.push(['JSON nested without end', reply('['.repeat(100_000)), /nested more than 100|unexpected reply/]);
    for (const [what, responder, message] of faults) {
      it(`gives an Error for ${what}, after one request`, async () => {
        const { phase, value, seen, ...rest } = await against(responder);
        expect([phase, value, seen.length]).to.deep.equal(['Error', undefined, 1]);
        expect(rest.message).to.match(message);
      });
    }

    it(`gives an Error after ${seconds} s of silence`, async () => {
      const { phase, message } = await against(() => undefined, hurry);
      expect([phase, message?.replace(/.*: /, '')]).to.deep.equal(['Error', `timed out after ${seconds}s`]);
    });

    it('hides a credential that the service echoes', async () => {
      const echo: Responder = (response, { headers }) =>
        response.writeHead(400).end(JSON.stringify({ KEY, ...headers }));
      const { seen, ...stored } = await against(echo);
      const sent = JSON.stringify(seen[0]?.headers);
      expect(sent.includes(KEY) || sent.includes(btoa(`me:${KEY}`)), 'the credential was sent').to.equal(true);
      expect(stored.phase).to.equal('Error');
      expect(JSON.stringify(stored))
        .not.to.include(KEY)
        .and.not.to.include(btoa(`me:${KEY}`));
    });

    it('takes no credential along a redirect to another host', async () => {
      const other = await mock(reply('', 404));
      await against(reply('', 302, { location: other.url }));
      expect(other.seen[0]?.headers).to.have.all.keys('host', 'user-agent', 'connection');
    });
  });
}
