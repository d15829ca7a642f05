// The annotations of versioned configuration. Whether the sources exist is for the plan to say, since it has their copies.
import { type ConfigKind, copyName, isVersioned, nameSource } from '../../api/config-records.ts';
import { CONFIG, CONFIG_EXCLUDE, CONFIG_SECRETS } from '../../api/keys.ts';
import type { Path } from '../../api/paths.ts';
import type { Problem } from '../../api/problem.ts';
import type { PodTemplateSpec, Rollout } from '../../api/types.ts';
import { configUsedBy } from '../../pods/config-references.ts';
import { caution, refusal } from '../../validation/rule.ts';
import { closest, showValue } from '../../validation/suggest.ts';
import { MOST_SOURCES, namesIn, OBJECT_NAME, versionedSources } from '../spec/config-sources.ts';

const LONGEST_NAME = 253;
const LONGEST_HASH = 10;
const LISTS: readonly (readonly [annotation: string, kind: ConfigKind])[] = [
  [CONFIG_EXCLUDE, 'ConfigMap'],
  [CONFIG_SECRETS, 'Secret'],
];

const pathOf = (annotation: string): Path => ['metadata', 'annotations', annotation];

/** These stay errors under `compat: argo`, or a typo would put running pods back on the sources. */
export function* configSettingProblems(rollout: Rollout): Generator<Problem> {
  const mode = rollout.metadata.annotations?.[CONFIG];
  if (mode != null && mode !== 'versioned' && mode !== 'off') {
    const message = `${showValue(mode)} is not a value of this setting`;
    yield refusal('InvalidSetting', pathOf(CONFIG), message, 'write one of: versioned, off');
  }
  for (const [annotation, kind] of LISTS) {
    const names = namesIn(rollout, annotation);
    const malformed = names.find((name) => !OBJECT_NAME.test(name));
    if (malformed !== undefined) {
      const message = `${showValue(malformed)} is not the name of a ${kind}`;
      yield refusal(
        'InvalidSetting',
        pathOf(annotation),
        message,
        'write whole names with commas between, as in "a,b"',
      );
    } else if (names.length > 0 && mode == null) {
      yield caution('NoEffect', pathOf(annotation), 'this does nothing by itself', `add \`${CONFIG}: versioned\``);
    }
  }
}

/** `template` is the Rollout's own, or that of its `workloadRef`. */
export function* configSourceProblems(rollout: Rollout, template: PodTemplateSpec | undefined): Generator<Problem> {
  if (template == null || !isVersioned(rollout)) return;
  for (const [annotation, kind] of LISTS) {
    const used = new Set(configUsedBy(template).flatMap((it) => (it.kind === kind ? it.name : [])));
    const unused = namesIn(rollout, annotation).find((name) => OBJECT_NAME.test(name) && !used.has(name));
    if (unused === undefined) continue;
    const meant = closest(unused, used);
    const message = `the pod template uses no ${nameSource({ kind, name: unused })}`;
    yield caution('NoEffect', pathOf(annotation), message, meant ? `did you mean \`${meant}\`?` : 'remove the name');
  }

  const malformed = configUsedBy(template).find(({ kind, name }) => kind === 'ConfigMap' && !OBJECT_NAME.test(name));
  if (malformed !== undefined) {
    const message = `the pod template uses ${showValue(malformed.name)}, which is not the name of a ConfigMap`;
    yield refusal(
      'InvalidSetting',
      pathOf(CONFIG),
      message,
      'write the name alone, in lower case, without a namespace',
    );
  }

  const sources = versionedSources(rollout, template);
  if (sources.length > MOST_SOURCES) {
    const message = `the pod template uses ${sources.length} sources, and at most ${MOST_SOURCES} can be versioned`;
    yield refusal('OutOfRange', pathOf(CONFIG), message, `leave some out with \`${CONFIG_EXCLUDE}\``);
  }
  const room = LONGEST_NAME - LONGEST_HASH - copyName(`${rollout.metadata.name}-`, '').length;
  const tooLong = sources.find(({ name }) => name.length > room);
  if (tooLong !== undefined) {
    const message = `the name of a copy of ${nameSource(tooLong)} would be over ${LONGEST_NAME} characters`;
    yield refusal('OutOfRange', pathOf(CONFIG), message, "shorten its name or the Rollout's");
  }
}
