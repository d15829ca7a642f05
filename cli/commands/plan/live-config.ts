// The ConfigMaps and Secrets as they would be after an apply: those of the files, and else those of the cluster.
import { CONFIG_RESOURCES, type ConfigKind } from '../../../controller/api/config-records.ts';
import type { KubeObject, StringMap } from '../../../controller/api/objects.ts';
import { foundOrAbsent } from '../../../controller/api/references.ts';
import type { KubeClient } from '../../../controller/kube/client-interface.ts';
import type { ConfigLookup, ConfigObject, FindConfig } from '../../../controller/rollout/config/content.ts';

function asStored({ stringData = {}, ...object }: ConfigObject & { stringData?: StringMap }): ConfigObject {
  const encoded = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(String(text)).toString('base64')]);
  const data = { ...object.data, ...(Object.fromEntries(encoded) as StringMap) };
  // An exported manifest has the version of the Secret that it was edited from.
  return { ...object, data, metadata: { name: object.metadata.name, uid: 'in a file' } };
}

/** Runs `work` again until all that it looks up has been read. `files` are the objects for this namespace. */
export async function withConfig<Result>(
  client: Pick<KubeClient, 'find'>,
  namespace: string,
  files: readonly KubeObject[],
  work: (find: FindConfig) => Result,
): Promise<Result> {
  const known = new Map<string, ConfigLookup>();
  for (;;) {
    const wanted: (readonly [ConfigKind, string])[] = [];
    const result = work((kind, name) => {
      const lookup = known.get(`${kind}/${name}`);
      if (lookup === undefined) wanted.push([kind, name]);
      return lookup ?? { kind: 'unknown' };
    });
    if (wanted.length === 0) return result;
    for (const [kind, name] of wanted) {
      const written = files.findLast((it) => it.kind === kind && it.metadata?.name === name);
      const target = { resource: CONFIG_RESOURCES[kind], namespace, name };
      known.set(
        `${kind}/${name}`,
        foundOrAbsent(written ? asStored(written) : await client.find<ConfigObject>(target)),
      );
    }
  }
}
