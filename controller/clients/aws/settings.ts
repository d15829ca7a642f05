// The region, profile and CA bundle of a call to AWS. The SDK reads the process's environment, so this file does too.
import { readFile } from 'node:fs/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import { parseKnownFiles } from '@smithy/core/config';
import { messageOf } from '../../kube/errors.ts';
import { certificatesIn } from '../../kube/trust.ts';

// The SDK would print several lines about its future releases into the JSON log. Ours is bundled, so users cannot act on them.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

/** What a template may choose. Each wins over the environment. */
export interface AwsIdentity {
  readonly region?: string;
  readonly profile?: string;
  /** Assumed with the credentials that were found. */
  readonly roleArn?: string;
}

export interface AwsSettings extends AwsIdentity {
  readonly region: string;
  /** The template's `profile`, else AWS_PROFILE, else `default`. */
  readonly profileName: string;
  /** That profile's entries in the shared `config` and `credentials` files, if it is there. */
  readonly profileEntries?: Readonly<Record<string, string | undefined>>;
  readonly trust?: SecureContext;
}

export async function readSettings({ profile, roleArn, ...identity }: AwsIdentity): Promise<AwsSettings> {
  const { AWS_REGION, AWS_DEFAULT_REGION, AWS_PROFILE, AWS_CA_BUNDLE } = process.env;
  const profileName = profile || AWS_PROFILE || 'default';
  // A mounted Secret changes while we run. This also renews the copy that the rest of the SDK reads.
  const profiles = await parseKnownFiles({ ignoreCache: true });
  const profileEntries = Object.hasOwn(profiles, profileName) ? profiles[profileName] : undefined;

  const region = identity.region || AWS_REGION || AWS_DEFAULT_REGION || profileEntries?.region;
  if (!region) throw new Error('no AWS region is configured: set AWS_REGION');
  // The region becomes part of the name of the host that receives our credentials.
  if (!/^[a-z]+(-[a-z]+)+-\d+$/.test(region)) throw new Error(`"${region}" is not an AWS region, such as eu-west-1`);
  const bundle = AWS_CA_BUNDLE || profileEntries?.ca_bundle;
  return { region, profile, roleArn, profileName, profileEntries, trust: bundle ? await trustOnly(bundle) : undefined };
}

let lastBundle: { readonly text: string; readonly context: SecureContext } | undefined;

/** AWS's CLI and its SDK for Go read this file. The one for JavaScript does not. */
async function trustOnly(path: string): Promise<SecureContext> {
  const text = await readFile(path, 'utf8').catch((cause: unknown) => {
    throw new Error(`cannot read the AWS CA bundle: ${messageOf(cause)}`, { cause });
  });
  if (lastBundle?.text !== text) {
    const ca = certificatesIn(text);
    if (ca.length === 0) throw new Error(`the AWS CA bundle ${path} holds no certificate: it must be PEM, in UTF-8`);
    lastBundle = { text, context: createSecureContext({ ca }) };
  }
  return lastBundle.context;
}
