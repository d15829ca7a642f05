// Credentials from the AWS SDK's providers, within a deadline, and with every secret registered for redaction.
import { readFile } from 'node:fs/promises';
import { getDefaultRoleAssumer, getDefaultRoleAssumerWithWebIdentity } from '@aws-sdk/client-sts';
import { fromEnv } from '@aws-sdk/credential-provider-env';
import { fromHttp } from '@aws-sdk/credential-provider-http';
import { fromIni } from '@aws-sdk/credential-provider-ini';
import { defaultProvider, type DefaultProviderInit } from '@aws-sdk/credential-provider-node';
import { fromTokenFile } from '@aws-sdk/credential-provider-web-identity';
import { messageOf } from '../../kube/errors.ts';
import { type Environment, httpClient } from '../http/client.ts';
import { excerpt } from '../http/replies.ts';
import type { AwsCaller, Credentials } from './query.ts';
import { requestHandlerOf } from './request-handler.ts';
import type { AwsSettings } from './settings.ts';

const SESSION_NAME = 'outrider';
const AGENT_TIMEOUT_MS = 5000;
const RENEW_BEFORE_MS = 300_000;
/** A profile with none of these entries holds only settings, such as a region. */
const CREDENTIAL_ENTRY = /^(aws_access_key_id|role_arn|credential_process|credential_source|sso_.*|login_session)$/;
const ignore = (): void => undefined;
/** Without a logger, the SDK writes to the console. */
const SILENT = { debug: ignore, info: ignore, warn: ignore, error: ignore };

type ProviderOptions = DefaultProviderInit & Required<Pick<DefaultProviderInit, 'roleAssumer'>>;

const caches = new WeakMap<Environment, Map<string, Credentials>>();

/**
 * Temporary credentials are cached until shortly before they expire. The SDK's providers are not kept: callers would
 * then share one lookup, and with it one caller's deadline and cancellation.
 */
export async function findCredentials(
  settings: AwsSettings,
  caller: AwsCaller,
  timeoutMs: number,
): Promise<Credentials> {
  const cache = caches.get(caller.environment) ?? new Map<string, Credentials>();
  caches.set(caller.environment, cache);
  for (const [key, { expiration }] of cache)
    if (Number(expiration) - RENEW_BEFORE_MS <= caller.now()) cache.delete(key);

  const key = JSON.stringify([settings.region, settings.profile, settings.roleArn]);
  let credentials = cache.get(key);
  if (credentials === undefined) {
    credentials = await withDeadline(() => lookUp(settings, caller, timeoutMs), caller.signal, timeoutMs);
    if (Number.isFinite(credentials.expiration?.getTime())) cache.set(key, credentials);
  }
  return concealed(credentials, caller);
}

async function lookUp(settings: AwsSettings, caller: AwsCaller, timeoutMs: number): Promise<Credentials> {
  const options = providerOptions(settings, caller, timeoutMs);
  try {
    const found = await chooseProvider(settings, options)();
    if (!settings.roleArn) return found;
    return await options.roleAssumer(found, { RoleArn: settings.roleArn, RoleSessionName: SESSION_NAME });
  } catch (cause) {
    throw new Error(`no AWS credentials: ${explain(cause)}`, { cause });
  }
}

/**
 * The order is that of AWS's SDK for Go, so that a pod has the identity that it had under Argo Rollouts. The default
 * chain comes last, because it would hide why a source failed, and go on to the role of the node.
 */
function chooseProvider(settings: AwsSettings, options: ProviderOptions): () => Promise<Credentials> {
  const { env } = process;
  const { profile, profileName, profileEntries } = settings;
  if (!profile && env.AWS_ACCESS_KEY_ID && env.AWS_SECRET_ACCESS_KEY) return fromEnv(options);
  if (!profile && env.AWS_WEB_IDENTITY_TOKEN_FILE && env.AWS_ROLE_ARN) return fromTokenFile(options);
  if (profileEntries === undefined && (profile || env.AWS_PROFILE)) {
    throw new Error(`there is no AWS profile "${profileName}"`);
  }
  if (Object.keys(profileEntries ?? {}).some((name) => CREDENTIAL_ENTRY.test(name))) return fromIni(options);
  const hasAgent = env.AWS_CONTAINER_CREDENTIALS_FULL_URI || env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI;
  return hasAgent ? fromContainerAgent : defaultProvider(options);
}

