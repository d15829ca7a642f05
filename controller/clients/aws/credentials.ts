// The credential chain, in the order of AWS's own SDKs.
import { readFile } from 'node:fs/promises';
import { messageOf } from '../../kube/errors.ts';
import type { Environment, Send } from '../http/client.ts';
import { dig } from '../http/replies.ts';
import { containerCredentials, containerEndpoint, instanceCredentials, temporaryCredentials } from './platform.ts';
import type { Profile, Profiles } from './profiles.ts';
import { type AwsCaller, type Credentials, endpointOf, queryRequest, queryResult, signed } from './query.ts';

const STS = { service: 'sts', endpointName: 'STS', version: '2011-06-15' };
const SESSION_NAME = 'outrider';
const RENEW_BEFORE_MS = 300_000;
const UNSUPPORTED = ['credential_process', 'sso_session', 'sso_start_url', 'mfa_serial'];

export interface CredentialRequest {
  readonly caller: AwsCaller;
  readonly send: Send;
  readonly region: string;
  readonly profiles: Profiles;
  /** Named by a template. It wins over the environment. */
  readonly profile?: string;
  /** Assumed with what the chain finds. */
  readonly roleArn?: string;
}

const caches = new WeakMap<Environment, Map<string, Credentials>>();

/** Those that expire are kept until shortly before they do. */
export async function findCredentials(request: CredentialRequest): Promise<Credentials> {
  const { caller, region, profile, roleArn } = request;
  const cache = caches.get(caller.environment) ?? new Map<string, Credentials>();
  caches.set(caller.environment, cache);
  for (const [key, { expiresAt = 0 }] of cache) if (expiresAt - RENEW_BEFORE_MS <= caller.now()) cache.delete(key);

  const key = JSON.stringify([region, profile, roleArn]);
  let credentials = cache.get(key);
  if (credentials === undefined) {
    credentials = await fromChain(request);
    if (roleArn) credentials = await assumeRole(request, credentials, { RoleArn: roleArn });
    if (credentials.expiresAt !== undefined) cache.set(key, credentials);
  }
  return concealed(credentials, caller);
}

function concealed(credentials: Credentials, { conceal }: AwsCaller): Credentials {
  for (const secret of [credentials.secretAccessKey, credentials.sessionToken]) if (secret) conceal?.(secret);
  return credentials;
}

async function fromChain(request: CredentialRequest): Promise<Credentials> {
  const { environment } = request.caller;
  if (!request.profile) {
    const keys = fromEnvironment(environment);
    if (keys !== undefined) return keys;
    const { AWS_WEB_IDENTITY_TOKEN_FILE: file, AWS_ROLE_ARN: role, AWS_ROLE_SESSION_NAME: session } = environment;
    if (file && role) return assumeWithWebIdentity(request, file, { RoleArn: role, RoleSessionName: session });
  }
  const named = request.profile || environment.AWS_PROFILE;
  const ofProfile =
    named || request.profiles.has('default') ? await fromProfile(request, named || 'default', []) : undefined;
  if (ofProfile !== undefined) return ofProfile;
  if (containerEndpoint(environment) !== undefined) return containerCredentials(request.caller);
  return instanceCredentials(request.caller).catch((cause: unknown) => {
    const tried = 'none in the environment, a profile, a web identity or a container agent';
    throw new Error(`no AWS credentials: ${tried}, and ${messageOf(cause)}`, { cause });
  });
}

function keysOf(accessKeyId?: string, secretAccessKey?: string, sessionToken?: string): Credentials | undefined {
  if (!accessKeyId || !secretAccessKey) return undefined;
  return {
    accessKeyId: accessKeyId.trim(),
    secretAccessKey: secretAccessKey.trim(),
    sessionToken: sessionToken?.trim(),
  };
}

function fromEnvironment(environment: Environment): Credentials | undefined {
  return keysOf(environment.AWS_ACCESS_KEY_ID, environment.AWS_SECRET_ACCESS_KEY, environment.AWS_SESSION_TOKEN);
}

/** Undefined for a profile that only holds settings. `via` are the profiles whose source it is. */
async function fromProfile(
  request: CredentialRequest,
  name: string,
  via: readonly string[],
): Promise<Credentials | undefined> {
  const profile = request.profiles.get(name);
  if (profile === undefined) throw new Error(`there is no AWS profile "${name}"`);
  const keys = keysOf(
    ...['aws_access_key_id', 'aws_secret_access_key', 'aws_session_token'].map((it) => profile.get(it)),
  );
  const RoleArn = profile.get('role_arn');
  if (keys !== undefined && (!RoleArn || via.length > 0)) return keys;
  if (via.includes(name)) throw new Error(`the AWS profile "${name}" is its own source_profile, and has no keys`);
  const unsupported = UNSUPPORTED.find((setting) => profile.has(setting));
  if (unsupported !== undefined) {
    throw new Error(`the AWS profile "${name}" uses ${unsupported}, which Outrider does not: export its keys instead`);
  }
  if (!RoleArn) return undefined;

  const role = { RoleArn, RoleSessionName: profile.get('role_session_name') };
  const tokenFile = profile.get('web_identity_token_file');
  if (tokenFile) return assumeWithWebIdentity(request, tokenFile, role);
  const source = await sourceOf(request, profile, [...via, name]);
  if (source === undefined) throw new Error(`the AWS profile "${name}" has no credentials to assume its role with`);
  return assumeRole(request, source, { ...role, ExternalId: profile.get('external_id') });
}

async function sourceOf(
  request: CredentialRequest,
  profile: Profile,
  via: readonly string[],
): Promise<Credentials | undefined> {
  const sourceProfile = profile.get('source_profile');
  if (sourceProfile) return fromProfile(request, sourceProfile, via);
  const source = profile.get('credential_source');
  if (source === 'EcsContainer') return containerCredentials(request.caller);
  if (source === 'Ec2InstanceMetadata') return instanceCredentials(request.caller);
  return source === 'Environment' ? fromEnvironment(request.caller.environment) : undefined;
}

interface Role {
  readonly RoleArn: string;
  readonly RoleSessionName?: string;
  readonly ExternalId?: string;
  readonly WebIdentityToken?: string;
}

function assumeRole(request: CredentialRequest, source: Credentials, role: Role): Promise<Credentials> {
  return askSts(request, 'AssumeRole', role, concealed(source, request.caller));
}

/** The kubelet replaces the token, so it is read each time. */
async function assumeWithWebIdentity(request: CredentialRequest, tokenFile: string, role: Role): Promise<Credentials> {
  const WebIdentityToken = (await readFile(tokenFile, 'utf8')).trim();
  request.caller.conceal?.(WebIdentityToken);
  return askSts(request, 'AssumeRoleWithWebIdentity', { ...role, WebIdentityToken });
}

async function askSts(
  { caller, region, send }: CredentialRequest,
  action: string,
  role: Role,
  credentials?: Credentials,
): Promise<Credentials> {
  const parameters = { ...role, RoleSessionName: role.RoleSessionName || SESSION_NAME };
  const form = queryRequest(endpointOf(STS, region, caller.environment), STS, action, parameters);
  const reply = await send(credentials ? signed(form, { ...STS, region, credentials, now: caller.now() }) : form);
  return temporaryCredentials(dig(queryResult(action, reply), 'Credentials'), 'SessionToken', 'STS');
}
