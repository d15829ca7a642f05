// A rollback skips every gate, so the pods that it starts must get configuration that has served before.
import {
  CONFIG_RESOURCES,
  type ConfigSource,
  copyName,
  isSameSource,
  nameSource,
  readConfigPin,
  readConfigRecord,
  recordedIn,
  type RecordedSource,
} from '../../controller/api/config-records.ts';
import type { Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { configUsedBy } from '../../controller/pods/config-references.ts';
import { type ConfigObject, hasSameData, versionOf } from '../../controller/rollout/config/content.ts';
import { hashOf } from '../view/replica-set-view.ts';
import type { Candidate } from './earlier-revisions.ts';
import { isGone } from './missing-config.ts';
import { Refusal } from './operation.ts';
import { ifReadable } from './read.ts';

export async function refuseOtherConfig(
  client: KubeClient,
  rollout: Rollout,
  candidates: readonly Candidate[],
  { replicaSet, revision }: Candidate,
): Promise<void> {
  const { name: rolloutName, namespace = '' } = rollout.metadata;
  const stable = candidates.find((it) => hashOf(it.replicaSet) === rollout.status?.stableRS)?.replicaSet;
  // That is an abort, which nothing may stand in the way of.
  if (stable === replicaSet) return;
  const read = ({ kind, name }: ConfigSource): Promise<ConfigObject | undefined> =>
    ifReadable(client.find<ConfigObject>({ resource: CONFIG_RESOURCES[kind], namespace, name }));

  for (const source of readConfigRecord(replicaSet) ?? []) {
    const copy = { kind: source.kind, name: copyName(replicaSet.metadata.name, source.name) };
    if (!(await ifReadable(isGone(client, namespace, copy)))) continue;
    // The controller makes it again from a source that is unchanged.
    if (versionOf(source.kind, await read(source)) === source.version) continue;
    throw new Refusal(
      `revision ${revision} of rollout '${rolloutName}' has lost its copy of ${nameSource(source)}; nothing was changed. ` +
        'Put the old content back in the source, or name another revision with --to-revision',
    );
  }

  if (stable === undefined) return;
  // A user who may not read the source goes by what the controller last knew of it.
  const differsFromStable = async (source: RecordedSource): Promise<boolean> => {
    const copy = { kind: source.kind, name: copyName(stable.metadata.name, source.name) };
    const [live, held] = await Promise.all([read(source), read(copy)]);
    if (live !== undefined && held !== undefined) return !hasSameData(live, held);
    const pinned = readConfigPin(rollout)?.sources.find((it) => isSameSource(it, source));
    const known = pinned ?? recordedIn(candidates[0]?.replicaSet ?? stable, source) ?? source;
    return known.version !== source.version;
  };
  const used = configUsedBy(replicaSet.spec.template);
  for (const source of readConfigRecord(stable) ?? []) {
    if (!used.some((it) => isSameSource(it, source)) || !(await differsFromStable(source))) continue;
    throw new Refusal(
      `revision ${revision} has no copy of ${nameSource(source)}, and would give every pod an edit of it that stable ` +
        `does not have; nothing was changed. Revert that edit first, or run "undo ${rolloutName} --to-revision ${revision}", ` +
        'which takes the steps',
    );
  }
}
