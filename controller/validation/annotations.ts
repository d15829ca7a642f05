// Outrider's own settings, as annotations on any of the five kinds.
import * as keys from '../api/keys.ts';
import type { ObjectMeta, StringMap } from '../api/objects.ts';
import type { Path } from '../api/paths.ts';
import type { Problem } from '../api/problem.ts';
import { ANNOTATION_SETTINGS, parseSetting, SETTING_PREFIX } from '../api/settings.ts';
import { caution, stricter } from './rule.ts';
import { closest, showValue } from './suggest.ts';

const SETTINGS = new Map(ANNOTATION_SETTINGS.map((setting) => [SETTING_PREFIX + setting.name, setting]));
const RECORDS = new Set<unknown>(Object.values(keys));
const OF_ROLLOUTS = [
  keys.SESSION_AFFINITY,
  keys.CONFIG,
  keys.CONFIG_SECRETS,
  keys.CONFIG_EXCLUDE,
  keys.GROUP,
  keys.AFTER,
  keys.GROUP_VERSION,
];
const FLAGS_ONLY = ['hash-dialect'];

export function* settingProblems({ annotations, labels }: ObjectMeta): Generator<Problem> {
  yield* misplacedSettings(labels, ['metadata', 'labels']);
  for (const [key, text] of Object.entries(annotations ?? {})) {
    const path = ['metadata', 'annotations', key];
    const setting = SETTINGS.get(key);
    if (setting === undefined) {
      if (!/^outrider(\.\w+)?\//i.test(key) || RECORDS.has(key)) continue;
      // Only a warning: a newer Outrider may know it, and going back a version must not stop every release.
      yield caution('UnknownSetting', path, 'Outrider has no such setting, so it does nothing', unknownHint(key));
    } else if (text != null && parseSetting(setting, text) === undefined) {
      const hint = setting.choices ? `write one of: ${setting.choices.join(', ')}` : 'write a whole number, as in "5"';
      yield stricter('InvalidSetting', path, `${showValue(text)} is not a value of this setting`, hint);
    }
  }
}

function unknownHint(key: string): string {
  const name = key.slice(key.indexOf('/') + 1);
  if (FLAGS_ONLY.includes(name)) return `start the controller with --${name} instead`;
  const names = [...SETTINGS.keys(), ...OF_ROLLOUTS].map((it) => it.slice(SETTING_PREFIX.length));
  const meant = closest(name, names);
  return meant ? `did you mean \`${SETTING_PREFIX}${meant}\`?` : `the settings are: ${names.join(', ')}`;
}

/** Settings written where they are not read: among labels, or on the pod template. */
export function* misplacedSettings(map: StringMap | undefined, path: Path): Generator<Problem> {
  for (const key of Object.keys(map ?? {})) {
    if (!SETTINGS.has(key) && !OF_ROLLOUTS.includes(key)) continue;
    const hint = "belongs under the object's own `metadata.annotations`";
    yield caution('MisplacedSetting', [...path, key], 'this setting does nothing here', hint);
  }
}
