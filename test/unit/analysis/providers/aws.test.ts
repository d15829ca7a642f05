import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { awsQueryClient, type AwsIdentity } from '../../../../controller/clients/aws/client.ts';
import { containerEndpoint } from '../../../../controller/clients/aws/platform.ts';
import { endpointOf } from '../../../../controller/clients/aws/query.ts';
import { messageOf } from '../../../../controller/kube/errors.ts';
import { type TemporaryFolder, temporaryFolder } from '../../../../hack/cluster/processes.ts';
import { cleanUpAfterEach, inTurn, mock, NOW, reply, type Responder, type Seen, take, verifiedScope } from './bench.ts';

const result = (action: string, inner: string): Responder =>
  reply(
    `<?xml version="1.0"?>\n<${action}Response xmlns="urn:aws"><${action}Result>${inner}</${action}Result></${action}Response>`,
  );
const refusal = (code: string, message: string, status = 400): Responder =>
  reply(
    `<ErrorResponse><Error><Type>Sender</Type><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`,
    status,
  );

describe('the cloudWatch provider', () => {
  cleanUpAfterEach();
  const list = (name: string, items: unknown[]): string =>
    `<${name}>${items.map((it) => `<member>${it}</member>`).join('')}</${name}>`;
  const series = (id: string, values: number[], status = 'Complete'): string =>
    `<Id>${id}</Id><Label>a &amp; b</Label><StatusCode>${status}</StatusCode>${list('Values', values)}${list(
      'Timestamps',
      values.map(() => '2026-03-04T05:05:00Z'),
    )}`;
  const page = (members: string[], rest = ''): Responder =>
    result('GetMetricData', list('MetricDataResults', members) + rest);
  async function ask(responder: Responder, successCondition = 'true') {
    const { url, seen } = await mock(responder);
    const metric = { namespace: 'AWS/ELB', metricName: 'Errors', dimensions: [{ name: 'Name', value: 'a&b=c' }] };
    const metricDataQueries = [
      { id: 'rate', expression: 'errors / 2' },
      { id: 'errors', returnData: false, metricStat: { period: '60', stat: 'Sum', metric } },
    ];
    const environment = {
      AWS_ENDPOINT_URL_CLOUDWATCH: url,
      AWS_REGION: 'eu-west-1',
      AWS_ACCESS_KEY_ID: 'AKID',
      AWS_SECRET_ACCESS_KEY: 'secret-key',
    };
    return { ...(await take({ cloudWatch: { metricDataQueries } }, { environment, successCondition })), seen };
  }

  it('sends a signed GetMetricData for the last five minutes', async () => {
    const [seen] = (await ask(page([]))).seen as [Seen];
    const [first, second] = ['MetricDataQueries.member.1', 'MetricDataQueries.member.2'];
    expect(verifiedScope(seen, 'secret-key')).to.equal('AKID/20260304/eu-west-1/monitoring/aws4_request');
    expect(seen.form).to.deep.equal({
      Action: 'GetMetricData',
      Version: '2010-08-01',
      StartTime: '2026-03-04T05:01:07Z',
      EndTime: '2026-03-04T05:06:07Z',
      [`${first}.Id`]: 'rate',
      [`${first}.Expression`]: 'errors / 2',
      [`${second}.Id`]: 'errors',
      [`${second}.ReturnData`]: 'false',
      [`${second}.MetricStat.Period`]: '60',
      [`${second}.MetricStat.Stat`]: 'Sum',
      [`${second}.MetricStat.Metric.Namespace`]: 'AWS/ELB',
      [`${second}.MetricStat.Metric.MetricName`]: 'Errors',
      [`${second}.MetricStat.Metric.Dimensions.member.1.Name`]: 'Name',
      [`${second}.MetricStat.Metric.Dimensions.member.1.Value`]: 'a&b=c',
    });
  });

  const next = '<NextToken>more</NextToken>';
  const rows: [name: string, responder: Responder, condition: string, want: object][] = [
    [
      'gives series with capitalised keys',
      page([series('a', [0.1, 0.2]), series('b', [3])]),
      'result[1].Values == [3] && result[0].Label == "a & b" && result[0].Timestamps[0] < now()',
      { phase: 'Successful', value: '[[0.1 0.2] [3]]', message: undefined },
    ],
    [
      'judges all pages',
      inTurn(page([series('a', [1], 'PartialData')], next), (response, seen) =>
        page([series('a', [seen.form.NextToken === 'more' ? 9 : 0])])(response, seen),
      ),
      'max(result[0].Values) < 5',
      { phase: 'Failed', value: '[[1 9]]', message: undefined },
    ],
    ['refuses pages without end', page([series('a', [1])], next), 'true', { phase: 'Error' }],
    [
      'has no data where no series has a value',
      page([series('a', [])]),
      'all(result[0].Values, # < 1)',
      { phase: 'Successful', noData: true, message: 'no data: CloudWatch has no values for a' },
    ],
    [
      'warns of one series without values',
      page([series('a', []), series('b', [1])]),
      'true',
      { message: 'CloudWatch has no values for a' },
    ],
    [
      'does not judge a series that failed',
      page([series('a', [], 'Forbidden')]),
      'true',
      { phase: 'Error', message: 'CloudWatch answered Forbidden for "a"' },
    ],
    [
      'keeps messages',
      page([series('a', [1])], list('Messages', ['<Code>MaxMetricsExceeded</Code><Value>Too many</Value>'])),
      'true',
      { metadata: { messages: 'MaxMetricsExceeded: Too many' } },
    ],
    [
      'reports throttling',
      refusal('Throttling', 'Rate exceeded'),
      'true',
      { phase: 'Error', message: 'GetMetricData: Throttling: Rate exceeded' },
    ],
  ];
  for (const [name, responder, condition, want] of rows)
    it(name, async () => expect(await ask(responder, condition)).to.deep.include(want));
});

