// What `rollback` and `undo` write so that a revision comes back with its own configuration. The sources stay as they
// are, since they belong to Git and may be shared.
import {
  CONFIG_RESOURCES,
  configPinAnnotation,
  type ConfigSource,
  isSameSource,
  isVersioned,
  nameSource,
  type PinnedSource,
  readConfigPin,
  recordedIn,
} from '../../controller/api/config-records.ts';
import type { ReplicaSet, StringMap } from '../../controller/api/objects.ts';
import type { PodTemplateSpec, Rollout } from '../../controller/api/types.ts';
import type { KubeClient } from '../../controller/kube/client-interface.ts';
import { copiedSources } from '../../controller/pods/config-references.ts';
import { type ConfigObject, versionOf } from '../../controller/rollout/config/content.ts';
import { versionedSources } from '../../controller/rollout/spec/config-sources.ts';
import { hashOf } from '../view/replica-set-view.ts';
import { authoredTemplate, standsFor } from '../view/revision-template.ts';
import type { Candidate } from './earlier-revisions.ts';
import { ifReadable } from './read.ts';

/** Where only the configuration differs the template stays, and so gains no defaults that Git would see as drift. */
export function templateToReturnTo(rollout: Rollout, target: ReplicaSet, present?: PodTemplateSpec): PodTemplateSpec {
  const stays = present !== undefined && isVersioned(rollout) && standsFor(rollout, target, present);
  return stays ? present : authoredTemplate(target, present);
}

export interface ConfigReturn {
  /** The annotation for the Rollout, if the revision has copies to return to. */
  readonly pin?: StringMap;
  readonly notes: readonly string[];
}

/**
 * Noted here, so that an edit that follows the command counts however late the controller looks. A user who may not
 * read the source goes by what the controller last knew of it.
 */
async function asItStands(
  client: KubeClient,
  rollout: Rollout,
  present: ReplicaSet | undefined,
  source: ConfigSource,
): Promise<PinnedSource> {
  const { kind, name } = source;
  const known = readConfigPin(rollout)?.sources.find((it) => isSameSource(it, source)) ?? {
    kind,
    name,
    version: present && recordedIn(present, source)?.version,
    copiedBy: present && kind === 'Secret' ? hashOf(present) : undefined,
  };
  const read = client.find<ConfigObject>({
    resource: CONFIG_RESOURCES[kind],
    namespace: rollout.metadata.namespace,
    name,
  });
  const live = await ifReadable(read);
  return live === undefined ? known : { ...known, version: versionOf(kind, live) };
}

export async function configReturn(
  client: KubeClient,
  rollout: Rollout,
  candidates: readonly Candidate[],
  target: Candidate,
): Promise<ConfigReturn> {
  const { replicaSet, revision } = target;
  const copied = copiedSources(replicaSet.spec.template, replicaSet.metadata.name);
  const versioned = versionedSources(rollout, authoredTemplate(replicaSet));
  const shared = copied.filter((a) => versioned.some((b) => isSameSource(a, b)));
  const differing = [...copied, ...versioned].filter((a) => !shared.some((b) => isSameSource(a, b)));

  const present = candidates.find(({ isPresent }) => isPresent)?.replicaSet;
  const sources = await Promise.all(shared.map((source) => asItStands(client, rollout, present, source)));
  const notes = [
    sources.length > 0 &&
      `The copies of revision ${revision} stand in for ${shared.map(nameSource).join(', ')}, each until it is edited.`,
    differing.length > 0 &&
      `Revision ${revision} was released with other settings for ${differing.map(nameSource).join(', ')}: ` +
        'until the "outrider/config" annotations are as they were, its template makes another revision.',
  ].filter((note) => note !== false);
  return { notes, ...(sources.length > 0 && { pin: configPinAnnotation({ to: hashOf(replicaSet) ?? '', sources }) }) };
}
