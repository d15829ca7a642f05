// Replies of STS and SSO, in the shapes of their API references. Every secret key is its id in lower case.
import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { reply, type Responder, type Seen, verifiedScope } from './mock-service.ts';

/** The SDK goes by the real clock. */
export const EXPIRES = new Date(Math.floor(Date.now() / 1000) * 1000 + 3_600_000).toISOString();

export const result = (action: string, inner: string): Responder =>
  reply(
    `<?xml version="1.0"?>\n<${action}Response xmlns="urn:aws"><${action}Result>${inner}</${action}Result></${action}Response>`,
  );

export const refusal = (code: string, message: string, status = 400): Responder =>
  reply(
    `<ErrorResponse><Error><Type>Sender</Type><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`,
    status,
  );

/** Issues keys that are named for the role, and answers any other action with one series. */
export const awsAccount: Responder = (response, seen) => {
  const { Action = '', RoleArn: id = seen.query.role_name } = seen.form;
  const secret = id?.toLowerCase();
  const answer = (): Responder => {
    if (id === undefined) {
      const series = '<Id>a</Id><StatusCode>Complete</StatusCode><Values><member>1</member></Values>';
      return result(Action, `<MetricDataResults><member>${series}</member></MetricDataResults>`);
    }
    if (id === 'DENIED') return refusal('AccessDenied', 'not allowed', 403);
    if (seen.path === '/federation/credentials') {
      const keys = { accessKeyId: id, secretAccessKey: secret, sessionToken: 'session' };
      return reply({ roleCredentials: { ...keys, expiration: Date.parse(EXPIRES) } });
    }
    const keys = `<AccessKeyId>${id}</AccessKeyId><SecretAccessKey>${secret}</SecretAccessKey>`;
    const session = `<SessionToken>session</SessionToken><Expiration>${EXPIRES}</Expiration>`;
    return result(Action, `<Credentials>${keys}${session}</Credentials>`);
  };
  answer()(response, seen);
};

/** A request as `action by signer`. The signature is verified. */
export function summaryOf(seen: Seen): string {
  const id = /Credential=(\w+)/.exec(seen.headers.authorization ?? '')?.[1];
  return `${seen.form.Action ?? seen.path} by ${id ? verifiedScope(seen, id.toLowerCase()).split('/')[0] : 'nobody'}`;
}

/** The profiles `sso`, logged in as after `aws sso login`, and `process`. */
export function writeProfiles(home: string): void {
  const cache = join(home, '.aws/sso/cache');
  mkdirSync(cache, { recursive: true });
  const token = { accessToken: 'sso-token', expiresAt: EXPIRES };
  writeFileSync(join(cache, `${createHash('sha1').update('work').digest('hex')}.json`), JSON.stringify(token));
  const lines = [
    ...['[profile sso]', 'sso_session = work', 'sso_account_id = 111122223333', 'sso_role_name = SSO'],
    ...['[sso-session work]', 'sso_region = us-east-1', 'sso_start_url = https://localhost/start'],
    '[profile process]',
    `credential_process = echo '${JSON.stringify({ Version: 1, AccessKeyId: 'PROCESS', SecretAccessKey: 'process' })}'`,
  ];
  writeFileSync(join(home, '.aws/config'), `${lines.join('\n')}\n`);
}
