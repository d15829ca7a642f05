// Which Kubernetes the pod templates are checked for.
import { readFile } from 'node:fs/promises';
import type { ValidationContext } from '../../../controller/admission/validate-object.ts';
import type { ConnectionOptions } from '../../../controller/kube/connection.ts';
import { messageOf } from '../../../controller/kube/errors.ts';
import { decodeText } from '../../../controller/languages/yaml/encoding.ts';
import { BUNDLED_SCHEMAS, bundledPodSchema, newestPodSchema } from '../../../controller/schema/bundled-schemas.ts';
import { compareMinors, minorOf, podSchemaFrom, type PodSchema } from '../../../controller/schema/pod-schema.ts';

export interface SchemaOptions extends Omit<ConnectionOptions, 'cluster'> {
  /** Each may be a list with commas. */
  readonly kubeVersion?: readonly string[];
  readonly schema?: string;
  /** True for the current context's. */
  readonly cluster?: string | true;
}

type SchemaChoice = Pick<ValidationContext, 'podSchema' | 'schemaIsOlder'>;

/** One Kubernetes release to check for. Only a schema from a file has no `minor`. */
export interface Target extends SchemaChoice {
  readonly minor?: string;
}

export async function chooseTargets(options: SchemaOptions): Promise<Target[]> {
  const { kubeVersion, schema, cluster } = options;
  if ([kubeVersion, schema, cluster].filter((choice) => choice !== undefined).length > 1) {
    throw new Error('give only one of --kube-version, --schema and --cluster');
  }
  if (kubeVersion !== undefined) {
    const targets = kubeVersion.flatMap((list) => list.split(',')).map(targetFor);
    return [...new Map(targets.map((target) => [target.minor, target])).values()];
  }
  if (schema !== undefined) return [{ podSchema: await fromFile(schema) }];
  const podSchema = cluster === undefined ? newestPodSchema() : await fromCluster(options);
  return [{ podSchema, minor: podSchema.kubernetes }];
}

/** Such as `1.34`, `1.34+` or `v1.34.3-eks-1`. Of a list or a range, `minorOf` would read only the first release. */
const ONE_VERSION = /^v?\d+\.\d+(\+|\.[\w*][\w.+-]*)?$/;

export function targetFor(version: string): Target & { readonly minor: string } {
  const minor = ONE_VERSION.test(version.trim()) ? minorOf(version.trim()) : undefined;
  if (minor === undefined) throw new Error(`--kube-version: "${version}" is not a version; write one such as 1.31`);
  const [bundled, newest] = [bundledPodSchema(minor), newestPodSchema()];
  if (bundled !== undefined) return { minor, podSchema: bundled };
  if (compareMinors(minor, newest.kubernetes) > 0) return { minor, podSchema: newest, schemaIsOlder: true };
  throw new Error(`--kube-version: Outrider needs Kubernetes ${BUNDLED_SCHEMAS[0]?.kubernetes} or later, not ${minor}`);
}

async function fromFile(file: string): Promise<PodSchema> {
  try {
    return podSchemaFrom([JSON.parse(decodeText(await readFile(file)))]);
  } catch (error) {
    throw new Error(`--schema ${file}: ${messageOf(error)}`, { cause: error });
  }
}

async function fromCluster({ cluster, ...options }: SchemaOptions): Promise<PodSchema> {
  const { connect } = await import('../../../controller/kube/client.ts');
  const { servedPodSchema } = await import('../../../controller/pods/template/template-checker.ts');
  const client = connect({ ...options, cluster: cluster === true ? undefined : cluster });
  try {
    return await servedPodSchema(client);
  } finally {
    client.close();
  }
}
