// Which of the ConfigMaps and Secrets that a template uses belong to its revisions.
import { type ConfigSource, isVersioned } from '../../api/config-records.ts';
import { CONFIG_EXCLUDE, CONFIG_SECRETS } from '../../api/keys.ts';
import { memoize } from '../../api/memoize.ts';
import type { PodTemplateSpec, Rollout } from '../../api/types.ts';
import { type ConfigReference, configUsedBy } from '../../pods/config-references.ts';

/** Each costs a watch, and room in an annotation. */
export const MOST_SOURCES = 32;

/** Edits that come within this time of one another make one revision. */
export const SETTLE_MS = 5000;

/** How much later than usual an edit gets its revision. */
export const settlingOf = (rollout: Rollout): number => (isVersioned(rollout) ? SETTLE_MS : 0);

/** Kubernetes keeps this one, and a rotated certificate must reach every pod. */
const CLUSTER_CA = 'kube-root-ca.crt';

export const OBJECT_NAME = /^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/;

export function namesIn({ metadata }: Rollout, annotation: string): string[] {
  return [...new Set((metadata.annotations?.[annotation] ?? '').split(/[\s,]+/))].filter((name) => name !== '');
}

const listsOf = memoize((rollout: Rollout) => ({
  secrets: new Set(namesIn(rollout, CONFIG_SECRETS)),
  excluded: new Set([CLUSTER_CA, ...namesIn(rollout, CONFIG_EXCLUDE)]),
}));

export function counts(rollout: Rollout, { kind, name }: ConfigSource): boolean {
  // The API server would answer no watch of such a name, and the Rollout would wait for it without a word.
  if (!OBJECT_NAME.test(name)) return false;
  return kind === 'Secret' ? listsOf(rollout).secrets.has(name) : !listsOf(rollout).excluded.has(name);
}

export function versionedSources(rollout: Rollout, template: PodTemplateSpec | undefined): ConfigReference[] {
  if (template === undefined || !isVersioned(rollout)) return [];
  return configUsedBy(template).filter((source) => counts(rollout, source));
}
