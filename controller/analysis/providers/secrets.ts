// Secrets are read by name for each measurement, and never cached.
import type { KubeObject, StringMap } from '../../api/objects.ts';
import { SECRETS } from '../../api/resources.ts';
import type { AnalysisRun } from '../../api/types.ts';
import { hasCode, type KubeClient } from '../../kube/client-interface.ts';
import { type ArgumentValues, UnresolvedArgument } from '../resolve-metric.ts';

const MOST_CHARACTERS = 4 * 2 ** 20;

export async function readSecretValues(client: KubeClient, namespace: string, name: string): Promise<StringMap> {
  const { data = {} } = await client.get<KubeObject & { data?: StringMap }>({ resource: SECRETS, namespace, name });
  return Object.fromEntries(Object.entries(data).map(([key, text]) => [key, Buffer.from(text, 'base64').toString()]));
}

/** By argument name. Throws `UnresolvedArgument` for a permanent failure; any other is worth a retry. */
export async function readSecretArguments(run: AnalysisRun, kube: () => KubeClient): Promise<ArgumentValues> {
  const secrets = new Map<string, StringMap>();
  const values = new Map<string, string>();
  let characters = 0;
  for (const { name: argument, valueFrom } of run.spec.args ?? []) {
    if (valueFrom?.secretKeyRef === undefined) continue;
    const { name, key } = valueFrom.secretKeyRef;
    if (!/^[a-z\d][a-z\d.-]*$/.test(name)) throw new UnresolvedArgument(`'${name}' is not the name of a Secret`);
    const secret =
      secrets.get(name) ??
      (await readSecretValues(kube(), run.metadata.namespace ?? '', name).catch((error: unknown) => {
        throw hasCode(error, 403, 404) ? new UnresolvedArgument(error.message) : error;
      }));
    if (!secrets.has(name)) for (const text of Object.values(secret)) characters += text.length;
    if (characters > MOST_CHARACTERS) throw new UnresolvedArgument("the arguments' Secrets hold more than 4 MiB");
    secrets.set(name, secret);
    const value = Object.hasOwn(secret, key) ? secret[key] : undefined;
    if (value === undefined) throw new UnresolvedArgument(`key '${key}' does not exist in secret '${name}'`);
    values.set(argument, value);
  }
  return values;
}