describe('the AWS credential chain', () => {
  cleanUpAfterEach();
  const SERVICE = { service: 'test', endpointName: 'TEST', version: '1' };
  const EXPIRES = '2026-03-04T06:06:07Z';
  let home: TemporaryFolder;
  beforeEach(() => mkdirSync(join((home = temporaryFolder('aws')).path, '.aws')));
  afterEach(() => home.remove());
  const write = (name: string, text: string): string => (
    writeFileSync(join(home.path, name), text),
    join(home.path, name)
  );

  /** Every secret key is its id in lower case. */
  const signerOf = (seen: Seen): string | undefined => {
    const id = /Credential=(\w+)/.exec(seen.headers.authorization ?? '')?.[1];
    return id && verifiedScope(seen, id.toLowerCase()).split('/')[0];
  };
  const platformKeys = (id: string): Responder =>
    reply({ AccessKeyId: id, SecretAccessKey: id.toLowerCase(), Token: 'session', Expiration: EXPIRES });
  const keys = { AWS_ACCESS_KEY_ID: 'ENV', AWS_SECRET_ACCESS_KEY: 'env' };

  /** STS hands out keys that are named for the role. */
  async function account(variables: Record<string, string>) {
    const { url, seen } = await mock((response, request) => {
      const { Action = '', RoleArn: id = '' } = request.form;
      const issued = `<AccessKeyId>${id}</AccessKeyId><SecretAccessKey>${id.toLowerCase()}</SecretAccessKey><SessionToken>session</SessionToken><Expiration>${EXPIRES}</Expiration>`;
      (id === 'DENIED'
        ? refusal('AccessDenied', 'not allowed', 403)
        : result(Action, `<Credentials>${issued}</Credentials>`))(response, request);
    });
    const environment = {
      HOME: home.path,
      AWS_ENDPOINT_URL: url,
      AWS_REGION: 'eu-west-1',
      AWS_EC2_METADATA_DISABLED: 'true',
      ...variables,
    };
    const concealed: string[] = [];
    /** Each request made, as `action by signer`, or the failure. */
    const call = async (identity: AwsIdentity = {}, now = NOW): Promise<string[] | string> => {
      const before = seen.length;
      const caller = {
        environment,
        now: () => now,
        signal: new AbortController().signal,
        conceal: (secret: string) => concealed.push(secret),
      };
      const calls = () => seen.slice(before).map((it) => `${it.form.Action} by ${signerOf(it) ?? 'nobody'}`);
      return awsQueryClient({ ...SERVICE, ...identity }, caller)
        .then((client) => client('Ask', {}))
        .then(calls, messageOf);
    };
    return { call, seen, concealed };
  }

  it('prefers the environment to the default profile, and a named profile to both', async () => {
    write(
      '.aws/credentials',
      '[default]\naws_access_key_id=USUAL\naws_secret_access_key=usual\n[mine] # note\r\naws_access_key_id = MINE\r\naws_secret_access_key = mine ; note\r\n',
    );
    const { call } = await account(keys);
    expect([await call(), await call({ profile: 'mine' })]).to.deep.equal([['Ask by ENV'], ['Ask by MINE']]);
    expect(await (await account({})).call()).to.deep.equal(['Ask by USUAL']);
    expect(await (await account({ AWS_PROFILE: 'mine' })).call()).to.deep.equal(['Ask by MINE']);
  });

  it("follows source_profile, and takes the profile's region", async () => {
    write(
      '.aws/config',
      '[profile a]\nregion = us-east-2\ns3 =\n  region = wrong\nrole_arn = A\nsource_profile = b\nexternal_id = x\n[profile b]\nrole_arn = B\ncredential_source = Environment\n',
    );
    const { call, seen } = await account({ ...keys, AWS_REGION: '' });
    expect(await call({ profile: 'a' })).to.deep.equal(['AssumeRole by ENV', 'AssumeRole by B', 'Ask by A']);
    expect(seen[1]?.form).to.include({ ExternalId: 'x', RoleSessionName: 'outrider', Version: '2011-06-15' });
    expect(seen[2]?.headers.authorization).to.include('/us-east-2/test/');
  });

  it('trades a web identity for keys, keeps them until five minutes before they expire, and reads the token again', async () => {
    const { call, seen, concealed } = await account({
      AWS_ROLE_ARN: 'POD',
      AWS_WEB_IDENTITY_TOKEN_FILE: write('token', 'first\n'),
    });
    const fresh = ['AssumeRoleWithWebIdentity by nobody', 'Ask by POD'];
    expect(await call()).to.deep.equal(fresh);
    write('token', 'second');
    concealed.length = 0;
    expect(await call({}, NOW + 3_299_000)).to.deep.equal(['Ask by POD']);
    expect(concealed).to.have.members(['pod', 'session']);
    expect(await call({}, NOW + 3_300_000)).to.deep.equal(fresh);
    expect(seen.flatMap(({ form }) => form.WebIdentityToken ?? [])).to.deep.equal(['first', 'second']);
    expect(seen.at(-1)?.headers['x-amz-security-token']).to.equal('session');
  });

  it("assumes a template's role, whose keys serve no other template", async () => {
    const { call } = await account(keys);
    expect([await call({ roleArn: 'ROLE' }), await call()]).to.deep.equal([
      ['AssumeRole by ENV', 'Ask by ROLE'],
      ['Ask by ENV'],
    ]);
  });

  it('asks the container agent, with its token', async () => {
    const agent = await mock(platformKeys('AGENT'));
    const { call } = await account({
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `${agent.url}/v1/credentials`,
      AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: write('token', 'jwt'),
    });
    expect(await call()).to.deep.equal(['Ask by AGENT']);
    expect([agent.seen[0]?.path, agent.seen[0]?.headers.authorization]).to.deep.equal(['/v1/credentials', 'jwt']);
  });

  for (const [version, session, token] of [
    ['2', reply('t0ken'), 't0ken'],
    ['1', reply('', 403), undefined],
  ] as const) {
    it(`asks instance metadata, version ${version}`, async () => {
      const metadata = await mock(inTurn(session, reply('node-role\n'), platformKeys('NODE')));
      const { call } = await account({
        AWS_EC2_METADATA_SERVICE_ENDPOINT: metadata.url,
        AWS_EC2_METADATA_DISABLED: 'false',
      });
      expect(await call()).to.deep.equal(['Ask by NODE']);
      expect(
        metadata.seen.map(({ method, path, headers }) => [method, path, headers['x-aws-ec2-metadata-token']]),
      ).to.deep.equal([
        ['PUT', '/latest/api/token', undefined],
        ['GET', '/latest/meta-data/iam/security-credentials/', token],
        ['GET', '/latest/meta-data/iam/security-credentials/node-role', token],
      ]);
    });
  }

  it('leaves instance metadata alone when it is disabled', async () => {
    const metadata = await mock(reply(''));
    const { call } = await account({ AWS_EC2_METADATA_SERVICE_ENDPOINT: metadata.url });
    expect(await call()).to.match(/^no AWS credentials: .* instance metadata is disabled$/);
    expect(metadata.seen).to.deep.equal([]);
  });

  const mistakes: [identity: AwsIdentity, message: string][] = [
    [{ profile: 'absent' }, 'there is no AWS profile "absent"'],
    [{ profile: 'loop' }, 'is its own source_profile'],
    [{ profile: 'sso' }, 'uses sso_session'],
    [{ roleArn: 'DENIED' }, 'AssumeRole: AccessDenied: not allowed'],
    [{ region: 'localhost/' }, 'is not an AWS region'],
  ];
  for (const [identity, message] of mistakes) {
    it(`says "${message}"`, async () => {
      write('.aws/config', '[profile loop]\nrole_arn = A\nsource_profile = loop\n[profile sso]\nsso_session = work\n');
      expect(await (await account(keys)).call(identity)).to.include(message);
    });
  }

  it('works out addresses without asking them', () => {
    const hosts = ['eu-west-1', 'cn-north-1'].map((region) => endpointOf(SERVICE, region, {}).host);
    expect(hosts).to.deep.equal(['test.eu-west-1.amazonaws.com', 'test.cn-north-1.amazonaws.com.cn']);
    expect(() => containerEndpoint({ AWS_CONTAINER_CREDENTIALS_FULL_URI: 'http://agent.test/' })).to.throw('use https');
  });
});
