// Credentials that the platform hands out over HTTP: EKS Pod Identity, ECS, and an EC2 instance's role.
import { readFile } from 'node:fs/promises';
import { parseTime } from '../../api/time.ts';
import { type Environment, httpClient, type HttpHeaders, type HttpReply, type Send } from '../http/client.ts';
import { isSuccess, tryJson } from '../http/replies.ts';
import { endpoint, parseAddress } from '../http/requests.ts';
import { type AwsCaller, type Credentials, textAt } from './query.ts';

const TIMEOUT_MS = 5000;
/** With a hop limit of 1, a pod's request for a session is never answered. */
const SESSION_TIMEOUT_MS = 1000;
const ECS_AGENT = 'http://169.254.170.2';
const LOCAL_AGENTS = /^(localhost|127(\.\d+){3}|\[::1\]|169\.254\.170\.23?|\[fd00:ec2::23\])$/;

/** These addresses exist only on this machine, so no proxy can reach them. */
const direct = (caller: AwsCaller, timeoutMs = TIMEOUT_MS): Send =>
  httpClient({ ...caller, environment: {} }, { timeoutMs });

/** `token` is `Token` for the platform and `SessionToken` for STS. Nothing of the reply is quoted in an error. */
export function temporaryCredentials(holder: unknown, token: string, source: string): Credentials {
  const [accessKeyId, secretAccessKey] = [textAt(holder, 'AccessKeyId'), textAt(holder, 'SecretAccessKey')];
  if (accessKeyId === '' || secretAccessKey === '') throw new Error(`${source} answered without credentials`);
  const expiresAt = parseTime(textAt(holder, 'Expiration'));
  return { accessKeyId, secretAccessKey, sessionToken: textAt(holder, token) || undefined, expiresAt };
}

function textOf(reply: HttpReply, source: string): string {
  if (!isSuccess(reply)) throw new Error(`${source} answered ${reply.status}`);
  return reply.text.trim();
}

export function containerEndpoint(environment: Environment): URL | undefined {
  const { AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: relative, AWS_CONTAINER_CREDENTIALS_FULL_URI: full } = environment;
  if (!relative && !full) return undefined;
  const url = parseAddress(relative ? ECS_AGENT + relative : full, 'AWS_CONTAINER_CREDENTIALS_FULL_URI');
  if (url.protocol === 'https:' || LOCAL_AGENTS.test(url.hostname)) return url;
  throw new Error(`container credentials are not fetched from ${url.origin}: use https, or a local agent`);
}

export async function containerCredentials(caller: AwsCaller): Promise<Credentials> {
  const source = 'the container credentials agent';
  const url = containerEndpoint(caller.environment);
  if (url === undefined) throw new Error('AWS_CONTAINER_CREDENTIALS_FULL_URI is not set');
  const { AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: file, AWS_CONTAINER_AUTHORIZATION_TOKEN: given } = caller.environment;
  const authorization = file ? await readFile(file, 'utf8') : given;
  if (authorization) caller.conceal?.(authorization);
  const reply = await direct(caller)({ url, headers: authorization ? { authorization } : {} });
  return temporaryCredentials(tryJson(textOf(reply, source)), 'Token', source);
}

export async function instanceCredentials(caller: AwsCaller): Promise<Credentials> {
  const source = 'instance metadata';
  const { environment } = caller;
  if (environment.AWS_EC2_METADATA_DISABLED?.toLowerCase() === 'true') throw new Error(`${source} is disabled`);
  const isIpv6 = environment.AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE?.toLowerCase() === 'ipv6';
  const standard = isIpv6 ? 'http://[fd00:ec2::254]' : 'http://169.254.169.254';
  const address = parseAddress(environment.AWS_EC2_METADATA_SERVICE_ENDPOINT || standard, `the address of ${source}`);

  let headers: HttpHeaders = {};
  try {
    const url = endpoint(address, '/latest/api/token');
    const lifetime = { 'x-aws-ec2-metadata-token-ttl-seconds': '60' };
    const session = await direct(caller, SESSION_TIMEOUT_MS)({ method: 'PUT', url, headers: lifetime });
    headers = { 'x-aws-ec2-metadata-token': textOf(session, source) };
  } catch (error) {
    if (environment.AWS_EC2_METADATA_V1_DISABLED?.toLowerCase() === 'true') throw error;
  }
  const send = direct(caller);
  const read = async (role: string): Promise<string> =>
    textOf(
      await send({ url: endpoint(address, `/latest/meta-data/iam/security-credentials/${role}`), headers }),
      source,
    );
  const [role = ''] = (await read('')).split('\n');
  return temporaryCredentials(tryJson(await read(role)), 'Token', source);
}
