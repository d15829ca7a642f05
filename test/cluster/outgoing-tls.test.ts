// The built program, whose AWS SDK and mail library are separate chunks, against TLS servers with a private authority.
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { SMTPServer } from 'smtp-server';
import { issueCertificate } from '../../controller/server/webhook/certificate.ts';
import { awsAccount, EXPIRES, summaryOf, writeProfiles } from '../support/aws-mock.ts';
import { notificationConfigMap } from '../support/inbox.ts';
import { OUTRIDER, rollout, run, scenario, temporaryFolder } from '../support/index.ts';
import { analysisTemplate } from '../support/metric-service.ts';
import { cleanUpAfterEach, mock, reply } from '../support/mock-service.ts';

describe('outgoing TLS', () => {
  cleanUpAfterEach();
  let home: ReturnType<typeof temporaryFolder>;
  beforeEach(() => mkdirSync(join((home = temporaryFolder('tls')).path, 'certs')));
  afterEach(() => home.remove());

  function write(name: string, contents: unknown): string {
    writeFileSync(join(home.path, name), typeof contents === 'string' ? contents : JSON.stringify(contents));
    return join(home.path, name);
  }
  const outrider = (args: string[], variables: Record<string, string>) =>
    run(process.execPath, [OUTRIDER, ...args], {
      env: { PATH: process.env.PATH, HOME: home.path, AWS_EC2_METADATA_DISABLED: 'true', ...variables },
    });
  function analyze(providers: object[], variables: Record<string, string>) {
    const metrics = providers.map((provider, at) => ({ name: `m${at}`, successCondition: 'true', provider }));
    return outrider(['analyze', '-f', write('check.json', analysisTemplate('check', { metrics }))], variables);
  }

  it('of providers trusts SSL_CERT_FILE, SSL_CERT_DIR and NODE_EXTRA_CA_CERTS together, and no stranger', async () => {
    const services = await Promise.all([0, 1, 2, 3].map(() => mock(reply('1'), 'untrusted')));
    write('certs/any-name', services[1]!.cert);
    const { stdout } = await analyze(
      services.map(({ url }) => ({ web: { url } })),
      {
        SSL_CERT_FILE: write('file.pem', services[0]!.cert),
        SSL_CERT_DIR: join(home.path, 'certs'),
        NODE_EXTRA_CA_CERTS: write('extra.pem', services[2]!.cert),
      },
    );
    expect(services.map(({ seen }) => seen.length)).to.deep.equal([1, 1, 1, 0]);
    expect(stdout).to.match(/self.signed/);
  });

  it('of notifications and mail trusts SSL_CERT_FILE', async () => {
    const [hook, pair] = await Promise.all([mock(reply('ok'), 'untrusted'), issueCertificate('localhost', Date.now())]);
    const encrypted: boolean[] = [];
    const smtp = new SMTPServer({
      ...pair,
      authOptional: true,
      disableReverseLookup: true,
      onData: (stream, { secure }, done) => stream.resume().on('end', () => (encrypted.push(secure), done())),
    }).on('error', () => undefined);
    await once(smtp.listen(0, '127.0.0.1').unref(), 'listening');
    const settings = notificationConfigMap({
      'service.webhook.hook': { url: hook.url },
      'service.email': { host: 'localhost', port: smtp.server.address().port, from: 'cd@example.test' },
      'template.hello': { message: 'hello' },
    });
    const args = ['notifications', 'send', 'hello', write('web.json', rollout({ name: 'web' }))];
    args.push('--config-map', write('settings.json', settings));
    args.push('--recipient', 'hook', '--recipient', 'email:team@example.test');

    expect((await outrider(args, {})).stderr.match(/self.signed/g)).to.have.length(2);
    const trusting = await outrider(args, { SSL_CERT_FILE: write('ca.pem', hook.cert + pair.cert) });
    expect([trusting.stderr, hook.seen.length, encrypted]).to.deep.equal(['', 1, [true]]);
    smtp.close();
  });

  it('of AWS works with each source of credentials, under AWS_CA_BUNDLE or SSL_CERT_FILE', async () => {
    const aws = await mock(awsAccount, 'untrusted');
    const agent = await mock(
      reply({ AccessKeyId: 'AGENT', SecretAccessKey: 'agent', Token: 't', Expiration: EXPIRES }),
    );
    const ca = write('ca.pem', aws.cert);
    writeProfiles(home.path);
    const cloudWatch = { metricDataQueries: [{ id: 'a', expression: 'TIME_SERIES(1)' }] };
    const ask = (variables: Record<string, string>) =>
      analyze([{ cloudWatch }], { AWS_REGION: 'eu-west-1', AWS_ENDPOINT_URL: aws.url, ...variables });
    const sources: [variables: Record<string, string>, want: string[]][] = [
      [{ AWS_CA_BUNDLE: ca, AWS_PROFILE: 'sso' }, ['/federation/credentials by nobody', 'GetMetricData by SSO']],
      [{ AWS_CA_BUNDLE: ca, AWS_PROFILE: 'process' }, ['GetMetricData by PROCESS']],
      [{ AWS_CA_BUNDLE: ca, AWS_CONTAINER_CREDENTIALS_FULL_URI: agent.url }, ['GetMetricData by AGENT']],
      [
        { SSL_CERT_FILE: ca, AWS_ROLE_ARN: 'POD', AWS_WEB_IDENTITY_TOKEN_FILE: write('token', 'jwt') },
        ['AssumeRoleWithWebIdentity by nobody', 'GetMetricData by POD'],
      ],
    ];
    for (const [variables, want] of sources) {
      const { code, stdout, stderr } = await ask(variables);
      expect([code, stderr, aws.seen.splice(0).map(summaryOf)], stdout).to.deep.equal([0, '', want]);
    }
    const fips = await ask({ AWS_PROFILE: 'process', AWS_USE_FIPS_ENDPOINT: 'true' });
    expect(fips.stdout).to.include('FIPS and custom endpoint are not supported');
  });
});

describe('a kubeconfig without an authority', () => {
  scenario('trusts SSL_CERT_FILE, which one with an authority does not', { controller: false }, async (ns) => {
    const config = JSON.parse(readFileSync(ns.kubeconfig, 'utf8'));
    const { server, 'certificate-authority': file, 'certificate-authority-data': data } = config.clusters[0].cluster;
    const [SSL_CERT_FILE, KUBECONFIG] = [join(ns.folder, 'ca.pem'), join(ns.folder, 'other-kubeconfig')];
    writeFileSync(SSL_CERT_FILE, file ? readFileSync(file) : Buffer.from(data, 'base64'));
    const list = (cluster: object, variables: object) => {
      writeFileSync(KUBECONFIG, JSON.stringify({ ...config, clusters: [{ ...config.clusters[0], cluster }] }));
      return run('outrider', ['list', 'rollouts'], { env: { ...ns.env, KUBECONFIG, ...variables } });
    };
    const stranger = btoa((await issueCertificate('localhost', Date.now())).cert);

    expect((await list({ server }, {})).stderr).to.include('certificate');
    expect((await list({ server }, { SSL_CERT_FILE })).code).to.equal(0);
    const pinned = await list({ server, 'certificate-authority-data': stranger }, { SSL_CERT_FILE });
    expect(pinned.stderr).to.include('certificate');
  });
});
