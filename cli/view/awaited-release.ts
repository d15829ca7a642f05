// Tells the release that `status` waits for from those before and after it.
import { isVersioned } from '../../controller/api/config-records.ts';
import { jsonEqual } from '../../controller/api/json.ts';
import { REVISION_HISTORY } from '../../controller/api/keys.ts';
import type { ReplicaSet, Workload } from '../../controller/api/objects.ts';
import { isObserved } from '../../controller/api/observed.ts';
import { readRevisionRecord } from '../../controller/api/release/revision-record.ts';
import { templateWasNotTaken } from '../../controller/api/release/wording.ts';
import type { PodTemplateSpec, Rollout } from '../../controller/api/types.ts';
import { hasBeenHealthy } from '../../controller/rollout/observe/starting-replicas.ts';
import { byRevision } from './history.ts';
import { templateOf } from './related.ts';
import { containerViews, hashOf } from './replica-set-view.ts';
import { standingOf } from './revision-standing.ts';
import { standsFor } from './revision-template.ts';
import { revisionOf } from './rollout-health.ts';

export type AwaitedRelease =
  | { readonly images: readonly (readonly [container: string, image: string])[] }
  | { readonly revision: number }
  | { readonly template: PodTemplateSpec };

/** `present`: the Rollout's status is about this release. `shipped`: it is stable, and a later one has begun. */
export type Fate = 'notYet' | 'present' | 'undecided' | 'shipped' | 'superseded';

/** The release that is there now. Where no template can tell it from the next, undefined until it is observed. */
export function presentRelease(rollout: Rollout, workload?: Workload): AwaitedRelease | undefined {
  const [template, revision] = [templateOf(rollout, workload), revisionOf(rollout)];
  if (template !== undefined && !isVersioned(rollout)) return { template };
  return isObserved(rollout, workload) && revision !== undefined ? { revision } : undefined;
}

function hasImages(template: PodTemplateSpec | undefined, images: readonly (readonly string[])[]): boolean {
  const containers = containerViews(template);
  return images.every(([name, image]) =>
    containers.some((it) => (name === '*' || it.name === name) && it.image === image),
  );
}

/** The usual case, which needs no ReplicaSets. */
export function isPresent(awaited: AwaitedRelease, rollout: Rollout, workload?: Workload): boolean {
  if ('revision' in awaited) return awaited.revision === revisionOf(rollout);
  const template = templateOf(rollout, workload);
  return 'images' in awaited ? hasImages(template, awaited.images) : jsonEqual(awaited.template, template);
}

function runs(awaited: AwaitedRelease, rollout: Rollout, replicaSet: ReplicaSet): boolean {
  if ('images' in awaited) return hasImages(replicaSet.spec.template, awaited.images);
  if ('template' in awaited) return standsFor(rollout, replicaSet, awaited.template);
  const earlier = replicaSet.metadata.annotations?.[REVISION_HISTORY]?.split(',') ?? [];
  return [revisionOf(replicaSet), ...earlier.map(Number)].includes(awaited.revision);
}

/** For a release that is not `isPresent`. `wasSeen` says that it has been, during this wait. */
export function fateOf(
  awaited: AwaitedRelease,
  rollout: Rollout,
  workload: Workload | undefined,
  replicaSets: readonly ReplicaSet[],
  wasSeen: boolean,
): Fate {
  if (!isObserved(rollout, workload)) return wasSeen ? 'undecided' : 'notYet';
  if ('revision' in awaited && awaited.revision > (revisionOf(rollout) ?? 0)) {
    // A template that is refused never gets its number, and the status says why.
    return templateWasNotTaken(rollout) ? 'present' : 'notYet';
  }
  const own = byRevision(rollout, replicaSets).filter((it) => runs(awaited, rollout, it));
  if (own.some((it) => hashOf(it) === rollout.status?.currentPodHash)) return 'present';

  // A first deploy is named stable before any pod runs, so the name alone shows nothing.
  const stable = own.find((it) => hashOf(it) === rollout.status?.stableRS);
  const available = stable?.status?.availableReplicas ?? 0;
  if (available > 0) return available >= (stable?.spec.replicas ?? 1) ? 'shipped' : 'undecided';
  // A later canary at its full weight may have all the pods.
  if (stable?.spec.replicas === 0 && ((readRevisionRecord(stable).stableOrder ?? 0) > 1 || hasBeenHealthy(rollout)))
    return 'shipped';
  // An image that was good once may be on its way back through Git.
  const mayCome = 'images' in awaited && !wasSeen && own.every((it) => it !== stable && standingOf(rollout, it).proven);
  return mayCome ? 'notYet' : 'superseded';
}

/** The awaited release may add the container, but a typo is more likely. */
export function unknownContainerNote(awaited: AwaitedRelease, template: PodTemplateSpec | undefined): string {
  const names = containerViews(template).map(({ name }) => name);
  const unknown =
    'images' in awaited ? awaited.images.find(([name]) => name !== '*' && !names.includes(name)) : undefined;
  return unknown && template ? `; the template has no container "${unknown[0]}", only ${names.join(', ')}` : '';
}

export function describeAwaited(awaited: AwaitedRelease): string {
  if ('revision' in awaited) return `revision ${awaited.revision}`;
  return 'images' in awaited ? awaited.images.map((it) => it.join('=')).join(', ') : 'the awaited template';
}
