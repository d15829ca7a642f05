// What the real Prometheus of the cluster tests cannot be made to do.
import { expect } from 'chai';
import { cleanUpAfterEach, inTurn, mock, NOW, reply, take, verifiedScope } from '../../../support/mock-service.ts';

const vector = (...values: string[]): object => ({
  status: 'success',
  data: { resultType: 'vector', result: values.map((value) => ({ metric: {}, value: [1, value] })) },
});

describe('the prometheus provider', () => {
  cleanUpAfterEach();

  it("posts the query below the address's path, and repeats it as GET where POST is refused", async () => {
    const { url, seen } = await mock(inTurn(reply('', 405), reply(vector('1e-7', '+Inf'))));
    const query = 'a{b="c&d=e"} + 1';
    const taken = await take({
      prometheus: { address: `${url}/prom/`, query, headers: [{ key: 'X-Scope-OrgID', value: 'shop' }] },
    });
    expect(taken).to.deep.include({ value: '[0.0000001,+Inf]', metricMetadata: { ResolvedPrometheusQuery: query } });
    const fields = { query, time: String(NOW / 1000) };
    expect(seen.map((it) => [it.method, it.path, it.form, it.query, it.headers['x-scope-orgid']])).to.deep.equal([
      ['POST', '/prom/api/v1/query', fields, {}, 'shop'],
      ['GET', '/prom/api/v1/query', {}, fields, 'shop'],
    ]);
  });

  it('takes the address from the environment, and keeps warnings', async () => {
    const { url } = await mock(reply({ ...vector('1'), warnings: ['one', 'two'] }));
    const taken = await take(
      { prometheus: { query: 'up' } },
      { environment: { ARGO_ROLLOUTS_PROMETHEUS_ADDRESS: url } },
    );
    expect(taken.metadata).to.deep.equal({ warnings: '"one", "two"' });
  });

  it('does not read a native histogram as a number', async () => {
    const data = { resultType: 'vector', result: [{ metric: {}, histogram: [1, { count: '1', sum: '2' }] }] };
    const { url } = await mock(reply({ status: 'success', data }));
    expect((await take({ prometheus: { address: url, query: 'h' } })).message).to.include('native histograms');
  });

  const mistakes: [fields: object, message: string][] = [
    [{ address: '' }, 'prometheus address is not configured'],
    [{ address: 'prometheus:9090' }, 'prometheus address is not is url format'],
    [{ query: ' ' }, 'prometheus query is missing'],
    [{ timeout: -1 }, 'prometheus timeout should not be negative'],
    [{ rangeQuery: { start: '"2024-01-02"', end: 'now()', step: '1m' } }, 'failed to parse rangeQuery.start as time'],
    [{ rangeQuery: { start: 'now()', end: 'now()', step: '60' } }, 'rangeQuery.step is "60"'],
    [{ authentication: { basicAuth: { username: 'me' } } }, 'basic auth setup: password'],
    [{ authentication: { basicAuth: { password: 'pw' } } }, 'basic auth setup: username'],
    [{ authentication: { basicAuth: { username: 'me' }, oauth2: { tokenUrl: 'x' } } }, 'more than one of'],
  ];
  for (const [fields, message] of mistakes) {
    it(`says "${message}"`, async () => {
      const { url, seen } = await mock(reply(vector('1')));
      expect((await take({ prometheus: { address: url, query: 'up', ...fields } })).message).to.include(message);
      expect(seen).to.deep.equal([]);
    });
  }

  it('sends an OAuth2 token', async () => {
    const [issuer, { url, seen }] = await Promise.all([
      mock(reply({ access_token: 't0ken' })),
      mock(reply(vector('1'))),
    ]);
    const oauth2 = { tokenUrl: issuer.url, clientId: 'id', clientSecret: 'secret' };
    await take({ prometheus: { address: url, query: 'up', authentication: { oauth2 } } });
    expect(seen[0]?.headers.authorization).to.equal('Bearer t0ken');
  });

  describe('with sigv4', () => {
    const environment = { AWS_ACCESS_KEY_ID: 'AKID', AWS_SECRET_ACCESS_KEY: 'the-secret-key' };
    const fields = { query: 'sum(a{b=~"c+ (é)*"})', authentication: { sigv4: { region: 'eu-west-1' } } };

    it('signs POST and GET for the service aps', async () => {
      const { url, seen } = await mock(inTurn(reply('', 405), reply(vector('1'))));
      await take({ prometheus: { ...fields, address: `${url}/aps-workspaces/ws-1` } }, { environment });
      const scopes = seen.map((it) => verifiedScope(it, 'the-secret-key'));
      expect(scopes).to.deep.equal(Array(2).fill('AKID/20260304/eu-west-1/aps/aws4_request'));
      expect(seen[1]?.query.query).to.equal(fields.query);
    });

    it('signs for no other address, and says so', async () => {
      const { url, seen } = await mock(reply(vector('1')));
      expect((await take({ prometheus: { ...fields, address: url } }, { environment })).message).to.include(
        'sigv4 was not used',
      );
      expect(seen[0]?.headers).not.to.have.property('authorization');
    });
  });
});
