// The entry point for whatever calls AWS: metric providers, and the verification of load balancers.
// The AWS SDK is large, so the files that import it are loaded at the first call.
import { httpClient, type HttpRequest } from '../http/client.ts';
import { type AwsCaller, type Credentials, queryRequest, queryResult, type QueryService, signed } from './query.ts';
import type { AwsIdentity, AwsSettings } from './settings.ts';

const TIMEOUT_MS = 30_000;

interface SignerIdentity extends AwsIdentity {
  readonly service: string;
  /** In place of those that the process would find. */
  readonly credentials?: Credentials;
}

interface AwsSigner {
  readonly settings: AwsSettings;
  readonly sign: (request: HttpRequest) => HttpRequest;
}

/** Takes an action and its parameters, and gives the reply's result. `membersOf` and `textAt` read it. */
export type QueryCall = (action: string, parameters: object) => Promise<unknown>;

/** The controller's settings choose these addresses, and no tenant does. */
const ownEndpoints = (caller: AwsCaller): AwsCaller => ({ ...caller, addresses: undefined });

/** Finding credentials may take up to 30 seconds. */
export async function awsSigner(
  { service, credentials: given, ...identity }: SignerIdentity,
  caller: AwsCaller,
): Promise<AwsSigner> {
  const [{ readSettings }, { findCredentials }] = await Promise.all([
    import('./settings.ts'),
    import('./credentials.ts'),
  ]);
  const settings = await readSettings(identity);
  const credentials = given ?? (await findCredentials(settings, ownEndpoints(caller), TIMEOUT_MS));
  const { region } = settings;
  return { settings, sign: (request) => signed(request, { service, region, credentials, now: caller.now() }) };
}

/** Finding credentials and all calls together have 30 seconds. */
export async function awsQueryClient(target: QueryService & AwsIdentity, caller: AwsCaller): Promise<QueryCall> {
  const startedAt = performance.now();
  const { settings, sign } = await awsSigner(target, caller);
  const { endpointOf } = await import('./endpoints.ts');
  const url = await endpointOf(target.service, settings);
  const send = httpClient(ownEndpoints(caller), { timeoutMs: TIMEOUT_MS, startedAt, trust: settings.trust });
  return async (action, parameters) =>
    queryResult(action, await send(sign(queryRequest(url, target, action, parameters))));
}
