// An edit of a ConfigMap raises no generation, so until a busy controller gets to it the status looks up to date.
import {
  type ConfigSource,
  isSameSource,
  isVersioned,
  readConfigPin,
  readConfigRecord,
} from '../../controller/api/config-records.ts';
import { templateWasNotTaken } from '../../controller/api/release/wording.ts';
import { CONFIG_MAPS } from '../../controller/api/resources.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { copiedSources } from '../../controller/pods/config-references.ts';
import { type ConfigObject, versionOf } from '../../controller/rollout/config/content.ts';
import { counts, versionedSources } from '../../controller/rollout/spec/config-sources.ts';
import { currentReplicaSet } from '../view/holds.ts';
import { authoredTemplate } from '../view/revision-template.ts';
import { ifReadable, readReplicaSets } from './read.ts';

/** A source that neither the current revision nor the pin knows as it is. Secrets are not read. */
export async function unseenSource(client: KubeClient, rollout: Rollout): Promise<ConfigSource | undefined> {
  if (!isVersioned(rollout) || templateWasNotTaken(rollout)) return undefined;
  const { namespace = '' } = rollout.metadata;
  const current = currentReplicaSet(rollout, (await ifReadable(readReplicaSets(client, namespace))) ?? []);
  if (current === undefined) return undefined;
  // Nor does the annotation that turns versioning on raise a generation.
  const copied = copiedSources(current.spec.template, current.metadata.name);
  const uncopied = versionedSources(rollout, authoredTemplate(current)).find(
    (a) => !copied.some((b) => isSameSource(a, b)),
  );
  if (uncopied !== undefined) return uncopied;
  for (const source of readConfigRecord(current) ?? []) {
    if (source.kind !== 'ConfigMap' || !counts(rollout, source)) continue;
    const live = await ifReadable(client.get<ConfigObject>({ resource: CONFIG_MAPS, namespace, name: source.name }));
    const { version } = readConfigPin(rollout)?.sources.find((it) => isSameSource(it, source)) ?? source;
    if (live !== undefined && versionOf(source.kind, live) !== version) return source;
  }
  return undefined;
}
