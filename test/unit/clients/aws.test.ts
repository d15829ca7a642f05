import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { awsQueryClient } from '../../../controller/clients/aws/client.ts';
import { endpointOf } from '../../../controller/clients/aws/endpoints.ts';
import { type AwsIdentity, readSettings } from '../../../controller/clients/aws/settings.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import { type TemporaryFolder, temporaryFolder } from '../../../hack/cluster/processes.ts';
import { awsAccount, EXPIRES, summaryOf, writeProfiles } from '../../support/aws-mock.ts';
import {
  cleanUpAfterEach,
  hurry,
  inTurn,
  type Mock,
  mock,
  reply,
  type Responder,
  useAwsEnvironment,
} from '../../support/mock-service.ts';

describe('the AWS credential chain', () => {
  cleanUpAfterEach();
  const SERVICE = { service: 'monitoring', version: '1' } as const;
  const NOW = Date.parse(EXPIRES) - 3_600_000;
  let home: TemporaryFolder;
  beforeEach(() => mkdirSync(join((home = temporaryFolder('aws')).path, '.aws')));
  afterEach(() => home.remove());
  const write = (name: string, text: string): string => (
    writeFileSync(join(home.path, name), text),
    join(home.path, name)
  );

  const platformKeys = (id: string): Responder =>
    reply({ AccessKeyId: id, SecretAccessKey: id.toLowerCase(), Token: 'session', Expiration: EXPIRES });
  const keys = { AWS_ACCESS_KEY_ID: 'ENV', AWS_SECRET_ACCESS_KEY: 'env' };

  async function account(variables: Record<string, string>, service?: Mock) {
    const { url, seen } = service ?? (await mock(awsAccount));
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
      useAwsEnvironment(environment);
      const before = seen.length;
      const caller = {
        environment,
        now: () => now,
        signal: new AbortController().signal,
        conceal: (secret: string) => concealed.push(secret),
      };
      const calls = () => seen.slice(before).map(summaryOf);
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
    expect(seen[2]?.headers.authorization).to.include('/us-east-2/monitoring/');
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
      AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: write('token', 'jwt\n'),
    });
    expect(await call()).to.deep.equal(['Ask by AGENT']);
    expect([agent.seen[0]?.path, agent.seen[0]?.headers.authorization]).to.deep.equal(['/v1/credentials', 'jwt']);
  });

  it("reports the container agent's refusal, and asks no agent on another machine in the clear", async () => {
    const agent = await mock(reply('hunter2', 403));
    const ask = async (url: string) => (await account({ AWS_CONTAINER_CREDENTIALS_FULL_URI: url })).call();
    expect(await ask(agent.url)).to.match(/the container credentials agent: .* 403$/);
    // The same mock, under a spelling that the SDK does not know as local.
    expect(await ask(agent.url.replace('127.0.0.1', '[::ffff:7f00:1]'))).to.include('It must either be HTTPS');
    expect(agent.seen).to.have.length(1);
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
    expect(await call()).to.match(/^no AWS credentials: none came from the environment, /);
    expect(metadata.seen).to.deep.equal([]);
  });

  it('keeps the order of the SDK for Go: keys, then a web identity, then AWS_PROFILE', async () => {
    writeProfiles(home.path);
    const pod = { AWS_PROFILE: 'process', AWS_ROLE_ARN: 'POD', AWS_WEB_IDENTITY_TOKEN_FILE: write('token', 'jwt') };
    expect(await (await account({ ...pod, ...keys, AWS_SECRET_ACCESS_KEY: 'env\n' })).call()).to.deep.equal([
      'Ask by ENV',
    ]);
    expect((await (await account(pod)).call()).at(-1)).to.equal('Ask by POD');
  });

  it('takes keys from SSO and from a credential_process, and conceals them', async () => {
    writeProfiles(home.path);
    const { call, seen, concealed } = await account({});
    expect(await call({ profile: 'sso' })).to.deep.equal(['/federation/credentials by nobody', 'Ask by SSO']);
    expect(seen[0]?.headers['x-amz-sso_bearer_token']).to.equal('sso-token');
    expect(await call({ profile: 'process' })).to.deep.equal(['Ask by PROCESS']);
    expect(concealed).to.have.members(['sso-token', 'sso', 'session', 'process']);
  });

  it('reads keys again that were rotated on disk', async () => {
    const { call } = await account({});
    for (const id of ['OLD', 'NEW']) {
      write('.aws/credentials', `\uFEFF[default]\naws_access_key_id=${id}\naws_secret_access_key=${id.toLowerCase()}`);
      expect(await call()).to.deep.equal([`Ask by ${id}`]);
    }
  });

  const mistakes: [identity: AwsIdentity, message: string][] = [
    [{ profile: 'absent' }, 'there is no AWS profile "absent"'],
    [{ profile: 'loop' }, 'Detected a cycle'],
    [{ profile: 'mfa' }, 'requires multi-factor authentication'],
    [{ profile: 'logged-out' }, 'aws sso login'],
    [{ profile: 'broken' }, "the profile's credential_process failed"],
    [{ roleArn: 'DENIED' }, 'AssumeRole: AccessDenied: not allowed'],
    [{ region: 'localhost/' }, 'is not an AWS region'],
  ];
  for (const [identity, message] of mistakes) {
    it(`says "${message}", and does not fall back to the pod's own role`, async () => {
      const profiles = [
        '[profile loop]\nrole_arn = A\nsource_profile = loop',
        '[profile mfa]\nrole_arn = A\nsource_profile = keys\nmfa_serial = x',
        '[profile keys]\naws_access_key_id = A\naws_secret_access_key = a',
        '[profile logged-out]\nsso_start_url = https://localhost\nsso_region = us-east-1\nsso_account_id = 1\nsso_role_name = R',
        '[profile broken]\ncredential_process = echo hunter2 >&2 && false',
      ];
      write('.aws/config', profiles.join('\n'));
      const agent = await mock(platformKeys('AGENT'));
      const { call } = await account({ ...keys, AWS_CONTAINER_CREDENTIALS_FULL_URI: agent.url });
      expect(await call(identity))
        .to.include(message)
        .and.not.to.include('hunter2');
      expect(agent.seen).to.deep.equal([]);
    });
  }

  it('does not quote a reply that it cannot parse', async () => {
    writeProfiles(home.path);
    const { call } = await account({}, await mock(reply('hunter2')));
    expect(await call({ profile: 'sso' })).to.equal(
      'no AWS credentials: the reply of their source could not be parsed',
    );
  });

  it('stops waiting for a credential_process, or for STS, after 30 s', async () => {
    write(
      '.aws/config',
      `[default]\ncredential_process = sh ${write('hang', `while [ -d ${home.path} ]; do sleep 0.1; done`)}`,
    );
    const silent = await mock(() => undefined);
    const [stuck, unanswered] = [await account({}), await account(keys, silent)];
    hurry();
    expect(await stuck.call()).to.equal('no AWS credentials: timed out after 30s');
    expect(await unanswered.call({ roleArn: 'ROLE' })).to.include('timed out after 30s');
  });

  it('trusts AWS_CA_BUNDLE, and then nothing else, for STS and for the service', async () => {
    const [service, other] = [await mock(awsAccount, 'untrusted'), await mock(awsAccount, 'trusted')];
    const bundle = { ...keys, AWS_CA_BUNDLE: write('ca.pem', service.cert!) };
    const ask = async (variables: Record<string, string>, at: Mock) =>
      (await account(variables, at)).call({ roleArn: 'ROLE' });
    expect(await ask(bundle, service)).to.deep.equal(['AssumeRole by ENV', 'Ask by ROLE']);
    expect(await ask(keys, other)).to.have.length(2);
    expect(await ask(bundle, other)).to.match(/self.signed/);
    expect(await ask({ ...keys, AWS_CA_BUNDLE: write('empty', '') }, service)).to.include('holds no certificate');
    expect(await ask({ ...keys, AWS_CA_BUNDLE: join(home.path, 'absent') }, service)).to.include(
      'cannot read the AWS CA bundle',
    );
  });

  // These are only worked out. Nothing is sent to them.
  const [fips, dualStack] = [{ AWS_USE_FIPS_ENDPOINT: 'true' }, { AWS_USE_DUALSTACK_ENDPOINT: 'true' }];
  const addresses: [service: 'monitoring' | 'elasticloadbalancing', variables: Record<string, string>, want: string][] =
    [
      ['monitoring', { AWS_REGION: 'eu-west-1' }, 'monitoring.eu-west-1.amazonaws.com'],
      ['monitoring', { AWS_DEFAULT_REGION: 'cn-north-1' }, 'monitoring.cn-north-1.amazonaws.com.cn'],
      ['monitoring', { AWS_REGION: 'us-east-1', ...fips }, 'monitoring-fips.us-east-1.amazonaws.com'],
      ['monitoring', { AWS_REGION: 'us-gov-west-1', ...fips }, 'monitoring.us-gov-west-1.amazonaws.com'],
      ['monitoring', { AWS_PROFILE: 'fips' }, 'monitoring-fips.us-west-2.amazonaws.com'],
      ['elasticloadbalancing', { AWS_REGION: 'eu-west-1', ...dualStack }, 'elasticloadbalancing.eu-west-1.api.aws'],
      [
        'elasticloadbalancing',
        { AWS_REGION: 'eu-west-1', AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2: 'http://localhost:1' },
        'localhost:1',
      ],
      [
        'monitoring',
        { AWS_REGION: 'eu-west-1', AWS_ENDPOINT_URL: '//me:hunter2@x' },
        'AWS_ENDPOINT_URL is not a URL: write http://HOST:PORT or https://HOST',
      ],
    ];
  for (const [service, variables, want] of addresses) {
    it(`resolves ${service} with ${JSON.stringify(variables)}`, async () => {
      write('.aws/config', '[profile fips]\nregion = us-west-2\nuse_fips_endpoint = true\n');
      useAwsEnvironment({ HOME: home.path, ...variables });
      expect(await endpointOf(service, await readSettings({})).then(({ host }) => host, messageOf)).to.equal(want);
    });
  }
});
