// Each against a mock of its documented requests and replies. NATS meets a real server in test/cluster/nats.test.ts.
import { generateKeyPairSync, verify } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect } from 'chai';
import { prepare, redactorFor } from '../../../controller/notify/compose.ts';
import { temporaryFolder } from '../../../hack/cluster/processes.ts';
import {
  cleanUpAfterEach,
  inTurn,
  mock,
  reply,
  type Responder,
  useAwsEnvironment,
  verifiedScope,
} from '../../support/mock-service.ts';
import { configWith, triggerContext } from './fixtures.ts';

const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const PEM = privateKey.export({ type: 'pkcs1', format: 'pem' });

function claimsOf(token: string) {
  const [head, body, signature] = token.split('.');
  expect(verify('sha256', Buffer.from(`${head}.${body}`), publicKey, Buffer.from(signature, 'base64url'))).to.equal(
    true,
  );
  const { iat, exp, ...claims } = JSON.parse(Buffer.from(body, 'base64url').toString());
  expect(exp - iat).to.be.within(1, 600);
  return claims;
}

const serviceAccount = (url: string): string =>
  JSON.stringify({
    type: 'service_account',
    client_email: 'me@example.test',
    private_key: PEM,
    token_uri: `${url}/token`,
  });

/** Every address is the mock's. */
const OPTIONS = {
  telegram: (apiURL) => ({ apiURL, token: '1:$key' }),
  opsgenie: (apiUrl) => ({ apiUrl, apiKeys: { '12': '$key' } }),
  grafana: (url) => ({ apiUrl: `${url}/api`, apiKey: '$key' }),
  webex: (apiURL) => ({ apiURL, token: '$key' }),
  rocketchat: (serverUrl) => ({ serverUrl, email: 'bot', password: '$key', icon: ':ship:' }),
  pushover: (apiURL) => ({ apiURL, token: '$key' }),
  newrelic: (apiURL) => ({ apiURL, apiKey: '$key' }),
  pagerduty: (apiURL) => ({ apiURL, token: '$key', from: 'me@example.test' }),
  awssqs: (endpointUrl) => ({ endpointUrl, region: 'eu-west-1', queue: 'q', key: 'AKID', secret: '$key' }),
  gcppubsub: (apiURL) => ({ apiURL, project: 'p', topic: 't', credentials: serviceAccount(apiURL) }),
  github: (enterpriseBaseURL) => ({ enterpriseBaseURL, appID: 7, installationID: 8, privateKey: PEM }),
};
const ANY_LOGIN = {
  data: { authToken: 'session', userId: 'u1' },
  access_token: 'ya29',
  QueueUrl: 'https://queue.example.test/q',
};