/** The token is read here, because the SDK fails on one that ends in a line break. */
async function fromContainerAgent(): Promise<Credentials> {
  const { AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: file, AWS_CONTAINER_AUTHORIZATION_TOKEN: given } = process.env;
  const token = (file ? await readFile(file, 'utf8') : given)?.trim();
  const login = { awsContainerAuthorizationToken: token, awsContainerAuthorizationTokenFile: '' };
  return fromHttp({ ...login, logger: SILENT, timeout: AGENT_TIMEOUT_MS, maxRetries: 0 })().catch(
    failureOf('the container credentials agent'),
  );
}

function providerOptions(settings: AwsSettings, caller: AwsCaller, timeoutMs: number): ProviderOptions {
  const { region, profileName: profile, trust } = settings;
  // Not the metric's client, whose `insecure` is meant for the metric's server only.
  const requestHandler = requestHandlerOf(httpClient(caller, { timeoutMs, trust }), caller);
  // No region here: SSO has its own.
  const clientConfig = { requestHandler, profile, defaultsMode: 'standard' as const };
  const sts = { ...clientConfig, region };
  return {
    profile,
    clientConfig,
    logger: SILENT,
    roleAssumer: (source, role) =>
      getDefaultRoleAssumer(sts)(concealed(source, caller), withSessionName(role)).catch(failureOf('AssumeRole')),
    roleAssumerWithWebIdentity: (role) => {
      const WebIdentityToken = role.WebIdentityToken.trim();
      caller.conceal?.(WebIdentityToken);
      const assume = getDefaultRoleAssumerWithWebIdentity(sts);
      return assume({ ...withSessionName(role), WebIdentityToken }).catch(failureOf('AssumeRoleWithWebIdentity'));
    },
  };
}

/** Replaces the name that the SDK makes up. CloudTrail shows it, and a role's trust policy may require it. */
function withSessionName<Role extends { RoleSessionName: string }>(role: Role): Role {
  return /^(aws-sdk-js-|$)/.test(role.RoleSessionName) ? { ...role, RoleSessionName: SESSION_NAME } : role;
}

/** The SDK has AWS's error code, such as AccessDenied, as the error's name. */
function failureOf(action: string): (cause: Error) => never {
  return (cause) => {
    throw new Error(`${action}: ${'$fault' in cause ? `${cause.name}: ` : ''}${cause.message}`, { cause });
  };
}

/** Some of the SDK's messages quote a command line, its output or a reply, which may hold secrets that we never saw. */
function explain(error: unknown): string {
  const message = messageOf(error);
  if (message.startsWith('Command failed')) return "the profile's credential_process failed: run it by hand to see why";
  if (/is not valid JSON|Deserialization error/.test(message)) return 'the reply of their source could not be parsed';
  if (!message.includes('from any providers')) return excerpt(message);
  return 'none came from the environment, a web identity, a profile, a container agent or instance metadata';
}

/** Also trims them, since a Secret made with `echo` ends in a line break. */
function concealed(found: Credentials, { conceal }: AwsCaller): Credentials {
  const [secretAccessKey, sessionToken] = [found.secretAccessKey.trim(), found.sessionToken?.trim()];
  for (const secret of [secretAccessKey, sessionToken]) if (secret) conceal?.(secret);
  return { accessKeyId: found.accessKeyId.trim(), secretAccessKey, sessionToken, expiration: found.expiration };
}

/** The SDK takes no signal for a credential_process, a container agent or instance metadata, so we stop waiting. */
function withDeadline<Result>(work: () => Promise<Result>, signal: AbortSignal, timeoutMs: number): Promise<Result> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const abandon = (): void => reject(signal.reason as Error);
    const expire = (): void => reject(new Error(`no AWS credentials: timed out after ${timeoutMs / 1000}s`));
    const timer = setTimeout(expire, timeoutMs).unref();
    signal.addEventListener('abort', abandon);
    work()
      .finally(() => {
        clearTimeout(timer);
        signal.removeEventListener('abort', abandon);
      })
      .then(resolve, reject);
  });
}
