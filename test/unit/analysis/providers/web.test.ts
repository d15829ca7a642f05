import { expect } from 'chai';
import { cleanUpAfterEach, inTurn, mock, reply, take } from '../../../support/mock-service.ts';

describe('the web provider', () => {
  cleanUpAfterEach();

  const replies: [name: string, body: string, jsonPath: string | undefined, condition: string, want: object][] = [
    [
      'judges the whole reply by default',
      '{"ok": true}',
      undefined,
      'result.ok',
      { phase: 'Successful', value: '{"ok":true}', message: undefined },
    ],
    [
      'judges the first match only',
      '{"a":[{"n":1},{"n":9}]}',
      '{$.a[*].n}',
      'result > 5',
      { phase: 'Failed', value: '1' },
    ],
    ['keeps the quotes of a string', '{"s":"up"}', '{.s}', 'result == "up"', { phase: 'Successful', value: '"up"' }],
    [
      'names a missing key',
      '{}',
      '{.a}',
      'true',
      { phase: 'Error', message: 'Could not find JSONPath in body: a is not found' },
    ],
    [
      'has no data without a match',
      '{"a":[]}',
      '{.a[*]}',
      'true',
      { phase: 'Error', message: 'result of web metric produced no value', noData: true },
    ],
    [
      'judges text, with a warning',
      'I am OK',
      undefined,
      'result == "I am OK"',
      { phase: 'Successful', value: 'I am OK', message: 'the reply is not JSON, and was judged as text' },
    ],
    [
      'has no data in text where a path was given',
      '<html>',
      '{.a}',
      'result != "bad"',
      { phase: 'Successful', noData: true },
    ],
    [
      'has no data in an empty reply',
      '',
      undefined,
      'true',
      { phase: 'Successful', message: 'no data: the result is empty' },
    ],
    [
      'refuses a reply of too many lists',
      `[${'[],'.repeat(500_000)}0]`,
      undefined,
      'true',
      { phase: 'Error', message: 'the reply has more than 500000 values' },
    ],
    [
      'does not count brackets inside text',
      JSON.stringify([`"${'['.repeat(200)}`]),
      undefined,
      'true',
      { phase: 'Successful' },
    ],
    ['has no data in null', '{"a":null}', '{.a}', 'result < 1', { phase: 'Error', noData: true }],
  ];
  for (const [name, body, jsonPath, successCondition, want] of replies) {
    it(name, async () => {
      const { url } = await mock(reply(body));
      expect(await take({ web: { url, jsonPath } }, { successCondition })).to.include(want);
    });
  }

  it('sends jsonBody as JSON, body as it is, and the last of a repeated header', async () => {
    const { url, seen } = await mock(reply(1));
    const headers = [
      { key: 'X-A', value: '1' },
      { key: 'x-a', value: '2' },
      { key: 'X-A', value: '3' },
    ];
    await take({
      web: { url, method: 'POST', jsonBody: { a: ['"'] }, headers: [{ key: 'Content-Type', value: 'text/plain' }] },
    });
    await take({ web: { url, method: 'PUT', body: 'a=1', headers } });
    expect(seen.map((it) => [it.method, it.headers['content-type'], it.headers['x-a'], it.body])).to.deep.equal([
      ['POST', 'application/json', undefined, '{"a":["\\""]}'],
      ['PUT', undefined, '3', 'a=1'],
    ]);
  });

  const mistakes: [name: string, fields: object, message: string][] = [
    ['two bodies', { method: 'POST', body: 'a', jsonBody: {} }, 'use either Body or JSONBody'],
    ['a body with GET', { body: 'a' }, 'can only be used with POST or PUT'],
    ['another method', { method: 'DELETE' }, '"DELETE" is not GET, POST or PUT'],
    ['an address without a scheme', { url: 'localhost:80' }, 'web url is not a URL'],
    ['a path without braces', { jsonPath: '$.a' }, 'write the path in braces'],
    [
      'authentication that it lacks',
      { authentication: { basicAuth: { username: 'a' } } },
      'does not take authentication.basicAuth',
    ],
    [
      'OAuth2 without a secret',
      { authentication: { oauth2: { tokenUrl: 'x', clientId: 'a' } } },
      'missing mandatory parameter',
    ],
  ];
  for (const [name, fields, message] of mistakes) {
    it(`refuses ${name}, and sends nothing`, async () => {
      const { url, seen } = await mock(reply(1));
      expect((await take({ web: { url, ...fields } })).message).to.include(message);
      expect(seen).to.deep.equal([]);
    });
  }

  describe('with OAuth2', () => {
    const granted = reply({ access_token: 'granted-t0ken', token_type: 'Bearer', expires_in: 3600 });
    const web = (url: string, tokenUrl: string): object => ({
      web: {
        url,
        authentication: { oauth2: { tokenUrl, clientId: 'my app', clientSecret: 's3cret:value', scopes: ['a', 'b'] } },
      },
    });

    it('logs in with Basic credentials, and hides the token', async () => {
      const [issuer, service] = await Promise.all([
        mock(granted),
        mock((response, { headers }) => response.end(`"${headers.authorization}"`)),
      ]);
      const taken = await take(web(service.url, issuer.url), { successCondition: 'result == "Bearer granted-t0ken"' });
      expect(taken).to.include({ phase: 'Successful', value: '"Bearer *****"' });
      expect(issuer.seen.map(({ form, headers }) => [form, headers.authorization])).to.deep.equal([
        [{ grant_type: 'client_credentials', scope: 'a b' }, `Basic ${btoa('my%20app:s3cret%3Avalue')}`],
      ]);
    });

    it('falls back to form fields', async () => {
      const [issuer, service] = await Promise.all([
        mock(inTurn(reply({ error: 'invalid_client' }, 401), granted)),
        mock(reply(1)),
      ]);
      expect((await take(web(service.url, issuer.url))).phase).to.equal('Successful');
      expect(issuer.seen[1]?.form).to.include({ client_id: 'my app', client_secret: 's3cret:value' });
    });

    it('reports a refusal without the secret, and does not ask the service', async () => {
      const [issuer, service] = await Promise.all([mock(reply('wrong: s3cret:value', 401)), mock(reply(1))]);
      expect((await take(web(service.url, issuer.url))).message).to.equal(
        'oauth2: cannot fetch token: 401 wrong: *****',
      );
      expect(service.seen).to.deep.equal([]);
    });
  });
});
