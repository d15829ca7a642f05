// After `rollback` or `undo`, an earlier revision's copies stand in for the sources, each until it changes again.
import {
  type ConfigPin,
  type ConfigSource,
  isSameSource,
  isVersioned,
  nameSource,
  type PinnedSource,
  readConfigPin,
  recordedIn,
} from '../../api/config-records.ts';
import { CONFIG_PIN, HASH_LABEL } from '../../api/keys.ts';
import type { KubeObject } from '../../api/objects.ts';
import { formatTime, parseTime } from '../../api/time.ts';
import type { Rollout } from '../../api/types.ts';
import { counts, MOST_SOURCES } from '../spec/config-sources.ts';
import { type Content, copyOf, type FindConfig, holds, readSource, versionOf } from './content.ts';

/** With `workloadRef`, the template that goes with a pin is another write, and may be seen later. */
const ARRIVAL_MS = 60_000;

export interface Pin<Item extends KubeObject = KubeObject> extends ConfigPin {
  readonly target: Item;
}

/** The Rollout's pin, without the sources that have changed since. `actual` has those of the present template. */
export function standingPin<Item extends KubeObject>(
  rollout: Rollout,
  replicaSets: readonly Item[],
  actual: readonly Content[],
  find: FindConfig,
  now: number,
): Pin<Item> | undefined {
  const pin = isVersioned(rollout) ? readConfigPin(rollout) : undefined;
  const withHash = (hash: string | undefined): Item | undefined =>
    replicaSets.find(({ metadata }) => hash !== undefined && metadata.labels?.[HASH_LABEL] === hash);
  const target = withHash(pin?.to);
  if (pin === undefined || target === undefined) return undefined;

  const unchanged = (pinned: PinnedSource): PinnedSource[] => {
    const present = actual.find((it) => isSameSource(it, pinned)) ?? readSource(find, pinned);
    if (pinned.version === undefined) return [{ ...pinned, version: present.version ?? versionOf(pinned.kind) }];
    if (present.version === undefined || present.version === pinned.version) return [pinned];
    const witness = withHash(pinned.copiedBy);
    return witness !== undefined && holds(find, witness, present) ? [pinned] : [];
  };
  const listed = pin.sources.filter((source) => counts(rollout, source)).slice(0, MOST_SOURCES);
  const sources = listed.flatMap(unchanged);
  return sources.length === 0 ? undefined : { ...pin, target, sources, seenAt: pin.seenAt ?? formatTime(now) };
}

export const isPinned = (pin: ConfigPin | undefined, source: ConfigSource): boolean =>
  pin?.sources.some((it) => isSameSource(it, source)) === true;

/** What stands in for a source. */
export function pinnedContent(find: FindConfig, pin: Pin | undefined, actual: Content): Content {
  if (pin === undefined || !isPinned(pin, actual) || holds(find, pin.target, actual)) return actual;
  const { kind, name } = actual;
  const object = copyOf(find, pin.target, actual);
  const version = recordedIn(pin.target, actual)?.version ?? (object && versionOf(kind, object));
  if (object !== undefined) return { kind, name, object, version };
  const message = `the copy of ${nameSource(actual)} that ReplicaSet ${pin.target.metadata.name} needs is gone`;
  return { kind, name, version, fault: { message, hint: `edit the source, or remove the annotation ${CONFIG_PIN}` } };
}

/** Once the Rollout has come to rest on a revision, the pin keeps only what that revision takes from it. */
export function narrowedPin(
  pin: Pin,
  taken: readonly ConfigSource[],
  now: number,
): { readonly pin?: Pin; readonly wakeAt?: number } {
  const sources = pin.sources.filter((source) => taken.some((it) => isSameSource(it, source)));
  const dueAt = (parseTime(pin.seenAt) ?? 0) + ARRIVAL_MS;
  if (sources.length === pin.sources.length) return { pin };
  if (now < dueAt) return { pin, wakeAt: dueAt };
  return sources.length === 0 ? {} : { pin: { ...pin, sources } };
}
