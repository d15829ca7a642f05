// Which keys of its ConfigMaps and Secrets changed from one revision to the next. No value is read for that.
import { type ConfigSource, isSameSource, readConfigRecord } from '../../controller/api/config-records.ts';
import type { KubeObject } from '../../controller/api/objects.ts';

export interface ConfigChange extends ConfigSource {
  /** Absent where the source as a whole began or ceased to be versioned, or has too many keys to tell. */
  readonly key?: string;
  readonly change: 'added' | 'changed' | 'removed';
}

function changeBetween(from: string | undefined, to: string | undefined): ConfigChange['change'][] {
  if (from === to) return [];
  return [from === undefined ? 'added' : to === undefined ? 'removed' : 'changed'];
}

/** Undefined if neither revision has copies. */
export function configChangesBetween(from: KubeObject | undefined, to: KubeObject): ConfigChange[] | undefined {
  if (from === undefined) return undefined;
  const [before = [], after = []] = [readConfigRecord(from), readConfigRecord(to)];
  const sources = [...after, ...before.filter((a) => !after.some((b) => isSameSource(a, b)))];
  if (sources.length === 0) return undefined;
  return sources.flatMap(({ kind, name }): ConfigChange[] => {
    const [was, is] = [before, after].map((record) => record.find((it) => isSameSource(it, { kind, name })));
    if (!was?.keys || !is?.keys)
      return changeBetween(was?.version, is?.version).map((change) => ({ kind, name, change }));
    const [old, now] = [new Map(Object.entries(was.keys)), new Map(Object.entries(is.keys))];
    return [...new Set([...old.keys(), ...now.keys()])]
      .sort()
      .flatMap((key) => changeBetween(old.get(key), now.get(key)).map((change) => ({ kind, name, key, change })));
  });
}

/** As in `ConfigMap settings: timeout`. */
export const nameConfigChange = ({ kind, name, key }: ConfigChange): string =>
  `${kind} ${name}${key === undefined ? '' : `: ${key}`}`;
