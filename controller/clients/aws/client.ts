// The way in for whatever calls AWS: metric providers, and the verification of load balancers.
import { httpClient, type HttpRequest } from '../http/client.ts';
import { findCredentials } from './credentials.ts';
import { readProfiles } from './profiles.ts';
import { type AwsCaller, endpointOf, queryRequest, queryResult, type QueryService, signed } from './query.ts';

const TIMEOUT_MS = 30_000;

export interface AwsIdentity {
  /** Else that of the environment, else that of the profile. */
  readonly region?: string;
  readonly profile?: string;
  readonly roleArn?: string;
}

export interface AwsSigner {
  readonly region: string;
  readonly sign: (request: HttpRequest) => HttpRequest;
}

/** Takes an action and its parameters, and gives the reply's result. `membersOf` and `textAt` read it. */
export type QueryCall = (action: string, parameters: object) => Promise<unknown>;

export async function awsSigner(
  { service, profile, roleArn, ...identity }: AwsIdentity & { readonly service: string },
  caller: AwsCaller,
): Promise<AwsSigner> {
  const { AWS_REGION, AWS_DEFAULT_REGION, AWS_PROFILE } = caller.environment;
  const profiles = await readProfiles(caller.environment);
  const ofProfile = profiles.get(profile || AWS_PROFILE || 'default')?.get('region');
  const region = identity.region || AWS_REGION || AWS_DEFAULT_REGION || ofProfile;
  if (!region) throw new Error('no AWS region is configured: set AWS_REGION');
  // It becomes part of the name of the host that is sent our identity.
  if (!/^[a-z]+(-[a-z]+)+-\d+$/.test(region)) throw new Error(`"${region}" is not an AWS region, such as eu-west-1`);
  // A client of its own, since a metric's `insecure` is about the metric's server and not about STS.
  const send = httpClient(caller, { timeoutMs: TIMEOUT_MS });
  const credentials = await findCredentials({ caller, send, region, profiles, profile, roleArn });
  return { region, sign: (request) => signed(request, { service, region, credentials, now: caller.now() }) };
}

/** All its calls together have 30 seconds. */
export async function awsQueryClient(target: QueryService & AwsIdentity, caller: AwsCaller): Promise<QueryCall> {
  const send = httpClient(caller, { timeoutMs: TIMEOUT_MS });
  const { region, sign } = await awsSigner(target, caller);
  const url = endpointOf(target, region, caller.environment);
  return async (action, parameters) =>
    queryResult(action, await send(sign(queryRequest(url, target, action, parameters))));
}