describe('hosted notification services', () => {
  cleanUpAfterEach();
  beforeEach(() => useAwsEnvironment({ AWS_ACCESS_KEY_ID: 'OWN', AWS_SECRET_ACCESS_KEY: 'own-secret' }));

  async function send(type: string, recipient: string, given: Record<string, unknown> = {}) {
    const { url, port, seen } = await mock((given.respond as Responder) ?? reply(ANY_LOGIN));
    const template = {
      message: given.message ?? 'hi {{.rollout.metadata.name}}',
      [type]: given.block,
      ...given.template,
    };
    const options = { ...OPTIONS[type](url), ...given.options?.(url) };
    const entries = {
      [`service.${type}`]: options,
      'template.t': template,
      'outrider.defaults': String('shipped' in given),
    };
    const config = { ...configWith(entries, { key: 'k3y' }), selfService: given.selfService };
    const order = { service: type, recipient, templates: [given.shipped ?? 't'] };
    const environment = { GCE_METADATA_HOST: `127.0.0.1:${port}` };
    const sending = async () =>
      prepare(
        config,
        order,
        triggerContext({ message: 'a "quoted"\nline' }),
        0,
      )({ signal: new AbortController().signal, environment });
    const failure = await sending().catch((error) => redactorFor(config)(error.message));
    const lines = seen.map(({ method, target }) => `${method} ${target}`);
    const bodies = seen.map(({ body, form }) => (body.startsWith('{') ? JSON.parse(body) : form));
    return { url, seen, failure, lines, bodies };
  }

  const single: [
    type: string,
    recipient: string,
    block: object | undefined,
    line: string,
    headers: object,
    body: object,
  ][] = [
    [
      'telegram',
      'news',
      undefined,
      'POST /bot1:k3y/sendMessage',
      {},
      { chat_id: '@news', text: 'hi web', parse_mode: 'Markdown' },
    ],
    ['telegram', '-100|2', undefined, 'POST /bot1:k3y/sendMessage', {}, { chat_id: '-100', message_thread_id: 2 }],
    [
      'opsgenie',
      '12',
      {
        priority: 'P1',
        alias: 'a',
        tags: ['t'],
        details: { k: '{{.recipient}}' },
        visibleTo: [{ Name: 'n', Type: 'team' }],
      },
      'POST /v2/alerts',
      { authorization: 'GenieKey k3y' },
      {
        message: 'hi web',
        priority: 'P1',
        alias: 'a',
        tags: ['t'],
        details: { k: '12' },
        visibleTo: [{ type: 'team', name: 'n' }],
        responders: [{ type: 'team', name: '12' }],
      },
    ],
    [
      'grafana',
      'a|b',
      undefined,
      'POST /api/annotations',
      { authorization: 'Bearer k3y' },
      { tags: ['a', 'b'], text: 'hi web' },
    ],
    [
      'webex',
      'room',
      undefined,
      'POST /v1/messages',
      { authorization: 'Bearer k3y' },
      { roomId: 'room', markdown: 'hi web' },
    ],
    ['webex', 'me@example.test', undefined, 'POST /v1/messages', {}, { toPersonEmail: 'me@example.test' }],
    ['pushover', 'u', undefined, 'POST /1/messages.json', {}, { token: 'k3y', user: 'u', message: 'hi web' }],
    [
      'newrelic',
      '12',
      { revision: 'r', user: 'u' },
      'POST /v2/applications/12/deployments.json',
      { 'api-key': 'k3y' },
      { deployment: { revision: 'r', description: 'hi web', user: 'u' } },
    ],
    [
      'pagerduty',
      'P1',
      { title: 'T', urgency: 'high', priorityID: 'P2' },
      'POST /incidents',
      { authorization: 'Token token=k3y', from: 'me@example.test' },
      {
        incident: {
          type: 'incident',
          title: 'T',
          urgency: 'high',
          service: { type: 'service_reference', id: 'P1' },
          priority: { type: 'priority_reference', id: 'P2' },
          body: { type: 'incident_body', details: 'hi web' },
        },
      },
    ],
  ];
  for (const [type, recipient, block, line, headers, body] of single) {
    it(`${type} sends its request to ${recipient}`, async () => {
      const { lines, seen, bodies, failure } = await send(type, recipient, { block });
      expect([failure, lines]).to.deep.equal([undefined, [line]]);
      expect(seen[0].headers).to.include(headers);
      expect(bodies[0]).to.deep.include(body);
    });
  }

  for (const type of Object.keys(OPTIONS).filter((it) => it !== 'github')) {
    it(`${type} takes a shipped template, and reports a refusal without its credential`, async () => {
      const { failure, seen } = await send(type, '12', { shipped: 'rollout-aborted' });
      expect(failure).to.equal(undefined);
      expect(seen.map(({ body }) => body).join()).not.to.include('no value');
      expect((await send(type, '12', { shipped: 'rollout-aborted', respond: reply('bad k3y', 401) })).failure).to.match(
        /401 bad \*+$/,
      );
    });
  }

  it('cut a long message to their limit, between characters', async () => {
    const message = '😀'.repeat(5000);
    const [telegram, webex] = [await send('telegram', 'a', { message }), await send('webex', 'a', { message })];
    expect(telegram.bodies[0].text).to.equal(`${'😀'.repeat(2047)}…`);
    expect(webex.bodies[0].markdown).to.equal('😀'.repeat(1859));
  });

  it('telegram sends as plain text what is not Markdown', async () => {
    const refusal = { ok: false, error_code: 400, description: "Bad Request: can't parse entities: Can't find end" };
    const { bodies, failure } = await send('telegram', 'a', {
      message: 'a_b',
      respond: inTurn(reply(refusal, 400), reply({ ok: true })),
    });
    expect([failure, bodies[1]]).to.deep.equal([undefined, { chat_id: '@a', text: 'a_b' }]);
  });

  it('rocketchat logs in, posts and logs out', async () => {
    const { lines, bodies, seen } = await send('rocketchat', '#ops', { block: { attachments: '[{"title": "T"}]' } });
    expect(lines).to.deep.equal(['login', 'chat.postMessage', 'logout'].map((it) => `POST /api/v1/${it}`));
    expect(bodies.slice(0, 2)).to.deep.equal([
      { user: 'bot', password: 'k3y' },
      { channel: '#ops', text: 'hi web', emoji: ':ship:', attachments: [{ title: 'T' }] },
    ]);
    expect(seen[1].headers).to.include({ 'x-auth-token': 'session', 'x-user-id': 'u1' });
  });

  it('awssqs finds the queue and signs with the given key', async () => {
    const given = { template: { messageGroupId: 'g' }, block: { messageAttributes: { a: 'b' } }, message: 'a\u0001' };
    const { seen, bodies } = await send('awssqs', 'other.fifo', { ...given, options: () => ({ account: '0123' }) });
    expect(seen.map((it) => it.headers['x-amz-target'])).to.deep.equal([
      'AmazonSQS.GetQueueUrl',
      'AmazonSQS.SendMessage',
    ]);
    expect(verifiedScope(seen[1], 'k3y')).to.match(/^AKID\/\d{8}\/eu-west-1\/sqs\/aws4_request$/);
    expect(bodies[0]).to.deep.equal({ QueueName: 'other.fifo', QueueOwnerAWSAccountId: '0123' });
    expect(bodies[1])
      .to.deep.include({
        QueueUrl: ANY_LOGIN.QueueUrl,
        MessageBody: 'a\uFFFD',
        MessageGroupId: 'g',
        MessageAttributes: { a: { DataType: 'String', StringValue: 'b' } },
      })
      .and.have.property('MessageDeduplicationId');
  });

  it("gcppubsub trades a key file's signature for a token", async () => {
    const folder = temporaryFolder('key');
    const keyFile = join(folder.path, 'key.json');
    const options = (url) => (writeFileSync(keyFile, serviceAccount(url)), { credentials: '', keyFile });
    const { url, lines, bodies, seen } = await send('gcppubsub', '', { options, block: { attributes: { a: 'b' } } });
    folder.remove();
    expect(lines).to.deep.equal(['POST /token', 'POST /v1/projects/p/topics/t:publish']);
    expect(claimsOf(bodies[0].assertion)).to.deep.equal({
      iss: 'me@example.test',
      scope: 'https://www.googleapis.com/auth/pubsub',
      aud: `${url}/token`,
    });
    expect([seen[1].headers.authorization, bodies[1]]).to.deep.equal([
      'Bearer ya29',
      { messages: [{ data: btoa('hi web'), attributes: { a: 'b' } }] },
    ]);
  });

  it("lend the controller's cloud identity to the central settings alone", async () => {
    const options = () => ({ credentials: '', key: '', secret: '' });
    expect(verifiedScope((await send('awssqs', '', { options })).seen[1], 'own-secret')).to.match(/^OWN\//);
    const { lines, seen } = await send('gcppubsub', 'other', { options });
    expect(lines).to.deep.equal([
      'GET /computeMetadata/v1/instance/service-accounts/default/token',
      'POST /v1/projects/p/topics/other:publish',
    ]);
    expect(seen[0].headers).to.include({ 'metadata-flavor': 'Google' });
    for (const type of ['awssqs', 'gcppubsub']) {
      const refused = await send(type, '', { options, selfService: 'shop' });
      expect([refused.failure, refused.lines]).to.satisfy(
        ([why, sent]) => /own settings cannot use/.test(why) && sent.length === 0,
      );
      expect((await send(type, '', { selfService: 'shop' })).failure).to.equal(undefined);
    }
  });

  it('nats sends no password in the clear if any of its addresses asks for TLS', async () => {
    let heard = '';
    const server = createServer((socket) => {
      socket.on('error', () => {}).write('INFO {"version":"2.10.0","max_payload":1024,"proto":1}\r\n');
      socket.on('data', (bytes) => ((heard += bytes), socket.end()));
    });
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    const host = `127.0.0.1:${server.address().port}`;
    const options = { url: `nats://${host},tls://${host}`, user: 'me', password: 'pa55' };
    const config = configWith({ 'service.nats': options, 'template.t': { message: 'hi' } });
    const sender = prepare(config, { service: 'nats', recipient: 'a', templates: ['t'] }, triggerContext(), 0);
    const failure = await sender({ signal: new AbortController().signal, environment: {} }).catch(String);
    server.close();
    expect(heard).to.equal('');
    expect(failure).to.match(/tls/i);
  });

  const commit = { repoURLPath: 'git@github.com:acme/shop.git', revisionPath: 'abc' };
  const REPO = '/api/v3/repos/acme/shop';
  const gitHub =
    (lists: Record<string, unknown[]>): Responder =>
    (response, seen) =>
      reply(seen.method === 'GET' ? (lists[seen.path.slice(REPO.length)] ?? []) : { token: 'ghs', id: 5 })(
        response,
        seen,
      );

  it('github logs in as the app, and writes a status, a deployment, a comment and a check run', async () => {
    const block = {
      ...commit,
      status: { state: 'success', label: 'cd' },
      deployment: { state: 'success', environment: 'prod', autoMerge: false, requiredContexts: [] },
      pullRequestComment: { content: 'done' },
      checkRun: { name: 'n', conclusion: 'success', output: { title: 'T', summary: 'S' } },
    };
    const { lines, bodies, seen } = await send('github', '', {
      block,
      respond: gitHub({ '/commits/abc/pulls': [{ number: 3 }] }),
    });
    expect(claimsOf(seen[0].headers.authorization.slice('Bearer '.length))).to.deep.equal({ iss: '7' });
    expect(seen[1].headers).to.include({ authorization: 'Bearer ghs', 'user-agent': 'outrider' });
    expect(lines.map((line, at) => [line.replace(REPO, ''), bodies[at]])).to.deep.equal([
      ['POST /api/v3/app/installations/8/access_tokens', {}],
      ['POST /statuses/abc', { state: 'success', context: 'cd', description: 'hi web' }],
      ['GET /deployments?sha=abc&ref=abc&environment=prod', {}],
      [
        'POST /deployments',
        { ref: 'abc', environment: 'prod', auto_merge: false, transient_environment: false, required_contexts: [] },
      ],
      ['POST /deployments/5/statuses', { state: 'success', environment: 'prod', description: 'hi web' }],
      ['GET /commits/abc/pulls', {}],
      ['POST /issues/3/comments', { body: 'done' }],
      ['POST /check-runs', { name: 'n', head_sha: 'abc', conclusion: 'success', output: { title: 'T', summary: 'S' } }],
    ]);
  });

  it('github goes on with its deployment and its tagged comment', async () => {
    const block = {
      ...commit,
      deployment: { state: 'failure' },
      pullRequestComment: { content: 'new', commentTag: 'cd' },
    };
    const comments = [
      { id: 1, body: 'other' },
      { id: 2, body: 'old\n<!-- argocd-notifications cd -->' },
    ];
    const respond = gitHub({
      '/deployments': [{ id: 9 }],
      '/commits/abc/pulls': [{ number: 3 }],
      '/issues/3/comments': comments,
    });
    const { lines, bodies } = await send('github', '', { block, respond });
    expect(lines.slice(1).filter((it) => !it.startsWith('GET'))).to.deep.equal([
      `POST ${REPO}/deployments/9/statuses`,
      `PATCH ${REPO}/issues/comments/2`,
    ]);
    expect(bodies.at(-1)).to.deep.equal({ body: 'new\n<!-- argocd-notifications cd -->' });
  });

  for (const repoURLPath of [
    'https://github.com/acme/shop/tree/main',
    'ssh://git@github.com:22/acme/shop.git/',
    'github.com/acme/shop',
    'acme/shop',
  ]) {
    it(`github finds the repository in ${repoURLPath}`, async () => {
      const block = { ...commit, repoURLPath, status: { state: 'success' } };
      expect((await send('github', '', { block, respond: gitHub({}) })).lines[1]).to.equal(`POST ${REPO}/statuses/abc`);
    });
  }

  it('github leaves out the characters for which a description is refused', async () => {
    const block = { ...commit, status: { state: 'success' }, deployment: { state: 'success' } };
    const { bodies } = await send('github', '', { block, message: '🚀 live ✅', respond: gitHub({}) });
    expect(bodies.flatMap((it) => it.description ?? [])).to.deep.equal(['live ✅', 'live ✅']);
  });

  it("opsgenie takes a team's id", async () => {
    const id = '4513b7ea-3b91-438f-b7e4-e3e54af9147c';
    const { bodies } = await send('opsgenie', id, { options: () => ({ apiKeys: { [id]: '$key' } }) });
    expect(bodies[0].responders).to.deep.equal([{ type: 'team', id }]);
  });

  const comment = { ...commit, pullRequestComment: { content: 'done' } };
  const mistakes: [type: string, recipient: string, block: object | undefined, message: string][] = [
    ['telegram', 'a b', undefined, 'is no Telegram chat'],
    ['opsgenie', '12', { priority: 'high' }, 'write P1 to P5'],
    ['opsgenie', 'dev', undefined, 'apiKeys has no entry for the recipient "dev"'],
    ['newrelic', '../12', { revision: 'r' }, 'is not the id of a New Relic application'],
    ['newrelic', '12', undefined, 'newrelic.revision must be set'],
    ['pagerduty', 'P1', { urgency: 'now' }, 'write high or low'],
    ['awssqs', 'q.fifo', undefined, 'awssqs.messageGroupId must be set'],
    ['github', '', undefined, 'github.repoURLPath must be set'],
    ['github', '', { ...commit, repoURLPath: '<no value>' }, 'is no repository'],
    ['github', '', { ...comment, repoURLPath: 'https://github.com/acme/..' }, 'repoURLPath is no repository'],
    ['github', '', { ...comment, revisionPath: '..' }, '"..", which is no commit'],
    ['github', '', { ...comment, revisionPath: '<no value>' }, '"<no value>", which is no commit'],
    ['github', '', commit, 'github needs one of status'],
  ];
  for (const [type, recipient, block, message] of mistakes) {
    it(`${type} sends nothing, and says: ${message}`, async () => {
      const { failure, lines } = await send(type, recipient, { block });
      expect(failure).to.include(message);
      expect(lines).to.deep.equal([]);
    });
  }
});
